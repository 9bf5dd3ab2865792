// The privacy that clients have spent after a round. Cohorts are public and follow from the seed,
// so the accounts need no checkpoint, and can be computed before the run.
#ifndef FT_PRIVACY_SPENDING_H
#define FT_PRIVACY_SPENDING_H

#include "engine/cohort.h"
#include "privacy/accountant.h"
#include "privacy/terms.h"

typedef struct {
    int64_t rounds; // in which the records were used
    double pooled;  // the sum of mu^2 over them, under the whole cohort's noise
} ft_exposure;

typedef struct {
    const ft_terms *terms;
    double contraction;
    int64_t round, inserted; // rounds of training so far, and of unlearning
    ft_exposure *of_group;   // the largest among its clients
    ft_exposure *of_client;  // NULL when all train in every round, and so have their group's
    ft_cohort *cohort;
} ft_spending;

ft_spending ft_spending_start(ft_arena *arena, const ft_terms *terms);
void ft_spend_until(ft_spending *spending, int64_t number); // a round, unlearning's included

// Turns one group's exposures into epsilons.
typedef struct {
    const ft_spending *spending;
    const ft_client_group *group;
    ft_sampled_gaussian sampled;
} ft_privacy_account;

void ft_account_open(ft_privacy_account *account, const ft_spending *spending, int64_t group);
void ft_account_epsilons(ft_privacy_account *account, ft_exposure exposure, int64_t round,
                         double epsilons[FT_OBSERVERS]);

// Of any client, so far.
double ft_largest_epsilon(const ft_spending *spending, ft_observer observer);

#endif
