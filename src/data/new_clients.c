// Clients that take no part in training. They get the numbers after those that do.
#include "data/scheme.h"

static ft_holdings renumbered(ft_arena *arena, const ft_assignment *assignment,
                              const ft_holdings *old, ft_split_name split, const int32_t *number) {
    const ft_dataset *dataset = assignment->dataset;
    int32_t *owner = ft_unowned(assignment->scratch, dataset->train_rows + dataset->test_rows);
    for (int64_t client = 0; client < assignment->clients; client++)
        for (int64_t i = old->start[client]; i < old->start[client + 1]; i++)
            owner[old->rows[i]] = number[client];
    for (int64_t i = 0; split == FT_TEST && assignment->test_only && i < dataset->test_rows; i++)
        if (dataset->test_only_client[i] >= 0)
            owner[dataset->train_rows + i] =
                (int32_t)assignment->clients + dataset->test_only_client[i];
    return ft_group_rows(arena, owner, assignment->clients + assignment->test_only, old->pool_start,
                         old->pool);
}

void ft_set_new_clients_apart(ft_arena *arena, const ft_assignment *assignment, int64_t held_out,
                              ft_holdings splits[FT_SPLITS]) {
    const int64_t dealt = assignment->clients;
    int32_t *number = FT_NEW(assignment->scratch, int32_t, dealt), trained = 0, apart = 0;
    ft_stream stream = ft_stream_at(assignment->seed, "new clients", 0, 0);
    // Selection sampling: each client is taken with the chance (still wanted) / (still left).
    for (int64_t client = 0; client < dealt; client++)
        number[client] = ft_random_below(&stream, (uint32_t)(dealt - client)) < held_out - apart
                             ? (int32_t)(dealt - held_out) + apart++
                             : trained++;
    for (int split = 0; split < FT_SPLITS; split++)
        splits[split] = renumbered(arena, assignment, &splits[split], split, number);
}
