// The finite game: its equilibrium by two routes, and how far other budgets are from one.
#include <gsl/gsl_multiroots.h>

#include "fedtrial/elementary.h"
#include "privacy/response.h"

enum { MULTIROOT_ITERATIONS = 200 };

static double others_part_of_mean(const ft_population *population, double mean, double own) {
    return FT_MAX(mean - own / (double)population->clients, 0);
}

static ft_equilibrium measure_residual(const ft_population *population, const double *budgets) {
    const double mean = ft_mean_budget(population, budgets);
    double ratio = 1;
    for (int64_t i = 0; i < population->count; i++) {
        const double best = ft_best_response(population, population->beta[i],
                                             others_part_of_mean(population, mean, budgets[i]));
        ratio = FT_MAX(ratio, FT_MAX(best, budgets[i]) / FT_MIN(best, budgets[i]));
    }
    return (ft_equilibrium){mean, ft_log(ratio)};
}

typedef struct {
    const ft_population *population;
    double *budgets;
} guess;

// Each budget solves beta b^2 = a + gamma (m - b / N). For a lone client gamma cancels, and is left
// out so that its rounding cannot hide a.
void ft_nash_budgets(const ft_population *population, double mean, double *budgets) {
    const double gamma = population->clients > 1 ? population->rules->gamma : 0;
    const double pull = population->rules->a + gamma * mean;
    const double own = gamma / (double)population->clients;
    for (int64_t i = 0; i < population->count; i++)
        budgets[i] = ft_clamp_budget(
            population,
            2 * pull /
                (own + sqrt(own * own + 4 * population->scale * population->beta[i] * pull)));
}

static double nash_excess(double log_mean, void *parameters) {
    const guess *at = parameters;
    ft_nash_budgets(at->population, ft_exp(log_mean), at->budgets);
    return ft_log(ft_mean_budget(at->population, at->budgets)) - log_mean;
}

ft_status ft_solve_nash(const ft_population *population, double *budgets, ft_equilibrium *found,
                        ft_error *error) {
    const double mean =
        ft_solve_for_mean(population, (gsl_function){nash_excess, &(guess){population, budgets}});
    *found = isnan(mean) ? (ft_equilibrium){NAN, NAN} : measure_residual(population, budgets);
    return ft_accept_equilibrium("the Nash equilibrium", *found, error);
}

static int log_distances(const gsl_vector *logs, void *parameters, gsl_vector *distances) {
    const guess *at = parameters;
    const ft_population *population = at->population;
    for (size_t i = 0; i < logs->size; i++)
        at->budgets[i] = ft_exp(gsl_vector_get(logs, i));
    const double mean = ft_mean_budget(population, at->budgets);
    for (size_t i = 0; i < logs->size; i++) {
        const double best = ft_best_response(population, population->beta[i],
                                             others_part_of_mean(population, mean, at->budgets[i]));
        gsl_vector_set(distances, i, gsl_vector_get(logs, i) - ft_log(best));
    }
    return GSL_SUCCESS;
}

// The equilibrium is unique, so clients with one entry of beta share one unknown.
ft_status ft_solve_nash_multiroot(const ft_population *population, double *budgets,
                                  ft_equilibrium *found, ft_error *error) {
    gsl_set_error_handler_off();
    const size_t count = (size_t)population->count;
    gsl_multiroot_function function = {log_distances, count, &(guess){population, budgets}};
    gsl_multiroot_fsolver *solver =
        gsl_multiroot_fsolver_alloc(gsl_multiroot_fsolver_hybrids, count);
    gsl_vector *start = gsl_vector_alloc(count);
    for (size_t i = 0; i < count; i++)
        gsl_vector_set(start, i, ft_log(ft_best_response(population, population->beta[i], 0)));
    int status = gsl_multiroot_fsolver_set(solver, &function, start);
    for (int i = 0; status == GSL_SUCCESS && i < MULTIROOT_ITERATIONS &&
                    gsl_multiroot_test_residual(solver->f, 1e-14) == GSL_CONTINUE;
         i++)
        status = gsl_multiroot_fsolver_iterate(solver);
    for (size_t i = 0; i < count; i++)
        budgets[i] = ft_exp(gsl_vector_get(solver->x, i));
    gsl_vector_free(start);
    gsl_multiroot_fsolver_free(solver);
    *found = measure_residual(population, budgets);
    return ft_accept_equilibrium("the Nash equilibrium by Powell's method", *found, error);
}

// The two parts of a client's cost that its own budget changes.
typedef struct {
    double leakage, noise;
} cost;

static cost cost_of(const ft_population *population, const double *budgets, double mean,
                    int64_t i) {
    return (cost){population->scale * population->beta[i] * budgets[i],
                  ft_noise_cost(population, others_part_of_mean(population, mean, budgets[i])) /
                      budgets[i]};
}

// Written as a difference, since gains fall as 1 / N^2 and would be lost in the cost's rounding.
static double change_of_cost(double log_factor, void *parameters) {
    const cost *now = parameters;
    return now->leakage * ft_expm1(log_factor) + now->noise * ft_expm1(-log_factor);
}

// The best response names the client with most to gain; the gain is then found without it.
double ft_exploitability(const ft_population *population, const double *budgets) {
    const double mean = ft_mean_budget(population, budgets);
    int64_t tempted = 0;
    double most = 0;
    for (int64_t i = 0; i < population->count; i++) {
        const cost now = cost_of(population, budgets, mean, i);
        const double factor = ft_best_response(population, population->beta[i],
                                               others_part_of_mean(population, mean, budgets[i])) /
                              budgets[i];
        const double gain = (1 - factor) * (now.leakage - now.noise / factor);
        if (gain > most)
            most = gain, tempted = i;
    }
    cost now = cost_of(population, budgets, mean, tempted);
    const double best = ft_minimise((gsl_function){change_of_cost, &now},
                                    ft_log(population->rules->min_budget / budgets[tempted]),
                                    ft_log(population->rules->max_budget / budgets[tempted]));
    return fmax(0, 0 - change_of_cost(best, &now));
}
