#include "unlearning/split.h"

#include <inttypes.h>
#include <string.h>

#include "engine/clients.h"
#include "unlearning/options.h"

typedef struct {
    ft_arena *arena;
    const ft_setup *setup;
    const ft_forget_options *forget;
    const ft_holdings *train;
    const int32_t *labels;
    int64_t clients, data_rows;
    int32_t *leaving; // positions in `train`
    int64_t leaving_count;
} splitter;

static ft_status flag_classes(const splitter *s, bool **flags, ft_error *error) {
    const int classes = s->setup->dataset->samples.outputs;
    *flags = FT_NEW(s->arena, bool, classes);
    for (int64_t i = 0; i < s->forget->class.count; i++) {
        const int64_t class = s->forget->class.values[i];
        if (class >= classes)
            return FT_REFUSE(error, "class",
                             "there is no class %" PRId64 "; they are numbered 0 to %d", class,
                             classes - 1);
        (*flags)[class] = true;
    }
    return FT_OK;
}

static ft_status flag_samples(const splitter *s, bool **flags, ft_error *error) {
    bool *trains = FT_NEW(s->arena, bool, s->data_rows);
    for (int64_t i = 0; i < s->train->start[s->clients]; i++)
        trains[s->train->rows[i]] = true;
    *flags = FT_NEW(s->arena, bool, s->data_rows);
    for (int64_t i = 0; i < s->forget->samples.count; i++) {
        const int64_t row = s->forget->samples.values[i];
        if (row >= s->data_rows || !trains[row])
            return FT_REFUSE(error, "samples",
                             "no client trains on row %" PRId64 " on seed %" PRIu64, row,
                             s->setup->seed);
        (*flags)[row] = true;
    }
    return FT_OK;
}

static ft_status choose_leaving_rows(splitter *s, ft_error *error) {
    const ft_forget_options *forget = s->forget;
    bool *clients = NULL, *classes = NULL, *samples = NULL;
    FT_TRY(ft_clients_named(s->arena, s->setup, forget->client, &clients, error));
    FT_TRY(flag_classes(s, &classes, error));
    FT_TRY(flag_samples(s, &samples, error));
    bool *excluded = FT_NEW(s->arena, bool, s->clients);
    const ft_integers exclude = ft_recipe_train(s->setup->recipe)->exclude;
    for (int64_t i = 0; i < exclude.count; i++)
        excluded[exclude.values[i]] = true;

    s->leaving = FT_NEW(s->arena, int32_t, s->train->start[s->clients]);
    int64_t trained = 0;
    for (int64_t client = 0; client < s->clients; client++)
        for (int32_t i = s->train->start[client];
             !excluded[client] && i < s->train->start[client + 1]; i++, trained++) {
            const int32_t row = s->train->rows[i];
            if ((!forget->client.count || clients[client]) &&
                (!forget->class.count || classes[s->labels[row]]) &&
                (!forget->samples.count || samples[row]))
                s->leaving[s->leaving_count++] = i;
        }
    s->leaving_count = ft_sample_to_front(ft_stream_at(s->setup->seed, "forget", 0, 0), s->leaving,
                                          s->leaving_count, forget->share);
    if (s->leaving_count == 0)
        return FT_REFUSE(error, "",
                         "on seed %" PRIu64 " no training row is what is to be forgotten",
                         s->setup->seed);
    if (s->leaving_count == trained)
        return FT_REFUSE(error, "", "every training row would be forgotten, and none would stay");
    return FT_OK;
}

bool ft_shadow_swaps(uint64_t seed, int64_t shadow, int64_t pair) {
    ft_stream stream = ft_stream_at(seed, "shadow", (shadow - 1) / 2, pair);
    return (ft_random_bits(&stream) + (uint64_t)shadow) % 2;
}

// Each leaving row, in their random order, takes a random test row of its class while there is one.
static void pair_with_test_rows(const splitter *s, const bool *stamped, int32_t *rows,
                                ft_forget_split *split) {
    const ft_holdings *test = &s->setup->partition->splits[FT_TEST];
    const int64_t count = test->start[s->clients];
    int32_t *shuffled = FT_NEW(s->arena, int32_t, count);
    memcpy(shuffled, test->rows, count * sizeof *shuffled);
    ft_stream stream = ft_stream_at(s->setup->seed, "non-members", 0, 0);
    ft_shuffle(&stream, shuffled, count);
    // A list for each class, through positions counted from 1.
    int32_t *head = FT_NEW(s->arena, int32_t, s->setup->dataset->samples.outputs);
    int32_t *next = FT_NEW(s->arena, int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        next[i] = head[s->labels[shuffled[i]]];
        head[s->labels[shuffled[i]]] = i + 1;
    }
    int32_t *members = FT_NEW(s->arena, int32_t, 2 * s->leaving_count);
    int32_t *others = members + s->leaving_count;
    int32_t *owners = FT_NEW(s->arena, int32_t, 2 * s->leaving_count);
    const ft_row_list training = ft_list_rows(s->arena, s->train, s->clients);
    int64_t pairs = 0;
    for (int64_t i = 0; i < s->leaving_count; i++) {
        int32_t *row = &rows[s->leaving[i]], *free_one = &head[s->labels[*row]];
        if (*free_one == 0 || (stamped && stamped[*row]))
            continue;
        members[pairs] = *row;
        owners[pairs] = training.owners[s->leaving[i]];
        others[pairs] = shuffled[*free_one - 1];
        *free_one = next[*free_one - 1];
        if (s->forget->shadow && ft_shadow_swaps(s->setup->seed, s->forget->shadow, pairs))
            *row = others[pairs];
        pairs++;
    }
    memmove(members + pairs, others, pairs * sizeof *members);
    memcpy(owners + pairs, owners, pairs * sizeof *owners);
    split->candidates = (ft_row_list){members, owners, 2 * pairs};
    split->pairs = pairs;
}

static ft_holdings part_of(const splitter *s, const int32_t *rows, const bool *leaves,
                           bool wanted) {
    int32_t *start = FT_NEW(s->arena, int32_t, s->clients + 1);
    int32_t *own = FT_NEW(s->arena, int32_t, s->train->start[s->clients]);
    for (int64_t client = 0; client < s->clients; client++) {
        start[client + 1] = start[client];
        for (int64_t i = s->train->start[client]; i < s->train->start[client + 1]; i++)
            if (leaves[i] == wanted)
                own[start[client + 1]++] = rows[i];
    }
    return (ft_holdings){.start = start, .rows = own};
}

ft_status ft_split_rows(ft_arena *arena, const ft_setup *setup, const bool *stamped,
                        ft_forget_split *split, ft_error *error) {
    splitter s = {.arena = arena,
                  .setup = setup,
                  .forget = ft_recipe_forget(setup->recipe),
                  .train = &setup->partition->splits[FT_TRAIN],
                  .labels = setup->dataset->samples.labels,
                  .clients = setup->partition->clients,
                  .data_rows = setup->dataset->train_rows + setup->dataset->test_rows};
    FT_TRY(choose_leaving_rows(&s, error));
    const int64_t count = s.train->start[s.clients];
    int32_t *rows = memcpy(FT_NEW(arena, int32_t, count), s.train->rows, count * sizeof *rows);
    pair_with_test_rows(&s, stamped, rows, split);
    bool *leaves = FT_NEW(arena, bool, count);
    for (int64_t i = 0; i < s.leaving_count; i++)
        leaves[s.leaving[i]] = true;
    split->all = (ft_holdings){.start = s.train->start, .rows = rows};
    split->retained = part_of(&s, rows, leaves, false);
    split->forgotten = part_of(&s, rows, leaves, true);
    split->whole_clients = !ft_recipe_method(setup->recipe)->pooled;
    for (int64_t client = 0; client < s.clients; client++)
        split->whole_clients &=
            !ft_rows_held(&split->retained, client) || !ft_rows_held(&split->forgotten, client);
    return FT_OK;
}
