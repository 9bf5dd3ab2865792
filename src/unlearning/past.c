// Reading the original training's rounds, and other runs' final models. No file is changed.
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/chain.h"
#include "unlearning/departure.h"

static const ft_parent *original_of(const ft_recipe *recipe) {
    const ft_parent *parent = &recipe->parent;
    while (parent->recipe->parent.recipe)
        parent = &parent->recipe->parent;
    return parent;
}

ft_status ft_check_past(const ft_recipe *recipe, ft_error *error) {
    if (ft_recipe_checkpoint(original_of(recipe)->recipe)->keep != FT_KEEP_LAST)
        return FT_OK;
    return FT_REFUSE(error, "",
                     "%s needs the original training's models, which 'keep: last' does not store; "
                     "train with checkpoint.keep=models",
                     recipe->sections[FT_UNLEARN].component->name);
}

// The file is NULL when no segment holds the round.
static ft_status open_round(ft_arena *arena, const char *folder, int64_t round, ft_file **file,
                            ft_error *error) {
    *file = NULL;
    ft_chain all;
    FT_TRY(ft_segments_in(arena, folder, &all, error));
    for (int i = 0; i < all.count && !*file; i++)
        if (all.segments[i].first <= round && round <= all.segments[i].last)
            *file = ft_file_open(arena, all.segments[i].path);
    return FT_OK;
}

static ft_status read_model(ft_arena *arena, ft_run *run, const char *folder, int64_t round,
                            ft_error *error) {
    ft_file *file = NULL;
    FT_TRY(open_round(arena, folder, round, &file, error));
    int64_t count = 0;
    const int64_t *rounds = file ? ft_get_integers(file, "models/round", arena, &count) : NULL;
    while (--count >= 0 && rounds[count] != round)
        ;
    if (count >= 0)
        ft_get_rows(file, "models/values", FT_FLOAT32, count, 1, (int64_t)run->parameters,
                    run->portable);
    FT_TRY(file ? ft_file_status(file, error) : FT_OK);
    if (count < 0)
        return FT_FAIL(error, FT_BAD_INPUT,
                       "%s: the model of round %" PRId64 " was not kept, and %s needs it; remove "
                       "that folder, and train again with checkpoint.keep=models",
                       folder, round, run->recipe->sections[FT_UNLEARN].component->name);
    return FT_OK;
}

// The leader's `portable`, if it was read, as every rank's model.
static ft_status share_model(ft_run *run, ft_status status, float *model, ft_error *error) {
    FT_TRY(ft_comm_agree(run->comm, status, error));
    if (run->leads)
        ft_model_import(run->model, FT_WHOLE, run->portable, model);
    ft_comm_broadcast(run->comm, model, run->size * sizeof *model, 0);
    return FT_OK;
}

static void leave_past(void *resource) {
    ft_arena_destroy(((ft_past *)resource)->arena);
}

static int by_client(const void *first, const void *second) {
    const ft_stored_update *a = first, *b = second;
    return (a->client > b->client) - (a->client < b->client);
}

static void index_updates(ft_past *past, int64_t round) {
    ft_file *file = past->updates;
    int64_t rows = 0, count = 0;
    const int64_t *rounds =
        file ? ft_get_integers(file, "updates/round", past->arena, &rows) : NULL;
    const int64_t *clients =
        file ? ft_get_integers(file, "updates/client", past->arena, &count) : NULL;
    past->index = FT_NEW(past->arena, ft_stored_update, rows + 1);
    for (int64_t row = 0; row < FT_MIN(rows, count); row++)
        if (rounds[row] == round)
            past->index[past->count++] = (ft_stored_update){clients[row], row};
    qsort(past->index, past->count, sizeof *past->index, by_client);
}

ft_status ft_past_status(const ft_past *past, ft_error *error) {
    const ft_status status = past->updates ? ft_file_status(past->updates, error) : FT_OK;
    return status != FT_OK && error->damaged ? FT_OK : status;
}

const float *ft_visit_past(ft_departure *departure, int64_t round) {
    ft_unlearner *self = ft_unlearner_of(departure);
    ft_run *run = self->run;
    ft_past *past = &self->past;
    const char *folder = original_of(run->recipe)->folder;
    if (!past->model) {
        past->model = FT_NEW(run->arena, float, run->size);
        ft_arena_defer(run->arena, leave_past, past);
    }
    leave_past(past);
    *past = (ft_past){.model = past->model, .arena = ft_arena_create(), .visited = true};
    departure->turn = round;

    ft_status status = FT_OK;
    if (round == 1)
        ft_model_initialise(run->model, run->request->seed, run->portable);
    else if (run->leads)
        status = read_model(past->arena, run, folder, round - 1, &self->error);
    if (status == FT_OK)
        status = open_round(past->arena, folder, round, &past->updates, &self->error);
    index_updates(past, round);
    self->status = share_model(run, status, past->model, &self->error);
    return past->model;
}

static bool read_update(ft_unlearner *self, int64_t client, float *update) {
    const ft_past *past = &self->past;
    ft_run *run = self->run;
    const ft_stored_update *stored = bsearch(&(ft_stored_update){.client = client}, past->index,
                                             past->count, sizeof *stored, by_client);
    if (!stored)
        return false;
    ft_get_rows(past->updates, "updates/values", FT_FLOAT32, stored->row, 1,
                (int64_t)run->parameters, run->portable);
    ft_model_import(run->model, FT_WHOLE, run->portable, update);
    ft_error damage;
    return ft_file_status(past->updates, &damage) == FT_OK;
}

void ft_recall_update(ft_client *client, const ft_departure *departure, float *update) {
    ft_unlearner *self = ft_unlearner_of(departure);
    if (read_update(self, client->id, update))
        return;
    const double start = ft_now();
    ft_worker *worker = (ft_worker *)client;
    const ft_client seated = *client;
    const ft_member member = worker->member;
    worker->member = ft_member_of(&self->division.all, client->id);
    worker->length = 1;
    client->rows = worker->member.row_count;
    client->step = ft_run_step(self->run, client->round);
    client->global = self->past.model;
    ft_vector_copy(client->model, client->global, client->size);
    ft_train_as_usual(client);
    ft_vector_combine(update, 1, client->model, -1, client->global, client->size);

    *client = seated;
    worker->member = member;
    worker->length = departure->length;
    worker->samples = worker->loss_rows = 0;
    worker->loss = 0;
    ft_vector_copy(client->model, client->global, client->size);
    self->started += ft_now() - start;
}

void ft_repeat_update(ft_client *client, const ft_departure *departure) {
    ft_recall_update(client, departure, client->scratch[0]);
    ft_vector_combine(client->model, 1, client->global, 1, client->scratch[0], client->size);
}

static ft_status read_final(ft_arena *arena, ft_run *run, const ft_parent *stored, bool *diverged,
                            ft_error *error) {
    ft_file *file = ft_file_open(arena, ft_format(arena, "%s/" FT_RESULT_FILE, stored->folder));
    int64_t round = 0;
    ft_get_rows(file, "summary/diverged_round", FT_INT64, 0, 1, 1, &round);
    *diverged = round > 0;
    int count = 0;
    const ft_tensor *tensors = ft_model_tensors(run->model, &count);
    for (const ft_tensor *tensor = tensors; tensor < tensors + count; tensor++)
        ft_get_rows(file, ft_format(arena, "model/final/%d/%s", tensor->layer, tensor->name),
                    FT_FLOAT32, 0, tensor->shape[0], (int64_t)tensor->size / tensor->shape[0],
                    run->portable + tensor->offset);
    return ft_file_status(file, error);
}

ft_status ft_load_final(ft_run *run, const ft_parent *stored, float *model, bool *diverged,
                        ft_error *error) {
    ft_arena *arena = ft_arena_create();
    const ft_status status = run->leads ? read_final(arena, run, stored, diverged, error) : FT_OK;
    ft_arena_destroy(arena);
    ft_comm_broadcast(run->comm, diverged, sizeof *diverged, 0);
    return share_model(run, status, model, error);
}
