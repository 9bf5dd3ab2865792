// A private run's accounts, as columns of its results.
#ifndef FT_PRIVACY_DESCRIBE_H
#define FT_PRIVACY_DESCRIBE_H

#include "privacy/terms.h"

// The table of groups and rounds holds one round in so many, to bound its size.
int64_t ft_account_stride(int64_t groups, int64_t rounds);

// A run that diverged is promised nothing, since its last round is in no account: it gets the same
// columns, without values. Not collective.
void ft_describe_accounts(const ft_terms *terms, const ft_results *results);

#endif
