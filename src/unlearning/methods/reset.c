#include <math.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "unlearning/information.h"

typedef struct {
    int64_t rounds, draws;
    double mass, share;
    enum { TO_ZERO, TO_INITIAL } to;
} options;

static const ft_option option_table[] = {
    FT_RECOVERY_OPTION(options, "[0, 100000]",
                       "rounds that train only the entries that were reset"),
    FT_OPTION(options, mass, FT_REAL, "0.4", "(0, 1]",
              "of each tensor's total score, that is reset"),
    FT_OPTION(options, share, FT_REAL, "0", "[0, 1]", "of its entries, in place of mass unless 0"),
    FT_OPTION(options, to, FT_WORD, "zero", "zero|initial", "the value that they get"),
    FT_OPTION(options, draws, FT_INTEGER, "1", "[0, 1000]",
              "classes sampled for each row's curvature; 0 is exact"),
    {0}};

typedef struct {
    double score;
    int32_t index;
} entry;

static int highest_first(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return a->score == b->score ? a->index - b->index : a->score > b->score ? -1 : 1;
}

// Puts a tensor's indices in order of score, and returns how many of them are reset.
static int64_t rank_entries(ft_arena *arena, const options *chosen, const double *scores,
                            int32_t *order, int64_t size) {
    entry *entries = FT_NEW(arena, entry, size);
    for (int32_t i = 0; i < size; i++)
        entries[i] = (entry){scores[i], i};
    qsort(entries, size, sizeof *entries, highest_first);
    double total = 0;
    for (int64_t i = 0; i < size; i++) {
        order[i] = entries[i].index;
        total += entries[i].score;
    }
    if (chosen->share > 0)
        return llround(chosen->share * (double)size);
    int64_t count = 0;
    for (double held = 0; count < size && held < chosen->mass * total; count++)
        held += entries[count].score;
    return count;
}

static void reset_entries(ft_arena *arena, ft_departure *departure, bool at_random) {
    const options *chosen = departure->options;
    ft_unlearner *self = ft_unlearner_of(departure);
    const ft_run *run = self->run;
    const double *scores = ft_target_information(arena, self, (int)chosen->draws);
    float *model = FT_NEW(arena, float, run->parameters);
    float *fresh = FT_NEW(arena, float, run->parameters);
    float *mask = FT_NEW(arena, float, run->parameters);
    ft_model_export(run->model, FT_WHOLE, departure->global, model);
    if (chosen->to == TO_INITIAL)
        ft_model_initialise(run->model, run->request->seed, fresh);
    int count = 0;
    const ft_tensor *tensors = ft_model_tensors(run->model, &count);
    for (int t = 0; t < count; t++) {
        const size_t offset = tensors[t].offset;
        const int64_t size = (int64_t)tensors[t].size;
        int32_t *order = FT_NEW(arena, int32_t, size);
        const int64_t taken = rank_entries(arena, chosen, scores + offset, order, size);
        ft_stream stream = ft_stream_at(run->request->seed, "random reset", 0, t);
        if (at_random)
            ft_shuffle(&stream, order, size);
        for (int64_t i = 0; i < taken; i++) {
            model[offset + order[i]] = fresh[offset + order[i]];
            mask[offset + order[i]] = 1;
        }
    }
    ft_model_import(run->model, FT_WHOLE, model, departure->global);
    ft_model_import(run->model, FT_WHOLE, mask, departure->kept[0]);
}

static void prepare(ft_departure *departure, bool at_random) {
    if (departure->step == 1) {
        ft_arena *arena = ft_arena_create();
        reset_entries(arena, departure, at_random);
        ft_arena_destroy(arena);
    }
    departure->mask = departure->kept[0];
    if (((const options *)departure->options)->rounds == 0)
        departure->side = FT_NOBODY;
}

static void prepare_by_score(ft_departure *departure) {
    prepare(departure, false);
}

static void prepare_at_random(ft_departure *departure) {
    prepare(departure, true);
}

static int64_t rounds(const void *chosen, int64_t round) {
    return FT_MAX(ft_recovery_rounds(chosen, round), 1);
}

void ft_estimate_reset(const ft_setup *setup, ft_workload *work) {
    const options *chosen = setup->recipe->sections[FT_UNLEARN].options;
    const int64_t passes = chosen->draws ? chosen->draws : setup->dataset->samples.outputs;
    work->units[FT_CURVATURE_ROWS] += work->train_rows * (double)passes;
    // Each client's curvature is added exactly, and the entries are sorted.
    work->units[FT_SCALAR_CALLS] +=
        (work->clients + ft_log(work->parameters) / M_LN2) * work->parameters;
    work->rank_bytes += 2.0 * sizeof(entry) * work->parameters; // with qsort's copy
}

const ft_unlearning ft_reset = {
    .component = {.name = "reset",
                  .summary = "reset the entries that say most of the data, and retrain only those",
                  .paper = "Balordi et al., arXiv 2508.19065",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .vectors = 1,
    .rounds = rounds,
    .prepare = prepare_by_score,
};

const ft_unlearning ft_random_reset = {
    .component = {.name = "random-reset",
                  .summary = "the control for reset: as many entries of each tensor, at random",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .vectors = 1,
    .rounds = rounds,
    .prepare = prepare_at_random,
};
