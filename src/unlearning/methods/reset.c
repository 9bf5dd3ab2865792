#include <math.h>
#include <stdlib.h>

#include "methods.h"

typedef struct {
    int64_t rounds, draws;
    double mass, share;
    enum { TO_ZERO, TO_INITIAL } to;
} options;

static const ft_option option_table[] = {
    FT_OPTION(options, rounds, FT_INTEGER, "2", "[0, 100000]",
              "rounds that train only the entries that were reset"),
    FT_OPTION(options, mass, FT_REAL, "0.4", "(0, 1]",
              "of each tensor's total score, that is reset"),
    FT_OPTION(options, share, FT_REAL, "0", "[0, 1]", "of its entries, in place of mass unless 0"),
    FT_OPTION(options, to, FT_WORD, "zero", "zero|initial", "the value that they get"),
    FT_OPTION(options, draws, FT_INTEGER, "1", "[0, 1000]",
              "classes sampled for each row's curvature; 0 is exact"),
    {0}};

// The curvature of a confident model is tiny, and a score is a ratio of two such numbers.
static const double MAGNIFIED = 0x1p24;

typedef struct {
    const ft_departure *departure;
    ft_side side;
} curvature_request;

// The message slot holds the leaving rows' part of the curvature of each client's mean loss, and
// then the whole.
static void send_curvature(void *context, ft_client *client) {
    const curvature_request *asked = context;
    const ft_departure *departure = asked->departure;
    const ft_round *round = client->this_round;
    const int64_t count = (int64_t)round->parameters;
    float *packed = client->scratch[0], *unpacked = client->scratch[1];
    ft_curvature(client, client->global, (int)((const options *)departure->options)->draws,
                 ft_stream_at(client->seed, "curvature", asked->side, client->id), packed);
    ft_model_unpack(round->model, packed, unpacked);
    const int64_t rows = ft_rows_held(departure->retained, client->id) +
                         ft_rows_held(departure->forgotten, client->id);
    double *values = ft_slot_values(round, "scores");
    for (int64_t i = 0; i < count; i++)
        values[i] = MAGNIFIED / (double)rows * unpacked[i];
    if (asked->side == FT_FORGOTTEN)
        ft_send_numbers(client, "curvature", 0, count, values);
    ft_send_numbers(client, "curvature", count, count, values);
}

// Each parameter's target information: half the square of the leaving rows' share of the curvature.
static const double *score_parameters(ft_departure *departure) {
    ft_round *round = departure->this_round;
    const int64_t asked = ft_poll(round, departure->forgotten, send_curvature,
                                  &(curvature_request){departure, FT_FORGOTTEN}) +
                          ft_poll(round, departure->retained, send_curvature,
                                  &(curvature_request){departure, FT_RETAINED});
    departure->vectors_sent += 2 * (double)asked;
    const double *target = ft_receive_numbers(round, "curvature"),
                 *whole = target + round->parameters;
    double *scores = ft_slot_values(round, "scores");
    for (size_t i = 0; i < round->parameters; i++) {
        const double share = target[i] > 0 ? target[i] / whole[i] : 0;
        scores[i] = share * share / 2;
    }
    return scores;
}

typedef struct {
    double score;
    int32_t index;
} entry;

static int highest_first(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return a->score == b->score ? a->index - b->index : a->score > b->score ? -1 : 1;
}

// Puts a tensor's indices in order of score, and returns how many of them are reset.
static int64_t rank_entries(const options *chosen, const double *scores, entry *entries,
                            int32_t *order, int64_t size) {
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

static void reset_entries(ft_departure *departure, bool at_random) {
    const options *chosen = departure->options;
    const ft_round *round = departure->this_round;
    const double *scores = score_parameters(departure);
    float *model = ft_slot_values(round, "unpacked"), *fresh = model + round->parameters,
          *mask = fresh + round->parameters;
    int32_t *order = ft_slot_values(round, "order");
    ft_model_unpack(round->model, departure->global, model);
    if (chosen->to == TO_INITIAL)
        ft_model_initialise(round->model, departure->seed, fresh);
    const ft_tensor *tensor = NULL;
    for (int t = 0; (tensor = ft_model_tensor(round->model, t)); t++) {
        if (tensor->is_buffer)
            continue;
        const int64_t size = (int64_t)tensor->count;
        const int64_t taken = rank_entries(chosen, scores + tensor->first,
                                           ft_slot_values(round, "ranking"), order, size);
        ft_stream stream = ft_stream_at(departure->seed, "random reset", 0, t);
        if (at_random)
            ft_shuffle(&stream, order, size);
        for (int64_t i = 0; i < taken; i++) {
            model[tensor->first + order[i]] = fresh[tensor->first + order[i]];
            mask[tensor->first + order[i]] = 1;
        }
    }
    ft_model_pack(round->model, model, departure->global);
    ft_model_pack(round->model, mask, departure->kept[0]);
}

static void prepare(ft_departure *departure, bool at_random) {
    if (departure->step == 1)
        reset_entries(departure, at_random);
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
    (void)round;
    const int64_t asked = ((const options *)chosen)->rounds;
    return asked > 0 ? asked : 1;
}

static void declare(void *chosen, ft_round *round) {
    (void)chosen;
    const int64_t n = (int64_t)round->parameters;
    const ft_owner scratch = FT_SCRATCH_SLOT;
    ft_declare_facts(round, FT_READS_RECORDS);
    ft_declare_slot(round, FT_SLOT(.name = "curvature", .owner = FT_MESSAGE_SLOT, .count = 2 * n,
                                   .reduce = FT_SUM));
    ft_declare_slot(round, FT_SLOT("scores", scratch, .count = n, .doubles = true));
    ft_declare_slot(round, FT_SLOT("ranking", scratch, .count = 2 * n, .doubles = true));
    ft_declare_slot(round, FT_SLOT("order", scratch, .count = n));
    ft_declare_slot(round, FT_SLOT("unpacked", scratch, .count = 3 * n));
}

static void estimate(void *chosen, ft_workload *work) {
    const int64_t draws = ((const options *)chosen)->draws;
    work->units[FT_CURVATURE_ROWS] += work->train_rows * (draws ? (double)draws : work->outputs);
    // Each client's curvature is added exactly, and the entries are sorted.
    work->units[FT_SCALAR_CALLS] +=
        (work->clients + ft_log(work->parameters) / ft_log(2)) * work->parameters;
    work->rank_bytes += sizeof(entry) * work->parameters; // qsort's copy
}

static const ft_stage stage = FT_STAGE(.declare = declare, .estimate = estimate);

const ft_unlearning ft_reset = {
    .component = {.name = "reset",
                  .summary = "reset the entries that say most of the data, and retrain only those",
                  .paper = "Balordi et al., arXiv 2508.19065",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .vectors = 1,
    .stage = &stage,
    .rounds = rounds,
    .prepare = prepare_by_score,
};

const ft_unlearning ft_random_reset = {
    .component = {.name = "random-reset",
                  .summary = "the control for reset: as many entries of each tensor, at random",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .vectors = 1,
    .stage = &stage,
    .rounds = rounds,
    .prepare = prepare_at_random,
};
