#include <math.h>

#include "methods.h"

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

// Round 1's updates start from the initial model, so they can be reused if only whole clients
// leave.
static bool reuses_stored_update(const ft_departure *departure) {
    return departure->step == 1 && departure->whole_clients;
}

static void prepare(ft_departure *departure) {
    const options *chosen = departure->options;
    const float *before = ft_visit_past(departure, 1 + (departure->step - 1) * chosen->every);
    if (departure->step == 1) {
        ft_vector_copy(departure->global, before, departure->size);
        ft_restart_method(departure);
    }
    departure->length = reuses_stored_update(departure) ? 0
                        : departure->step == 1          ? 1
                                                        : chosen->share;
}

// |U| V / |V| in each tensor, with U the stored update and V a short one from the rebuilt model.
static void calibrate(ft_client *client, const ft_departure *departure) {
    float *stored = client->scratch[0], *fresh = client->scratch[1];
    ft_recall_update(client, departure, stored);
    ft_vector_combine(fresh, 1, client->model, -1, client->global, client->size);
    const ft_tensor *tensor = NULL;
    for (int i = 0; (tensor = ft_model_tensor(client->this_round->model, i)); i++) {
        const float *u = stored + tensor->offset, *v = fresh + tensor->offset;
        const double square = ft_vector_dot(v, v, tensor->size);
        const double gain = square > 0 ? sqrt(ft_vector_dot(u, u, tensor->size) / square) : 0;
        ft_vector_combine(client->model + tensor->offset, 1, client->global + tensor->offset,
                          (float)gain, v, tensor->size);
    }
}

static void receive(ft_client *client, const ft_departure *departure) {
    if (reuses_stored_update(departure))
        ft_repeat_message(client, departure);
    else if (departure->step > 1)
        calibrate(client, departure);
}

// Each step takes only a share of a usual round.
static void estimate(void *chosen, ft_workload *work) {
    const double steps = work->inserted_rounds;
    work->units[FT_TRAINED_ROWS] *=
        1 - steps / fmax(work->rounds, 1) * (1 - ((const options *)chosen)->share);
    work->units[FT_STREAMED_FLOATS] += steps * work->cohort * 8 * work->parameters;
    work->units[FT_PAST_ROUNDS] += steps;
}

static const ft_stage stage = FT_STAGE(.estimate = estimate);

const ft_unlearning ft_federaser = {
    .component = {.name = "federaser",
                  .summary = "rebuild the model from stored updates, each given a new direction",
                  .paper = "Liu et al., 2021",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .rounds = rounds,
    .prepare = prepare,
    .receive = receive,
    .stage = &stage,
};
