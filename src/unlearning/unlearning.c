// How an unlearning method's rounds are played in the one engine.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "unlearning/backdoor.h"
#include "unlearning/departure.h"

// FedOSD solves a system of this order.
enum { MOST_ORTHOGONAL = 1000, MOST_ROUNDS = 999999 };

static ft_status check_data(ft_arena *scratch, const ft_setup *setup, ft_error *error) {
    if (strcmp(ft_model_loss(setup->model), "cross-entropy") != 0)
        return FT_REFUSE(error, "", "unlearning needs classes and the loss cross-entropy");
    ft_division division;
    return ft_divide(scratch, setup, NULL, &division, error);
}

static ft_status check_method(const ft_setup *setup, ft_error *error) {
    const ft_recipe *recipe = setup->recipe;
    const ft_unlearning *method = ft_recipe_unlearning(recipe);
    const int64_t cohort = ft_amount_of(ft_recipe_train(recipe)->cohort, setup->partition->clients);
    if (method == &ft_fedosd && cohort > MOST_ORTHOGONAL)
        return FT_REFUSE(error, "", "fedosd takes cohorts of at most %d, not %" PRId64,
                         MOST_ORTHOGONAL, cohort);
    if (ft_recipe_rounds(recipe) > MOST_ROUNDS)
        return FT_REFUSE(error, "", "with unlearning there are more than %d rounds", MOST_ROUNDS);
    return method == &ft_federaser || method == &ft_pga ? ft_check_past(recipe, error) : FT_OK;
}

static ft_status check(ft_arena *scratch, const ft_setup *setup, ft_error *error) {
    const ft_choice *sections = setup->recipe->sections;
    FT_TRY(ft_blame(check_data(scratch, setup, error), &sections[FT_FORGET], error));
    return ft_blame(check_method(setup, error), &sections[FT_UNLEARN], error);
}

static void estimate_audit(const ft_recipe *recipe, const ft_division *division, double forgotten,
                           ft_workload *work) {
    const double models = FT_FIRST_SHADOW + 1, candidates = 2 * (double)division->pairs;
    const int test_passes = 1 + ft_backdoor_suite.applies(recipe);
    work->units[FT_SCORED_ROWS] +=
        models * (test_passes * work->test_rows + forgotten + candidates) +
        2 * ft_recipe_shadows(recipe) * candidates;
    work->table_cells += 4 * work->clients;
}

static void estimate(const ft_setup *setup, ft_workload *work) {
    const ft_recipe *recipe = setup->recipe;
    const ft_unlearning *method = ft_recipe_unlearning(recipe);
    ft_arena *arena = ft_arena_create();
    ft_division division;
    ft_error checked;
    const bool divided = ft_divide(arena, setup, NULL, &division, &checked) == FT_OK;
    const double forgotten = divided ? division.forgotten.start[setup->partition->clients] : 0;
    if (divided && ft_recipe_forget(recipe)->audited)
        estimate_audit(recipe, &division, forgotten, work);
    ft_arena_destroy(arena);
    if (method != &ft_no_unlearning && !ft_recipe_train(recipe)->steps)
        work->units[FT_TRAINED_ROWS] *= 1 - forgotten / work->train_rows;
    work->server_floats += method->vectors * work->parameters;
    work->ledger_numbers += method == &ft_no_unlearning ? 0 : FT_COSTS;
    work->rank_bytes += 16 * work->parameters * sizeof(float);
    if (method == &ft_reset || method == &ft_random_reset)
        ft_estimate_reset(setup, work);
    if (method == &ft_federaser)
        ft_estimate_federaser(setup, work);
    if (method == &ft_pga)
        ft_estimate_pga(setup, forgotten, work);
    if (method == &ft_fedosd)
        ft_estimate_fedosd(setup, work);
}

void ft_train_as_usual(ft_client *client) {
    ft_recipe_method(((ft_worker *)client)->run->recipe)->train(client);
}

static void train(ft_client *client) {
    ft_worker *worker = (ft_worker *)client;
    const ft_unlearner *self = ft_role_of(worker->run, &ft_unlearning_suite)->state;
    const ft_unlearning *method = ft_recipe_unlearning(worker->run->recipe);
    if (self->in_step) {
        client->step.lr *= (float)self->departure.rate;
        client->step.mask = self->departure.mask;
        worker->length = self->departure.length;
    }
    if (self->in_step && method->train)
        method->train(client, &self->departure);
    else
        ft_train_as_usual(client);
}

static void create_cohorts(ft_run *run, ft_unlearner *self) {
    const int64_t clients = run->partition.clients;
    const ft_holdings nothing = {.start = FT_NEW(run->arena, int32_t, clients + 1),
                                 .rows = self->division.all.rows};
    const ft_holdings *holdings[] = {&self->division.retained, &self->division.forgotten, &nothing};
    const int64_t sizes[] = {ft_amount_of(ft_recipe_train(run->recipe)->cohort, clients), clients,
                             1};
    for (int side = 0; side <= FT_NOBODY; side++)
        self->cohorts[side] = ft_cohort_create(run->arena, run->recipe, holdings[side], clients,
                                               sizes[side], ft_comm_size(run->comm));
}

static void adopt(ft_run *run, ft_role *role) {
    const ft_unlearning *method = ft_recipe_unlearning(run->recipe);
    ft_unlearner *self = role->state = FT_NEW(run->arena, ft_unlearner, 1);
    self->run = run;
    ft_dataset plain = run->dataset;
    plain.samples = run->plain;
    ft_setup setup = ft_run_setup(run);
    setup.dataset = &plain;
    ft_divide(run->arena, &setup, ft_backdoor_stamps(run), &self->division, &self->error);
    run->training = method == &ft_no_unlearning ? self->division.all : self->division.retained;
    ft_keep_ledger(run, role, method == &ft_no_unlearning ? 0 : FT_COSTS);
    self->costs = role->ledger;
    if (!method->rounds)
        return;
    create_cohorts(run, self);
    self->method = (ft_method){
        .component = run->method->component, .server_vectors = method->vectors, .train = train};
    run->method = &self->method;
}

static ft_departure departure_at(ft_run *run, int64_t round, int64_t step) {
    int tensors = 0;
    ft_departure departure = {.options = run->recipe->sections[FT_UNLEARN].options,
                              .seed = run->request->seed,
                              .round = round,
                              .step = step,
                              .size = run->size,
                              .first_weights = ft_model_tensors(run->model, &tensors)->flat.size,
                              .global = run->global,
                              .turn = round + step,
                              .rate = 1,
                              .length = 1};
    memcpy(departure.kept, ft_run_server(run, round).kept, sizeof departure.kept);
    return departure;
}

static ft_status begin(ft_run *run, ft_role *role, ft_error *error) {
    ft_unlearner *self = role->state;
    const ft_unlearning *method = ft_recipe_unlearning(run->recipe);
    self->started = ft_now();
    self->past.visited = run->keeps_messages = false;
    if (!method->rounds)
        return FT_OK;
    const int64_t round = ft_recipe_departure(run->recipe), step = run->turn - round;
    self->in_step = step <= run->recipe->inserted_rounds;
    self->departure = departure_at(run, round, step);
    if (self->in_step && method->prepare)
        method->prepare(&self->departure);
    run->turn = self->in_step ? self->departure.turn : run->turn - run->recipe->inserted_rounds;
    run->cohort = self->cohorts[self->departure.side];
    *error = self->error;
    return self->status;
}

static void aggregate(ft_run *run, ft_role *role) {
    ft_unlearner *self = role->state;
    const ft_unlearning *method = ft_recipe_unlearning(run->recipe);
    if (self->in_step && method->combine)
        method->combine(&self->departure, run->means);
}

// The engine's server rests when nobody has trained, but a method may still have a step to take.
static void step_alone(ft_run *run, ft_role *role) {
    aggregate(run, role);
    ft_vector_combine(run->global, 1, run->global, 1, run->means, run->size);
    run->diverged = !isfinite(ft_vector_dot(run->global, run->global, run->size));
}

static void observe(ft_run *run, ft_role *role) {
    ft_unlearner *self = role->state;
    if (!self->in_step && ft_recipe_unlearning(run->recipe) != &ft_retrain)
        return;
    if (self->in_step && run->member_count == 0 && ft_recipe_unlearning(run->recipe)->combine)
        step_alone(run, role);
    int64_t nanoseconds = llround((ft_now() - self->started) * 1e9);
    ft_comm_sum(run->comm, &nanoseconds, 1);
    const double bytes = (double)(run->member_count * run->parameters * sizeof(float));
    self->costs[FT_CORE_SECONDS] += (double)nanoseconds * 1e-9;
    self->costs[FT_HISTORY_BYTES] += self->past.visited ? bytes : 0;
    self->costs[FT_BYTES_SENT] += self->departure.length == 0 && self->in_step ? 0 : 2 * bytes;
}

// Each rank reads its own members' stored updates, and any of those reads may have failed.
static ft_status end(ft_run *run, ft_role *role, ft_error *error) {
    const ft_past *past = &((ft_unlearner *)role->state)->past;
    return past->visited ? ft_comm_agree(run->comm, ft_past_status(past, error), error) : FT_OK;
}

static ft_status describe(ft_run *run, ft_role *role, const ft_results *results, ft_error *error) {
    ft_unlearner *self = role->state;
    if (ft_recipe_forget(run->recipe)->audited)
        return ft_audit(self, results, error);
    *ft_table_add_reals(results->summary, "unlearn_seconds") =
        role->ledger_size ? self->costs[FT_CORE_SECONDS] : 0;
    *ft_table_add_reals(results->summary, "bytes_sent") =
        role->ledger_size ? self->costs[FT_BYTES_SENT] : 0;
    return FT_OK;
}

const ft_suite ft_unlearning_suite = {.name = "unlearning",
                                      .applies = ft_recipe_forgets,
                                      .check = check,
                                      .estimate = estimate,
                                      .adopt = adopt,
                                      .begin = begin,
                                      .aggregate = aggregate,
                                      .observe = observe,
                                      .end = end,
                                      .describe = describe};
