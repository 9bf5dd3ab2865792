// The terms of a private run: its mechanism and each client's budget. They follow from the setup
// alone, and never from a record.
#ifndef FT_PRIVACY_TERMS_H
#define FT_PRIVACY_TERMS_H

#include "engine/recipe.h"
#include "privacy/equilibrium.h"

// Who sees every message, every global model, or the last one alone.
typedef enum { FT_SEES_MESSAGES, FT_SEES_MODELS, FT_SEES_FINAL, FT_OBSERVERS } ft_observer;

// A number that was not given is NaN.
typedef struct {
    double budget, epsilon, delta, clip, radius;
    int observer;
    enum { FT_GRADIENT_NOISE, FT_INPUT_NOISE } noise;
    int64_t retire_after;
    ft_integers retire;
} ft_privacy_options;

typedef struct {
    double lambda;
} ft_entropic_options;

// Clients whom the accountant cannot tell apart, but for the cohorts that they are drawn into.
typedef struct {
    int64_t preference; // indexes the crowd's
    int64_t rows;
    int64_t last_round; // in which their records may be used; 0 when they are excluded
    int64_t clients;
} ft_peers;

// The budgets follow from two numbers: what multiplies the preferences, and the mean budget.
enum { FT_SOLVED_SCALE, FT_SOLVED_MEAN, FT_SOLVED_NUMBERS };

typedef struct {
    ft_setup setup;
    const ft_privacy_options *options;
    enum { FT_FULL_BATCHES, FT_SAMPLED_BATCHES, FT_NOISY_RECORDS } mechanism;
    double lambda;

    bool estimates_mean; // a record is a row's targets
    bool clips_records;  // in place of their gradients
    double clip;
    double lowest_curvature, highest_curvature;

    // Why an observer is given the bound of one who sees more, or NULL.
    const char *no_pooling, *no_certificate;

    ft_crowd crowd;
    double solved[FT_SOLVED_NUMBERS];
    double *budgets; // for each of the crowd's preferences

    int64_t group_count;
    ft_peers *groups;
    int32_t *group_of; // by client
    int32_t *by_group; // the clients, one group after another
} ft_terms;

bool ft_is_private(const ft_recipe *recipe);

// Refuses what the accountant does not cover.
ft_status ft_check_coverage(ft_arena *scratch, const ft_setup *setup, ft_error *error);

ft_status ft_terms_draw_up(ft_arena *arena, const ft_setup *setup, ft_terms *terms,
                           ft_error *error);

// All but the budgets, which may take a search.
ft_status ft_terms_outline(ft_arena *arena, const ft_setup *setup, ft_terms *terms,
                           ft_error *error);

// The steps of ft_terms_draw_up that have files of their own.
void ft_choose_clipping(ft_arena *arena, ft_terms *terms);
ft_status ft_choose_budgets(ft_terms *terms, ft_error *error);

// Sets the crowd's scale and the budgets from `solved`.
void ft_set_budgets(ft_terms *terms);

static inline const ft_peers *ft_peers_of(const ft_terms *terms, int64_t client) {
    return &terms->groups[terms->group_of[client]];
}

static inline double ft_budget_of(const ft_terms *terms, int64_t client) {
    return terms->budgets[ft_peers_of(terms, client)->preference];
}

// The chance that a record is in a step's batch.
double ft_sampling_rate(const ft_terms *terms, int64_t rows);

// The noise's deviation over the bound on a norm: of a gradient, or of a record.
double ft_noise_multiplier(const ft_terms *terms, double budget);

// The Lipschitz constant of a round without its noise; NaN when there is no certificate.
double ft_contraction(const ft_terms *terms);

// Why the final model has no bound of its own, or NULL when it has.
const char *ft_why_not_activated(ft_arena *arena, const ft_terms *terms);

#endif
