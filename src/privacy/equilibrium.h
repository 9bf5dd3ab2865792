// The privacy game. Client i picks its budget b to minimise beta_i b + (a + gamma m) / b, where m
// is the mean budget: its leakage, its own noise, and its small weight among the others.
#ifndef FT_PRIVACY_EQUILIBRIUM_H
#define FT_PRIVACY_EQUILIBRIUM_H

#include "base/arena.h"
#include "base/error.h"
#include "fedtrial/component.h"

enum { FT_MAX_DISTINCT_CLIENTS = 10000000, FT_MAX_MULTIROOT_PREFERENCES = 200 };

typedef struct {
    double a, gamma;
    ft_reals beta;
    int64_t clients;
    enum { FT_LISTED, FT_LOG_UNIFORM } law;
    double min_budget, max_budget;
    enum { FT_DEAL_IN_ORDER, FT_DEAL_BY_SEED } deal;
} ft_privacy_rules;

// Client i has the preference scale * beta[i % count]. Arrays of budgets are as long as `beta`.
typedef struct {
    const ft_privacy_rules *rules;
    int64_t clients, count;
    const double *beta;
    double scale;
} ft_population;

// A continuous law gives client i its quantile (i + 1/2) / clients. Refuses rules that do not fit.
// With 0 clients, the rules choose how many.
ft_status ft_population_create(ft_arena *arena, const ft_privacy_rules *rules, int64_t clients,
                               ft_population *population, ft_error *error);

double ft_mean_budget(const ft_population *population, const double *budgets);

// `residual` is the largest error, in logarithms, of a budget against its best response, or of the
// mean field against the mean of the responses to it. A solver fails unless that is tiny.
typedef struct {
    double mean, residual;
} ft_equilibrium;

typedef ft_status ft_solver(const ft_population *population, double *budgets, ft_equilibrium *found,
                            ft_error *error);

ft_solver ft_solve_nash;           // Brent's method on the mean, in linear time
ft_solver ft_solve_nash_multiroot; // Powell's method on all budgets, in cubic time
ft_solver ft_solve_mean_field;

// Every client's budget in the equilibrium whose mean is given.
void ft_nash_budgets(const ft_population *population, double mean, double *budgets);
void ft_mean_field_budgets(const ft_population *population, double mean, double *budgets);

// The limit of clients * (the Nash mean - the mean field).
double ft_scaled_gap_limit(const ft_population *population, double mean_field);

// The most that one client can gain by changing its budget while the others keep theirs.
double ft_exploitability(const ft_population *population, const double *budgets);

#endif
