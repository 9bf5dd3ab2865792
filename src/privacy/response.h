// What the solvers of the privacy game share.
#ifndef FT_PRIVACY_RESPONSE_H
#define FT_PRIVACY_RESPONSE_H

#include "privacy/equilibrium.h"
#include "stats/roots.h"

static inline double ft_clamp_budget(const ft_population *population, double budget) {
    return FT_MIN(FT_MAX(budget, population->rules->min_budget), population->rules->max_budget);
}

// What multiplies 1 / b in a client's cost, when the others add `field` to the mean.
static inline double ft_noise_cost(const ft_population *population, double field) {
    return population->rules->a + population->rules->gamma * field;
}

static inline double ft_best_response(const ft_population *population, double beta, double field) {
    return ft_clamp_budget(population,
                           sqrt(ft_noise_cost(population, field) / (population->scale * beta)));
}

// The preference below which lies this share of a continuous law.
double ft_quantile(const ft_privacy_rules *rules, double share);

// Finds the root of `excess`, a function of the mean budget's logarithm, and returns that mean, or
// NaN. The last call of `excess` is at the root.
double ft_solve_for_mean(const ft_population *population, gsl_function excess);

// Fails unless the residual is tiny.
ft_status ft_accept_equilibrium(const char *what, ft_equilibrium found, ft_error *error);

#endif
