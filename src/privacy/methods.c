// The four private methods. They differ in their budgets b (see budgets.c) and in lambda:
//     y <- y - lr (mean of the clipped gradients + noise + lambda y / b)
// and the server weighs each client by its budget.
#include <math.h>

#include "base/elementary.h"
#include "nn/vector.h"
#include "privacy/privacy.h"
#include "privacy/state.h"

// The loss is not clipped, and one past the exact sums' range would let a single record halt the
// run. So a client's total stops here, also when it is NaN.
static const double LARGEST_LOSS = 0x1p43;

// Takes each row with the same chance, by jumping over the geometric gaps between them.
static void draw_poisson(ft_pass *pass, double rate, int32_t *rows) {
    const ft_member *member = &pass->worker->member;
    const double log_miss = ft_log1p(-rate);
    pass->batch.rows = rows;
    pass->batch.count = 0;
    for (int64_t next = 0;; next++) {
        next += (int64_t)(ft_log(ft_random_uniform(&pass->shuffle)) / log_miss);
        if (next >= member->row_count)
            return;
        rows[pass->batch.count++] = member->rows[next];
    }
}

static void sum_gradients(ft_pass *pass, const ft_terms *terms, float *sum) {
    ft_worker *worker = pass->worker;
    const double loss =
        ft_net_clipped_gradient(worker->net, worker->client.model, &pass->batch,
                                terms->clips_records ? INFINITY : (float)terms->clip, sum);
    worker->samples += pass->batch.count;
    worker->loss_rows += pass->batch.count;
    worker->loss = fmin(worker->loss + loss, LARGEST_LOSS);
}

static void train_with_noise(ft_client *client, const ft_privacy_state *state, ft_step step) {
    const ft_terms *terms = &state->terms;
    const bool retired = client->round > ft_peers_of(terms, client->id)->last_round;
    ft_canaries *canaries = retired ? NULL : state->canaries;
    const double rate = ft_sampling_rate(terms, client->rows);
    const double deviation =
        terms->clip * ft_noise_multiplier(terms, ft_budget_of(terms, client->id));
    const ft_stream noises =
        ft_stream_at(terms->setup.seed, "gradient noise", client->round, client->id);
    ft_stream sampling =
        ft_stream_at(terms->setup.seed, "canary batches", client->round, client->id);
    float *sum = client->scratch[0];
    step.mask = state->mask;

    ft_pass *pass = ft_pass_open(client, 0, FT_STUDY_LENGTH);
    while (ft_pass_next(pass)) {
        if (rate < 1)
            draw_poisson(pass, rate, state->batch);
        // A retired record's dummy has no gradient; in estimating a mean, it is the origin.
        if (retired)
            ft_vector_combine(sum, terms->clips_records ? (float)client->rows : 0, client->model, 0,
                              client->model, client->size);
        else
            sum_gradients(pass, terms, sum);
        if (canaries)
            ft_canaries_plant(canaries, client, &sampling, sum);
        const ft_stream noise = ft_stream_branch(&noises, (uint64_t)pass->taken);
        ft_vector_add_noise(sum, client->size, (float)deviation, &noise);
        if (canaries)
            ft_canaries_watch(canaries, client, sum);
        // By the expected size of the batch, since its true size is private.
        ft_vector_combine(sum, 1 / (float)pass->batch_rows, sum, 0, sum, client->size);
        ft_pass_apply(pass, client->model, sum, step);
    }
}

static void train(ft_client *client) {
    const ft_privacy_state *state =
        ft_role_of(((ft_worker *)client)->run, &ft_privacy_suite)->state;
    ft_step step = client->step;
    step.weight_decay += (float)(state->terms.lambda / ft_budget_of(&state->terms, client->id));
    if (state->terms.mechanism == FT_NOISY_RECORDS)
        ft_train(client, step);
    else
        train_with_noise(client, state, step);
}

bool ft_is_private(const ft_recipe *recipe) {
    return ft_recipe_method(recipe)->train == train;
}

static const ft_option entropic_table[] = {
    FT_OPTION(ft_entropic_options, lambda, FT_REAL, "0.0001", "(0, 1e12]",
              "a client with budget b is pulled towards 0 by lambda / b"),
    {0}};

const ft_method ft_dp_sgd = {
    .component = {.name = "dp-sgd",
                  .summary = "clips each record's gradient and adds noise, with equal budgets",
                  .paper = "Abadi et al., CCS 2016"},
    .uniform = true,
    .train = train,
};

const ft_method ft_mapg_dp = {
    .component = {.name = "mapg-dp",
                  .summary = "dp-sgd with the budgets of the privacy game's Nash equilibrium",
                  .paper = FT_PRIVACY_PAPER},
    .uniform = true,
    .train = train,
};

const ft_method ft_mfep = {
    .component = {.name = "mfep",
                  .summary = "dp-sgd with a pull towards 0, which lets old records fade",
                  .paper = FT_PRIVACY_PAPER,
                  .options = entropic_table,
                  .options_size = sizeof(ft_entropic_options)},
    .uniform = true,
    .train = train,
};

const ft_method ft_mfpg = {
    .component = {.name = "mfpg",
                  .summary = "mfep with the budgets of the privacy game's mean-field equilibrium",
                  .paper = FT_PRIVACY_PAPER,
                  .options = entropic_table,
                  .options_size = sizeof(ft_entropic_options)},
    .uniform = true,
    .train = train,
};
