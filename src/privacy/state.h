// What the privacy suite holds during a private method's run.
#ifndef FT_PRIVACY_STATE_H
#define FT_PRIVACY_STATE_H

#include "privacy/canary.h"

typedef struct {
    ft_terms terms;
    ft_status status; // of drawing them up
    ft_error error;
    ft_canaries *canaries; // or NULL
    float *mask;           // 1 at each parameter, so that noise stays out of the padding
    int32_t *batch;
} ft_privacy_state;

void ft_estimate_privacy(const ft_setup *setup, ft_workload *work);

// The table of groups and rounds holds one round in so many, to bound its size.
int64_t ft_account_stride(int64_t groups, int64_t rounds);

// Adds the accounts to the results. A run that diverged is promised nothing, since its last round
// is in no account: it gets the same columns, without values. Not collective.
void ft_describe_accounts(const ft_terms *terms, bool diverged, const ft_results *results);

#endif
