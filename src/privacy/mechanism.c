#include "privacy/mechanism.h"

#include <math.h>

// The accounts are computed from the study's options, not from the rounds as played. So a plan that
// they would not cover ends the run.
static void check_plan(void *context, ft_round *round) {
    const ft_terms *terms = &((const ft_mechanism *)context)->terms;
    const ft_recipe *recipe = terms->setup.recipe;
    const bool is_usual =
        round->as_round == ft_recipe_training_round(recipe, round->number) &&
        round->cohort_size == ft_amount_of(ft_recipe_train(recipe)->cohort, round->clients);
    if (round->cohort_size > 0 && (round->holdings != terms->training ||
                                   (!is_usual && !ft_round_is_inserted(recipe, round->number))))
        ft_fail(round, "the privacy accounts do not cover those who train in round %lld",
                (long long)round->number);
}

static void weigh_by_budget(void *context, ft_round *round) {
    const ft_terms *terms = &((const ft_mechanism *)context)->terms;
    for (int64_t i = 0; i < round->members; i++)
        ft_round_member(round, i)->weight *= ft_budget_of(terms, ft_round_member(round, i)->client);
}

static void train(void *context, ft_client *client) {
    const ft_terms *terms = &((const ft_mechanism *)context)->terms;
    client->step.weight_decay += (float)(terms->lambda / ft_budget_of(terms, client->id));
    client->poisson_batches = terms->mechanism == FT_SAMPLED_BATCHES;
    // Unlearning may play a round as an earlier one, but batches and noise must never repeat.
    client->round = client->this_round->number;
    ft_next_train(client);
}

static void add_noise(void *context, ft_client *client, ft_gradient_request *request) {
    const ft_mechanism *self = context;
    const ft_terms *terms = &self->terms;
    const ft_round *round = client->this_round;
    const ft_client_group *group = ft_client_group_of(terms, client->id);
    if (request->index > ft_charged_steps(terms, group))
        ft_fail(round, "a client takes more gradients than the privacy accounts charge for");
    const bool retired =
        ft_recipe_training_round(terms->setup.recipe, round->number) > group->last_round;
    ft_canaries *canaries = retired ? NULL : self->canaries;
    float *sum = request->gradient;

    request->clip = terms->clips_records ? INFINITY : (float)terms->clip;
    // A retired client's records are replaced by dummies. These have no gradient, except in mean
    // estimation, where they lie at the origin.
    if (retired)
        ft_vector_combine(sum, terms->clips_records ? (float)client->rows : 0, request->model, 0,
                          request->model, client->size);
    else
        ft_next_gradient(client, request);
    if (canaries)
        ft_canaries_plant(canaries, client, request);
    const ft_stream noises =
        ft_stream_at(client->seed, "gradient noise", round->number, client->id);
    const ft_stream noise = ft_stream_branch(&noises, (uint64_t)request->index);
    const double multiplier = ft_noise_multiplier(terms, ft_budget_of(terms, client->id));
    ft_add_noise(round, sum, (float)(terms->clip * multiplier), &noise);
    if (canaries)
        ft_canaries_observe(canaries, client, sum);
    // By the expected size of the batch, since its true size is private.
    ft_vector_combine(sum, 1 / (float)request->expected, sum, 0, sum, client->size);
}

static void observe(void *context, ft_round *round) {
    const ft_mechanism *self = context;
    if (self->canaries)
        ft_canaries_collect(self->canaries, round);
}

void ft_add_mechanism(ft_mechanism *self) {
    const ft_choice *method = &self->terms.setup.recipe->sections[FT_METHOD];
    // Noise on the records themselves protects whatever is then computed from them.
    static const ft_stage on_records = FT_STAGE(.weigh = weigh_by_budget, .train = train);
    static const ft_stage on_gradients =
        FT_STAGE(.plan = check_plan, .weigh = weigh_by_budget, .train = train,
                 .gradient = add_noise, .observe = observe);
    ft_add_stage(self->round, method,
                 self->terms.mechanism == FT_NOISY_RECORDS ? &on_records : &on_gradients, self);
}
