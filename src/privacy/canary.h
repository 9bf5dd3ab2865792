// The one-run audit. A canary is a record whose gradient is the clipping norm along one parameter.
// A fair coin gives its sign, or under sampling whether it is there at all. The auditor is a server
// that knows every other record.
#ifndef FT_PRIVACY_CANARY_H
#define FT_PRIVACY_CANARY_H

#include "engine/worker.h"
#include "privacy/terms.h"

typedef struct ft_canaries ft_canaries;

int64_t ft_canary_count(const ft_setup *setup); // 0 when the run has no audit

// NULL when the run has no audit. The evidence is kept in the role's ledger.
ft_canaries *ft_canaries_create(ft_run *run, ft_role *role, const ft_terms *terms);

// Before and after the noise is added to a client's sum of gradients.
void ft_canaries_plant(ft_canaries *canaries, const ft_client *client, ft_stream *sampling,
                       float *sum);
void ft_canaries_watch(ft_canaries *canaries, const ft_client *client, const float *sum);

// Collective, at the end of a round.
void ft_canaries_collect(ft_canaries *canaries, const ft_comm *comm);

void ft_canaries_describe(const ft_canaries *canaries, bool diverged, ft_table *summary);

#endif
