#include <math.h>
#include <string.h>

#include "stats/pseudo_inverse.h"
#include "unlearning/departure.h"

typedef struct {
    int64_t rounds, steps;
} options;

static const ft_option option_table[] = {
    FT_RECOVERY_OPTION(options, "[0, 100000]", "rounds of recovery"),
    FT_OPTION(options, steps, FT_INTEGER, "5", "[1, 100000]",
              "orthogonal steps, of two rounds each"),
    {0}};

enum { ORIGINAL, WISH, VECTORS }; // w_o, and the leavers' update g

// Directions that are weaker than this, against the strongest, are rounding in float32 products.
static const double WEAKEST = 1e-10;

static int64_t rounds(const void *chosen, int64_t round) {
    return 2 * ((const options *)chosen)->steps + ft_recovery_rounds(chosen, round);
}

static bool recovers(const ft_departure *departure) {
    return departure->step > 2 * ((const options *)departure->options)->steps;
}

// The leavers say where they would go; then the others do, from the same model.
static void prepare(ft_departure *departure) {
    if (departure->step == 1)
        ft_vector_copy(departure->kept[ORIGINAL], departure->global, departure->size);
    if (recovers(departure))
        return;
    departure->side = departure->step % 2 ? FT_FORGOTTEN : FT_RETAINED;
    ft_unlearner_of(departure)->run->keeps_messages = departure->side == FT_RETAINED;
}

static void train(ft_client *client, const ft_departure *departure) {
    ((ft_worker *)client)->forgets = departure->side == FT_FORGOTTEN;
    ft_train_as_usual(client);
}

// G G^T, then G g. Entries that are not finite have already made the run diverge.
static double *products(ft_arena *arena, const ft_run *run, const float *wish) {
    const ft_messages *messages = &run->messages;
    const int64_t n = run->member_count;
    ft_wide *sums = FT_NEW(arena, ft_wide, (n + 1) * n);
    for (int64_t i = 0; i <= n; i++)
        for (int64_t j = 0; j < FT_MIN(i + 1, n); j++)
            ft_messages_dot(messages, i < n ? messages->values + i * messages->width : wish,
                            messages->values + j * messages->width, &sums[i * n + j]);
    ft_comm_sum_wide(run->comm, sums, (n + 1) * n);
    double *values = FT_NEW(arena, double, (n + 1) * n);
    for (int64_t i = 0; i < (n + 1) * n; i++)
        values[i] = ft_wide_value(sums[i]);
    return values;
}

// g - G^T (G G^T)^+ G g, as long as g; or no step, when rounding is all that is left of g.
static void step_orthogonally(const ft_run *run, const float *wish, float *update) {
    const ft_messages *messages = &run->messages;
    ft_arena *arena = ft_arena_create();
    float *slice = FT_NEW(arena, float, messages->width);
    ft_messages_cut(messages, wish, slice);
    const int64_t n = run->member_count;
    double *gram = products(arena, run, slice), *weights = gram + n * n;
    ft_apply_pseudo_inverse(gram, n, WEAKEST, weights);
    for (int64_t i = 0; i < n; i++)
        ft_vector_combine(slice, 1, slice, (float)-weights[i],
                          messages->values + i * messages->width, messages->width);
    ft_messages_join(messages, slice, update);
    ft_arena_destroy(arena);
    const double left = ft_vector_dot(update, update, run->size);
    const double whole = ft_vector_dot(wish, wish, run->size);
    ft_vector_combine(update, left > WEAKEST * whole ? (float)sqrt(whole / left) : 0, update, 0,
                      update, run->size);
}

static void combine(ft_departure *departure, float *update) {
    const ft_run *run = ft_unlearner_of(departure)->run;
    const size_t size = departure->size;
    float *wish = departure->kept[WISH];
    if (departure->side == FT_FORGOTTEN) {
        ft_vector_copy(wish, update, size);
        memset(update, 0, size * sizeof *update);
    } else if (!recovers(departure) && run->member_count == 0) {
        ft_vector_copy(update, wish, size);
    } else if (!recovers(departure)) {
        step_orthogonally(run, wish, update);
    } else {
        // Removing a direction from each update removes it from their mean.
        float *away = wish;
        ft_vector_combine(away, 1, departure->global, -1, departure->kept[ORIGINAL], size);
        const double square = ft_vector_dot(away, away, size);
        if (square > 0)
            ft_vector_combine(update, 1, update,
                              (float)(-ft_vector_dot(update, away, size) / square), away, size);
    }
}

void ft_estimate_fedosd(const ft_setup *setup, ft_workload *work) {
    const options *chosen = setup->recipe->sections[FT_UNLEARN].options;
    const double steps = fmin((double)chosen->steps, work->rounds / 2), n = work->cohort;
    const double floats = (double)ft_model_span(setup->model, FT_WHOLE).size;
    // In each step's first round, only the leavers train.
    work->units[FT_TRAINED_ROWS] *= 1 - steps / fmax(work->rounds, 1) * (1 - 1 / n);
    work->units[FT_DOTTED_FLOATS] += steps * n * n / 2 * floats;
    work->units[FT_EIGEN_CUBES] += steps * n * n * n;
    work->rank_bytes += n * n * (sizeof(ft_wide) + 2 * sizeof(double));
    work->spread_bytes += 2 * n * floats * sizeof(float);
}

const ft_unlearning ft_fedosd = {
    .component = {.name = "fedosd",
                  .summary = "unlearn in steps orthogonal to the retained clients' updates",
                  .paper = "Pan et al., 2025",
                  .options = option_table,
                  .options_size = sizeof(options)},
    .vectors = VECTORS,
    .rounds = rounds,
    .prepare = prepare,
    .train = train,
    .combine = combine,
};
