// The two references, and the methods that mostly go on training without the data.
#include "methods.h"

typedef struct {
    int64_t rounds;
    double rate;
} options;

#define ROUNDS FT_OPTION(options, rounds, FT_INTEGER, "2", "[1, 100000]", "rounds without the data")

static const ft_option rounds_only[] = {ROUNDS, {0}};
static const ft_option with_rate[] = {
    ROUNDS,
    FT_OPTION(options, rate, FT_REAL, "0.1", "(0, 1e30]", "multiplies the study's rate"),
    {0}};

static int64_t rounds(const void *chosen, int64_t round) {
    (void)round;
    return ((const options *)chosen)->rounds;
}

static void set_rate(ft_departure *departure) {
    departure->rate = ((const options *)departure->options)->rate;
}

static void negate(ft_departure *departure) {
    const ft_tensor *first = ft_model_tensor(departure->this_round->model, 0);
    float *weights = departure->global + first->offset;
    if (departure->step == 1)
        ft_vector_combine(weights, 0, weights, -1, weights, first->size);
}

const ft_unlearning ft_retrain = {
    .component = {.name = "retrain", .summary = "the reference: train again without the data"},
    .retrains = true};

const ft_unlearning ft_no_unlearning = {
    .component = {.name = "none", .summary = "ignore the request, which gives the original model"}};

const ft_unlearning ft_continue = {
    .component = {.name = "continue",
                  .summary = "go on training without the data",
                  .options = rounds_only,
                  .options_size = sizeof(options)},
    .rounds = rounds,
};

const ft_unlearning ft_finetune = {
    .component = {.name = "finetune",
                  .summary = "the same at a lower rate",
                  .options = with_rate,
                  .options_size = sizeof(options)},
    .rounds = rounds,
    .prepare = set_rate,
};

const ft_unlearning ft_negate = {
    .component = {.name = "negate",
                  .summary = "negate the first layer's weights, then recover",
                  .paper = "NoT, arXiv 2503.05657",
                  .options = rounds_only,
                  .options_size = sizeof(options)},
    .rounds = rounds,
    .prepare = negate,
};
