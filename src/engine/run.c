#include "engine/run.h"

#include <math.h>

#include "base/clock.h"
#include "engine/basis.h"
#include "engine/evaluate.h"
#include "engine/worker.h"

// A long study opens its last run hours after the weights' digest went into that run's name.
static ft_status build_model(ft_run *run, ft_error *error) {
    const ft_recipe *recipe = run->request->recipe;
    const ft_choice *architecture = &recipe->sections[FT_MODEL];
    FT_TRY(ft_model_rebuild(run->arena, architecture, &recipe->sections[FT_LOSS],
                            &run->dataset.samples, recipe->start_file, &run->model, error));
    if (!recipe->start_digest || recipe->start_digest == ft_model_start_digest(run->model))
        return FT_OK;
    return FT_FAIL(error, FT_BAD_INPUT,
                   "%s: the weights have changed since this job began; restore them, or run the "
                   "study again to start from the new ones",
                   ft_model_weights_path(architecture));
}

ft_status ft_run_open(ft_run *run, ft_arena *arena, const ft_comm *comm, const ft_request *request,
                      ft_error *error) {
    const ft_choice *sections = request->recipe->sections;
    *run = (ft_run){.arena = arena,
                    .comm = comm,
                    .leads = ft_comm_rank(comm) == 0,
                    .request = request,
                    .phase = FT_OTHER_PHASE,
                    .phase_start = ft_now()};
    if (request->dataset)
        run->dataset = *request->dataset;
    else
        FT_TRY(
            ft_dataset_load(arena, comm, &sections[FT_DATA], request->seed, &run->dataset, error));
    FT_TRY(ft_partition_build(arena, &sections[FT_PARTITION], &run->dataset, request->seed,
                              &run->partition, error));
    FT_TRY(ft_comm_agree(comm, build_model(run, error), error));
    run->plugin_files = run->leads ? ft_plugin_files_digest(request->recipe) : 0;
    run->size = ft_model_span(run->model, FT_WHOLE).size;
    run->parameters = ft_model_parameters(run->model, FT_WHOLE);
    run->global = ft_alloc_hot(arena, run->size, sizeof(float));
    run->portable = FT_NEW(arena, float, run->parameters);
    run->sums = ft_alloc_hot(arena, 2 * run->size, sizeof(int64_t));
    run->means = FT_NEW(arena, float, 2 * run->size);
    run->newcomers = FT_NEW(arena, bool, run->partition.clients);
    run->losses = FT_NEW(arena, double, run->partition.clients);
    run->history = FT_NEW(arena, ft_record, ft_recipe_rounds(request->recipe) + 1);
    run->plain = run->dataset.samples;
    run->messages = ft_messages_create(arena, comm, run->size);
    run->worker = ft_worker_create(run);
    run->scores = ft_scores_create(run);
    return FT_OK;
}

ft_parent ft_request_place(const ft_request *request) {
    return (ft_parent){.recipe = request->recipe,
                       .name = request->name,
                       .folder = request->folder,
                       .round = ft_recipe_rounds(request->recipe)};
}

static void start_method(ft_run *run) {
    run->state =
        ft_state_create(run->arena, run->comm, run->model, run->method, run->partition.clients);
    ft_server server = ft_run_server(run, run->round);
    if (run->method->start)
        run->method->start(&server);
}

ft_setup ft_run_setup(const ft_run *run) {
    return (ft_setup){run->recipe, run->request->seed, &run->dataset, &run->partition,
                      .model = run->model};
}

static bool state_fits_method(const ft_run *run) {
    return run->state.server_shape.vectors == run->method->server_vectors &&
           run->state.client_shape.portable ==
               ft_client_state_shape(run->model, run->method).portable;
}

void ft_run_adopt(ft_run *run, const ft_recipe *recipe) {
    if (recipe == run->recipe)
        return;
    const ft_method *before = run->recipe ? ft_recipe_method(run->recipe) : NULL;
    const int64_t clients = run->partition.clients;
    run->recipe = recipe;
    run->method = ft_recipe_method(recipe);
    run->dataset.samples = run->plain;
    run->training = run->partition.splits[FT_TRAIN];
    run->keeps_messages = false;
    ft_suites_adopt(run);
    run->cohort = ft_cohort_create(run->arena, recipe, &run->training, clients,
                                   ft_amount_of(ft_recipe_train(recipe)->cohort, clients),
                                   ft_comm_size(run->comm));
    if (ft_recipe_method(recipe) != before || !state_fits_method(run))
        start_method(run);
}

void ft_run_initialise(ft_run *run) {
    ft_model_initialise(run->model, run->request->seed, run->portable);
    ft_model_import(run->model, FT_WHOLE, run->portable, run->global);
    run->round = 0;
    start_method(run);
}

ft_step ft_run_step(const ft_run *run, int64_t round) {
    const ft_train_options *train = ft_recipe_train(run->recipe);
    return (ft_step){.lr = (float)ft_recipe_rate(run->recipe, round),
                     .momentum = (float)train->momentum,
                     .weight_decay = (float)train->weight_decay};
}

ft_server ft_run_server(const ft_run *run, int64_t round) {
    ft_server server = {.options = run->recipe->sections[FT_METHOD].options,
                        .seed = run->request->seed,
                        .round = round,
                        .size = run->size,
                        .step = ft_run_step(run, round),
                        .global = run->global,
                        .update = run->means,
                        .change = run->means + run->size};
    for (int i = 0; i < run->method->server_vectors; i++)
        server.kept[i] = run->state.server + i * run->size;
    return server;
}

void ft_run_enter(ft_run *run, ft_phase phase) {
    const double now = ft_now();
    run->seconds[run->phase] += now - run->phase_start;
    run->phase = phase;
    run->phase_start = now;
}

void ft_run_note_progress(ft_run *run) {
    ft_run_enter(run, run->phase);
    int64_t microseconds[FT_PHASES];
    for (int phase = 0; phase < FT_PHASES; phase++)
        microseconds[phase] = llround(run->seconds[phase] * 1e6);
    ft_comm_sum(run->comm, microseconds, FT_PHASES);
    if (run->provenance.count == 0)
        return;
    ft_stint *stint = &run->provenance.stints[run->provenance.count - 1];
    stint->last_round = run->round;
    for (int phase = 0; phase < FT_PHASES; phase++)
        stint->seconds[phase] = (double)microseconds[phase] * 1e-6 / ft_comm_size(run->comm);
}
