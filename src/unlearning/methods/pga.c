#include <math.h>
#include <string.h>

#include "unlearning/departure.h"

typedef struct {
    int64_t rounds, epochs;
    double lr, momentum, clip, tau, radius;
} options;

static const ft_option option_table[] = {
    FT_RECOVERY_OPTION(options, "[0, 100000]", "rounds of recovery"),
    FT_OPTION(options, epochs, FT_INTEGER, "5", "[0, 100000]", "the most passes of ascent"),
    FT_OPTION(options, lr, FT_REAL, "0.01", "(0, 1e30]", "rate of ascent"),
    FT_OPTION(options, momentum, FT_REAL, "0.9", "[0, 0.9999]", "its momentum"),
    FT_OPTION(options, clip, FT_REAL, "5", "(0, 1e30]", "the longest gradient"),
    FT_OPTION(options, tau, FT_REAL, "none", "[0, 1]",
              "stop below this accuracy on the data; if none, 1.2 times chance"),
    FT_OPTION(options, radius, FT_REAL, "1", "(0, 1e30]",
              "of the ball, in thirds of the mean distance to random models"),
    {0}};

enum { REFERENCE_STEP = 1, ASCENT_STEP, RANDOM_MODELS = 10 };

static int64_t rounds(const void *chosen, int64_t round) {
    return ASCENT_STEP + ft_recovery_rounds(chosen, round);
}

// The reference, (w - p_u w_u) / (1 - p_u), is the last round's mean without the leavers. Where no
// whole client leaves, it is w.
static void prepare(ft_departure *departure) {
    if (departure->step == ASCENT_STEP)
        departure->side = FT_FORGOTTEN;
    if (departure->step != REFERENCE_STEP)
        return;
    departure->length = 0;
    if (ft_unlearner_of(departure)->division.by_client)
        ft_vector_copy(departure->global, ft_visit_past(departure, departure->round),
                       departure->size);
    else
        departure->side = FT_NOBODY;
}

static double distance(const float *a, const float *b, float *difference, size_t size) {
    ft_vector_combine(difference, 1, a, -1, b, size);
    return sqrt(ft_vector_dot(difference, difference, size));
}

static double ball_radius(ft_client *client, const ft_run *run) {
    float *portable = client->scratch[0], *random = client->scratch[1];
    ft_stream seeds = ft_stream_at(run->request->seed, "random models", 0, 0);
    double total = 0;
    for (int i = 0; i < RANDOM_MODELS; i++) {
        ft_model_draw(run->model, ((uint64_t)1 << 62) + ft_random_bits(&seeds), portable);
        ft_model_import(run->model, FT_WHOLE, portable, random);
        total += distance(random, client->global, random, client->size);
    }
    return total / RANDOM_MODELS / 3;
}

// On evenly spaced rows, at most one batch of scoring, since it is asked after every step.
static double accuracy(ft_client *client) {
    ft_worker *worker = (ft_worker *)client;
    const int64_t count = FT_MIN(client->rows, FT_SCORED_AT_ONCE);
    int32_t rows[FT_SCORED_AT_ONCE] = {0};
    for (int64_t i = 0; i < count; i++)
        rows[i] = worker->member.rows[i * client->rows / count];
    ft_worker_score(worker, client->model, rows, count);
    int64_t correct = 0;
    for (int64_t i = 0; i < count; i++)
        correct += worker->predictions[i] == worker->run->dataset.samples.labels[rows[i]];
    return (double)correct / (double)count;
}

static void ascend(ft_client *client, const options *chosen, double radius) {
    const size_t size = client->size;
    float *gradient = client->scratch[0], *velocity = client->scratch[1],
          *away = client->scratch[2];
    memset(velocity, 0, size * sizeof *velocity);
    const int classes = ((ft_worker *)client)->run->plain.outputs;
    const double tau = isnan(chosen->tau) ? 12 / (10.0 * classes) : chosen->tau;
    ft_pass *pass = ft_pass_open(client, 0, chosen->epochs);
    while (accuracy(client) >= tau && ft_pass_next(pass)) {
        ft_pass_gradient(pass, client->model, gradient);
        const double gain = fmin(1, chosen->clip / sqrt(ft_vector_dot(gradient, gradient, size)));
        ft_vector_combine(velocity, (float)chosen->momentum, velocity, (float)gain, gradient, size);
        ft_vector_combine(client->model, 1, client->model, (float)chosen->lr, velocity, size);
        const double gone = distance(client->model, client->global, away, size);
        if (gone > radius)
            ft_vector_combine(client->model, 1, client->global, (float)(radius / gone), away, size);
    }
}

static void train(ft_client *client, const ft_departure *departure) {
    const options *chosen = departure->options;
    if (departure->step == REFERENCE_STEP)
        ft_repeat_update(client, departure);
    else if (departure->step == ASCENT_STEP)
        ascend(client, chosen,
               chosen->radius * ball_radius(client, ft_unlearner_of(departure)->run));
    else
        ft_train_as_usual(client);
}

// At most: nobody can know after how many steps the accuracy will fall below tau.
void ft_estimate_pga(const ft_setup *setup, double forgotten_rows, ft_workload *work) {
    const options *chosen = setup->recipe->sections[FT_UNLEARN].options;
    const int64_t held = (int64_t)ceil(fmin(forgotten_rows, work->train_rows / work->clients));
    const int64_t batch = ft_amount_of(ft_recipe_train(setup->recipe)->batch, held);
    const double rows = (double)chosen->epochs * forgotten_rows, steps = rows / fmax(batch, 1);
    work->units[FT_TRAINED_ROWS] += rows;
    work->units[FT_SCORED_ROWS] += steps * (double)FT_MIN(held, FT_SCORED_AT_ONCE);
    work->units[FT_STREAMED_FLOATS] += steps * 6 * work->parameters;
}

const ft_unlearning ft_pga = {
    .component = {.name = "pga",
                  .summary = "projected gradient ascent on the forgotten rows, then recovery",
                  .paper = "Halimi et al., 2022",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .rounds = rounds,
    .prepare = prepare,
    .train = train,
};
