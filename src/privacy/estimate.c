#include "privacy/estimate.h"

#include <math.h>

#include "engine/estimate.h"
#include "privacy/describe.h"

static const double ACCOUNT_BYTES = 150; // for each client

// Calls of exp and log: for the epsilon of a Gaussian mechanism; for that of sampled batches, once
// a group's Renyi divergences are known; and for one of those divergences.
static const double GAUSSIAN_CALLS = 180, SAMPLED_CALLS = 40, DIVERGENCE_CALLS = 100;

// The divergences that one epsilon needs, and the budgets that are tried to meet a given epsilon.
// That search runs twice: when the study is checked, and when the run starts.
static const double ORDERS_TRIED = 14, BUDGETS_TRIED = 2 * 20;

static void count_noise(const ft_terms *terms, double canaries, ft_workload *work) {
    const ft_dataset *dataset = terms->setup.dataset;
    const ft_shape shape = dataset->samples.shape;
    const double visits = work->rounds * work->cohort;
    const double steps =
        visits *
        (double)ft_recipe_steps(terms->setup.recipe, (int64_t)(work->train_rows / work->clients));
    const double rows = visits * work->pass_rows;
    work->units[FT_CLIPPED_ROWS] += rows;
    work->units[FT_NOISED_FLOATS] +=
        terms->mechanism == FT_NOISY_RECORDS
            ? rows * shape.height * shape.width * shape.channels
            : steps * (double)ft_model_span(terms->setup.model, FT_WHOLE).size;
    if (!isnan(terms->options->radius))
        work->rank_bytes += (double)(dataset->train_rows + dataset->test_rows) * sizeof(float) *
                            (1 + (dataset->samples.labels ? 0 : dataset->samples.outputs));
    // A client's canaries are drawn and watched in each step, and all are collected in each round.
    work->units[FT_SCALAR_CALLS] += canaries * (3 * steps / work->clients + work->rounds);
}

static void count_accounts(const ft_terms *terms, ft_workload *work) {
    const int64_t rounds = ft_recipe_train(terms->setup.recipe)->rounds;
    const int64_t stride = ft_account_stride(terms->group_count, rounds);
    const double groups = (double)terms->group_count;
    const double rows = groups * ceil((double)rounds / (double)stride);
    const double searches = isnan(terms->options->epsilon) ? 0 : BUDGETS_TRIED;
    const bool draws = work->cohort < work->clients;
    const double epsilons = rows + (draws ? work->clients : groups);
    work->units[FT_SCALAR_CALLS] +=
        terms->mechanism == FT_SAMPLED_BATCHES
            ? epsilons * SAMPLED_CALLS + groups * (2 * ORDERS_TRIED + searches) * DIVERGENCE_CALLS
            : epsilons * (terms->no_pooling ? 1 : FT_OBSERVERS) * GAUSSIAN_CALLS;
    if (draws)
        work->units[FT_DRAWN_CLIENTS] += (searches + 1) * (double)rounds * work->cohort;
    work->table_cells += (5 + FT_OBSERVERS) * rows + (6 + FT_OBSERVERS) * work->clients +
                         FT_OBSERVERS * (double)rounds;
    work->rank_bytes += work->clients * ACCOUNT_BYTES;
}

void ft_estimate_privacy(const ft_terms *terms, int64_t canaries, ft_workload *work) {
    count_noise(terms, (double)canaries, work);
    count_accounts(terms, work);
}
