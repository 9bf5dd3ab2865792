// A private run's accounts, as columns of its results.
#ifndef FT_PRIVACY_DESCRIBE_H
#define FT_PRIVACY_DESCRIBE_H

#include "privacy/terms.h"

// Returns n: the table of groups and rounds holds every n-th round, to bound its size.
int64_t ft_account_stride(int64_t groups, int64_t rounds);

// Not collective. A run that diverged gets the same columns without values: its last round was not
// accounted for, so no epsilon can be claimed.
void ft_describe_accounts(const ft_terms *terms, const ft_results *results);

#endif
