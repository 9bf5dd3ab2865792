#include <math.h>

#include "unlearning/departure.h"

typedef struct {
    int64_t every;
    double share;
} options;

static const ft_option option_table[] = {
    FT_OPTION(options, every, FT_INTEGER, "2", "[1, inf)", "rounds between the updates it uses"),
    FT_OPTION(options, share, FT_REAL, "0.5", "(0, 1]", "of their usual steps, that clients take"),
    {0}};

static int64_t rounds(const void *chosen, int64_t round) {
    return (round - 1) / ((const options *)chosen)->every + 1;
}

// Round 1's updates owe nothing to other clients, but do to a client's own forgotten rows.
static bool repeats(const ft_departure *departure) {
    return departure->step == 1 && ft_unlearner_of(departure)->division.by_client;
}

static void prepare(ft_departure *departure) {
    const options *chosen = departure->options;
    const float *before = ft_visit_past(departure, 1 + (departure->step - 1) * chosen->every);
    if (departure->step == 1)
        ft_vector_copy(departure->global, before, departure->size);
    departure->length = repeats(departure) ? 0 : departure->step == 1 ? 1 : chosen->share;
}

// |U| V / |V| in each tensor, with U the stored update and V a short one from the rebuilt model.
static void calibrate(ft_client *client, const ft_model *model) {
    float *stored = client->scratch[0], *fresh = client->scratch[1];
    ft_vector_combine(fresh, 1, client->model, -1, client->global, client->size);
    int count = 0;
    const ft_tensor *tensors = ft_model_tensors(model, &count);
    for (int tensor = 0; tensor < count; tensor++) {
        const ft_span span = tensors[tensor].flat;
        const float *u = stored + span.offset, *v = fresh + span.offset;
        const double square = ft_vector_dot(v, v, span.size);
        const double gain = square > 0 ? sqrt(ft_vector_dot(u, u, span.size) / square) : 0;
        ft_vector_combine(client->model + span.offset, 1, client->global + span.offset, (float)gain,
                          v, span.size);
    }
}

static void train(ft_client *client, const ft_departure *departure) {
    if (repeats(departure)) {
        ft_repeat_update(client, departure);
    } else if (departure->step == 1) {
        ft_train_as_usual(client);
    } else {
        ft_recall_update(client, departure, client->scratch[0]);
        ft_train_as_usual(client);
        calibrate(client, ft_unlearner_of(departure)->run->model);
    }
}

// Each step lists the original's segments, and reads the index of the one that it needs. Both grow
// with the original's rounds, as the number of steps does.
void ft_estimate_federaser(const ft_setup *setup, ft_workload *work) {
    const options *chosen = setup->recipe->sections[FT_UNLEARN].options;
    ft_setup original = *setup;
    while (original.recipe->parent.recipe)
        original.recipe = original.recipe->parent.recipe;
    const double segments = ft_estimate_run(&original).segments;
    const double steps = fmin((double)setup->recipe->inserted_rounds, work->rounds);
    const bool stored = ft_recipe_checkpoint(original.recipe)->keep == FT_KEEP_ALL;
    double *units = work->units;
    // A step takes a share of a usual round, and a whole one more if its updates were not stored.
    units[FT_TRAINED_ROWS] *= 1 + steps / fmax(work->rounds, 1) * (chosen->share - stored);
    units[FT_STREAMED_FLOATS] += steps * work->cohort * 8 * work->parameters;
    units[FT_ARRAY_ACCESSES] += steps * stored * work->cohort;
    units[FT_OPENED_FILES] += steps * 2;
    units[FT_LISTED_FILES] += steps * 2 * segments;
    units[FT_INDEX_ENTRIES] += steps * (double)ft_recipe_rounds(original.recipe) / segments *
                               (1 + 2 * stored * work->cohort);
}

const ft_unlearning ft_federaser = {
    .component = {.name = "federaser",
                  .summary = "rebuild the model from stored updates, each given a new direction",
                  .paper = "Liu et al., 2021",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .rounds = rounds,
    .prepare = prepare,
    .train = train,
};
