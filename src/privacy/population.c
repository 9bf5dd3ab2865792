#include "fedtrial/elementary.h"
#include "privacy/response.h"

static const double LARGEST_RESIDUAL = 1e-9;
enum { CONTINUOUS_CLIENTS = 1000 };

double ft_quantile(const ft_privacy_rules *rules, double share) {
    const double *ends = rules->beta.values;
    return ends[0] * ft_exp(share * ft_log(ends[1] / ends[0]));
}

ft_status ft_population_create(ft_arena *arena, const ft_privacy_rules *rules, int64_t clients,
                               ft_population *population, ft_error *error) {
    static const double usual[] = {1, 4, 16, 64};
    const ft_reals beta = rules->beta.count ? rules->beta : (ft_reals){FT_COUNT(usual), usual};
    if (clients == 0)
        clients = rules->law == FT_LISTED ? beta.count : CONTINUOUS_CLIENTS;
    *population =
        (ft_population){rules, clients, FT_MIN(beta.count, clients), beta.values, .scale = 1};
    if (rules->min_budget > rules->max_budget)
        return FT_REFUSE(error, "min_budget", "min_budget, %g, is above max_budget, %g",
                         rules->min_budget, rules->max_budget);
    if (rules->law == FT_LISTED)
        return FT_OK;
    if (beta.count != 2 || beta.values[0] >= beta.values[1])
        return FT_REFUSE(error, "beta", "a log-uniform law takes beta: [lowest, highest]");
    if (clients > FT_MAX_DISTINCT_CLIENTS)
        return FT_REFUSE(error, "clients", "a log-uniform law takes at most %d clients",
                         FT_MAX_DISTINCT_CLIENTS);
    double *quantiles = FT_NEW(arena, double, clients);
    for (int64_t i = 0; i < clients; i++)
        quantiles[i] = ft_quantile(rules, ((double)i + 0.5) / (double)clients);
    population->count = clients;
    population->beta = quantiles;
    return FT_OK;
}

double ft_mean_budget(const ft_population *population, const double *budgets) {
    const int64_t repeats = population->clients / population->count,
                  more = population->clients % population->count;
    double total = 0, excess = 0; // Kahan's summation
    for (int64_t i = 0; i < population->count; i++) {
        const double term = (double)(repeats + (i < more)) * budgets[i] - excess, before = total;
        total += term;
        excess = (total - before) - term;
    }
    return total / (double)population->clients;
}

double ft_solve_for_mean(const ft_population *population, gsl_function excess) {
    const double low = ft_log(population->rules->min_budget / 2),
                 high = ft_log(2 * population->rules->max_budget);
    const double root = ft_find_root(excess, low, high, 1e-15);
    return isnan(root) || isnan(GSL_FN_EVAL(&excess, root)) ? NAN : ft_exp(root);
}

ft_status ft_accept_equilibrium(const char *what, ft_equilibrium found, ft_error *error) {
    if (isfinite(found.mean) && found.residual <= LARGEST_RESIDUAL)
        return FT_OK;
    return FT_FAIL(error, FT_FAILED, "%s did not converge: its residual is %g, above %g", what,
                   found.residual, LARGEST_RESIDUAL);
}
