// Matched test sets, by the method of largest remainders.
#include "data/scheme.h"

static int64_t count_above(const int32_t *values, int64_t count, int32_t bound) {
    int32_t above = 0;
    for (int64_t i = 0; i < count; i++)
        above += values[i] > bound;
    return above;
}

// The least bound that at most `wanted` of the values, all below `range`, exceed.
static int32_t cutoff(const int32_t *values, int64_t count, int64_t wanted, int32_t range) {
    int32_t low = 0, high = range;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (count_above(values, count, middle) <= wanted)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Divides a class's test rows among the clients in proportion to their training rows of it. Each
// gets its quota rounded down; spare rows go to the largest remainders, with ties drawn at random.
static void apportion(const ft_tally *holders, const int32_t *rows, int64_t count,
                      int32_t *remainders, ft_stream lots, int32_t *owner) {
    const int64_t distinct = holders->distinct;
    int64_t spare = count;
    for (int64_t i = 0; i < distinct; i++) {
        const int64_t quota = count * holders->counts[holders->keys[i]];
        remainders[i] = (int32_t)(quota % holders->total);
        spare -= quota / holders->total;
    }

    const int32_t bound = cutoff(remainders, distinct, spare, (int32_t)holders->total);
    const int64_t sure = count_above(remainders, distinct, bound);
    int64_t tied = count_above(remainders, distinct, bound - 1) - sure, prizes = spare - sure;
    for (int64_t i = 0; i < distinct; i++) {
        const int32_t client = holders->keys[i];
        int64_t share = count * holders->counts[client] / holders->total + (remainders[i] > bound);
        if (remainders[i] == bound && ft_random_below(&lots, (uint32_t)tied--) < prizes) {
            share++;
            prizes--;
        }
        while (share-- > 0)
            owner[*rows++] = client;
    }
}

void ft_assign_matched_test(ft_assignment *assignment) {
    const ft_dataset *dataset = assignment->dataset;
    const ft_holdings test =
        ft_group_rows(assignment->scratch, assignment->class_of, assignment->classes,
                      dataset->train_rows, dataset->test_rows);
    const int32_t *rows = ft_shuffle_groups(assignment->scratch, &test, assignment->classes,
                                            ft_stream_at(assignment->seed, "matched rows", 0, 0));
    ft_tally holders = ft_tally_create(assignment->scratch, assignment->clients);
    int32_t *remainders = FT_NEW(assignment->scratch, int32_t, assignment->clients);
    for (int64_t label = 0; label < assignment->classes; label++) {
        ft_tally_group(&holders, &assignment->by_class, label, assignment->owner);
        if (holders.total > 0)
            apportion(&holders, rows + test.start[label], ft_rows_held(&test, label), remainders,
                      ft_stream_at(assignment->seed, "matched ties", label, 0), assignment->owner);
    }
}
