// Training on the server, with a small copy of the clients' rows.
#include <math.h>
#include <string.h>

#include "engine/worker.h"
#include "fedtrial/aggregation.h"

// The rows are the first of one shuffle that still train, so a departure replaces only its own.
static void draw_rows(ft_run *run, int64_t wanted) {
    ft_pipeline *pipeline = run->pipeline;
    const ft_holdings *all = &run->partition.splits[FT_TRAIN];
    const int64_t clients = run->partition.clients, count = all->start[clients];
    FT_SCOPED ft_arena *scratch = ft_arena_create();
    bool *trains = FT_NEW(scratch, bool, all->pool);
    int64_t members = 0, total = 0;
    const ft_member *everyone = ft_cohort_draw(
        ft_cohort_create(scratch, run->recipe, pipeline->declaration.training, clients, clients), 0,
        0, &members);
    for (int64_t i = 0; i < members; total += everyone[i++].row_count)
        for (int64_t k = 0; k < everyone[i].row_count; k++)
            trains[everyone[i].rows[k] - all->pool_start] = true;

    int32_t *order = ft_duplicate(scratch, all->rows, count * sizeof *order);
    ft_stream stream = ft_stream_at(run->request->seed, "server rows", 0, 0);
    ft_shuffle(&stream, order, count);
    int32_t *rows = FT_NEW(run->arena, int32_t, FT_MIN(wanted, total));
    int64_t taken = 0;
    for (int64_t i = 0; i < count && taken < wanted; i++)
        if (trains[order[i] - all->pool_start])
            rows[taken++] = order[i];
    // It has a number that no client has, and so its own random streams.
    pipeline->server = (ft_member){
        .client = clients + run->partition.new_clients, .rows = rows, .row_count = taken};
    pipeline->server_steps = ft_recipe_steps(run->recipe, total / FT_MAX(members, 1));
}

// Every rank trains, and gets the same bits.
bool ft_train_on_server(ft_round *round, int64_t rows, float *update) {
    ft_run *run = ft_run_of(round);
    ft_pipeline *pipeline = run->pipeline;
    if (!(pipeline->facts & FT_TRAINS_SERVER)) {
        ft_fail(round, "ft_train_on_server needs the fact FT_TRAINS_SERVER to be declared");
        return false;
    }
    if (round->holdings != pipeline->declaration.training)
        return false;
    if (!pipeline->server.rows)
        draw_rows(run, rows);
    if (pipeline->server.row_count == 0)
        return false;
    ft_samples *samples = &pipeline->declaration.samples;
    const ft_samples edited = *samples;
    *samples = run->dataset.samples;
    samples->augment = edited.augment;
    samples->augmenter = edited.augmenter;

    ft_client *server = ft_worker_bind(run->worker, &pipeline->server, -1, round->as_round, false);
    server->step.lr = round->lr;
    server->step.mask = round->mask;
    ft_pass *pass = ft_pass_open(server, 0, FT_STUDY_LENGTH);
    // At length 0 the clients repeat stored messages, which took the usual number of steps.
    const double length = round->length > 0 ? round->length : 1;
    pass->steps = (int64_t)ceil(length * (double)pipeline->server_steps);
    ft_pass_descend(pass, server->model, server->step);
    run->diverged |= run->worker->diverged;
    *samples = edited;

    const char *sent = ft_recipe_sent_group(run->recipe);
    ft_vector_combine(update, 1, server->model, -1, run->global, run->size);
    const ft_tensor *tensor = NULL;
    for (int i = 0; (tensor = ft_model_tensor(run->model, i)); i++)
        if (tensor->is_buffer || !ft_group_has(sent, tensor))
            memset(update + tensor->offset, 0, tensor->size * sizeof *update);
    return true;
}
