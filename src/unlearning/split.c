#include "unlearning/split.h"

#include <inttypes.h>
#include <string.h>

#include "engine/clients.h"
#include "unlearning/options.h"

typedef struct {
    ft_arena *arena;
    const ft_setup *setup;
    const ft_forget_options *forget; // the request being read
    const ft_holdings *train;
    const int32_t *labels;
    int64_t clients, data_rows;
    int32_t *leaving; // positions in `train`, request by request
    int64_t leaving_count;
    uint8_t *request_of; // for each position, counted from 1; 0 for a row that stays
} splitter;

static ft_status check_classes(const splitter *s, ft_error *error) {
    const int classes = s->setup->dataset->samples.outputs;
    for (int64_t i = 0; i < s->forget->class.count; i++)
        if (s->forget->class.values[i] >= classes)
            return FT_REFUSE(error, "class",
                             "there is no class %" PRId64 "; they are numbered 0 to %d",
                             s->forget->class.values[i], classes - 1);
    return FT_OK;
}

static ft_status check_samples(const splitter *s, ft_error *error) {
    bool *trains = FT_NEW(s->arena, bool, s->data_rows);
    for (int64_t i = 0; i < s->train->start[s->clients]; i++)
        trains[s->train->rows[i]] = true;
    for (int64_t i = 0; i < s->forget->samples.count; i++) {
        const int64_t row = s->forget->samples.values[i];
        if (row >= s->data_rows || !trains[row])
            return FT_REFUSE(error, "samples",
                             "no client trains on row %" PRId64 " on seed %" PRIu64, row,
                             s->setup->seed);
    }
    return FT_OK;
}

static ft_status choose_leaving_rows(splitter *s, int request, ft_error *error) {
    const ft_forget_options *forget = s->forget =
        ft_request_choice(s->setup->recipe, request)->common;
    bool *clients = NULL;
    FT_TRY(ft_clients_named(s->arena, s->setup, forget->client, &clients, error));
    FT_TRY(check_classes(s, error));
    FT_TRY(check_samples(s, error));
    const bool *classes =
        ft_flag_listed(s->arena, forget->class, s->setup->dataset->samples.outputs);
    const bool *samples = ft_flag_listed(s->arena, forget->samples, s->data_rows);
    const bool *excluded =
        ft_flag_listed(s->arena, ft_recipe_train(s->setup->recipe)->exclude, s->clients);

    int32_t *leaving = s->leaving + s->leaving_count;
    int64_t trained = 0, count = 0;
    for (int64_t client = 0; client < s->clients; client++)
        for (int32_t i = s->train->start[client];
             !excluded[client] && i < s->train->start[client + 1]; i++, trained++) {
            const int32_t row = s->train->rows[i];
            if (!s->request_of[i] && (!forget->client.count || clients[client]) &&
                (!forget->class.count || classes[s->labels[row]]) &&
                (!forget->samples.count || samples[row]))
                leaving[count++] = i;
        }
    count = ft_sample_to_front(ft_stream_at(s->setup->seed, "forget", request, 0), leaving, count,
                               forget->share);
    if (count == 0)
        return FT_REFUSE(error, "", "on seed %" PRIu64 " no training row matches this request%s",
                         s->setup->seed,
                         request ? ", or its rows have left with an earlier one" : "");
    for (int64_t i = 0; i < count; i++)
        s->request_of[leaving[i]] = (uint8_t)(request + 1);
    s->leaving_count += count;
    if (s->leaving_count == trained)
        return FT_REFUSE(error, "", "every training row would be forgotten, and none would stay");
    return FT_OK;
}

bool ft_shadow_swaps(uint64_t seed, int64_t shadow, int64_t pair) {
    ft_stream stream = ft_stream_at(seed, "shadow", (shadow - 1) / 2, pair);
    return (ft_random_bits(&stream) + (uint64_t)shadow) % 2;
}

// Each leaving row, in their random order, takes a random test row of its class while there is one.
static void pair_with_test_rows(const splitter *s, const uint8_t *stamped, int32_t *rows,
                                ft_request_rows *requests, ft_forget_split *split) {
    const ft_holdings *test = &s->setup->partition->splits[FT_TEST];
    const int64_t count = test->start[s->clients];
    int32_t *shuffled = ft_duplicate(s->arena, test->rows, count * sizeof *shuffled);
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
        const bool is_paired = *free_one != 0 && !(stamped && stamped[*row]);
        requests[s->request_of[s->leaving[i]] - 1].end_pair = pairs + is_paired;
        if (!is_paired)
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

// The rows whose `request_of` is 0 if `staying` is set, or lies from `first` to `last`.
static ft_holdings part_of(const splitter *s, const int32_t *rows, bool staying, int first,
                           int last) {
    int32_t *start = FT_NEW(s->arena, int32_t, s->clients + 1);
    int32_t *own =
        FT_NEW(s->arena, int32_t, staying ? s->train->start[s->clients] : s->leaving_count);
    for (int64_t client = 0; client < s->clients; client++) {
        start[client + 1] = start[client];
        for (int64_t i = s->train->start[client]; i < s->train->start[client + 1]; i++)
            if (s->request_of[i] ? first <= s->request_of[i] && s->request_of[i] <= last : staying)
                own[start[client + 1]++] = rows[i];
    }
    return (ft_holdings){.start = start, .rows = own};
}

ft_status ft_split_rows(ft_arena *arena, const ft_setup *setup, const uint8_t *stamped,
                        ft_forget_split *split, ft_error *error) {
    const ft_holdings *train = &setup->partition->splits[FT_TRAIN];
    const int64_t count = train->start[setup->partition->clients];
    splitter s = {.arena = arena,
                  .setup = setup,
                  .train = train,
                  .labels = setup->dataset->samples.labels,
                  .clients = setup->partition->clients,
                  .data_rows = setup->dataset->train_rows + setup->dataset->test_rows,
                  .leaving = FT_NEW(arena, int32_t, count),
                  .request_of = FT_NEW(arena, uint8_t, count)};
    const int last = ft_request_count(setup->recipe);
    for (int i = 0; i < last; i++)
        FT_TRY(ft_blame(choose_leaving_rows(&s, i, error), ft_request_choice(setup->recipe, i),
                        error));
    int32_t *rows = ft_duplicate(arena, train->rows, count * sizeof *rows);
    ft_request_rows *requests = FT_NEW(arena, ft_request_rows, last);
    pair_with_test_rows(&s, stamped, rows, requests, split);
    for (int i = 0; i < last; i++) {
        requests[i].leaving = part_of(&s, rows, false, i + 1, i + 1);
        requests[i].retained = part_of(&s, rows, true, i + 2, last);
    }
    split->requests = requests;
    split->all = (ft_holdings){.start = train->start, .rows = rows};
    split->retained = requests[last - 1].retained;
    split->forgotten = part_of(&s, rows, false, 1, last);
    split->whole_clients = !ft_recipe_method(setup->recipe)->pooled;
    for (int64_t client = 0; client < s.clients; client++)
        split->whole_clients &=
            !ft_rows_held(&split->retained, client) || !ft_rows_held(&split->forgotten, client);
    return FT_OK;
}
