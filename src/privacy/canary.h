// The one-run audit. A canary is a record whose gradient is the clipping norm along one parameter.
// A fair coin gives its sign, or under sampling whether it is there at all. The auditor is a server
// that knows every other record.
#ifndef FT_PRIVACY_CANARY_H
#define FT_PRIVACY_CANARY_H

#include "privacy/terms.h"

extern const ft_component ft_canary_audit;

typedef struct ft_canaries ft_canaries;

// NULL when the run has no such audit.
ft_canaries *ft_canaries_create(ft_declaration *declaration, const ft_terms *terms);
int64_t ft_canary_count(const ft_canaries *canaries);

// Before and after the noise is added to a client's sum of gradients.
void ft_canaries_plant(ft_canaries *canaries, const ft_client *client,
                       const ft_gradient_request *request);
void ft_canaries_observe(ft_canaries *canaries, ft_client *client, const float *sum);

// Collective, at the end of a round.
void ft_canaries_collect(ft_canaries *canaries, ft_round *round);

void ft_canaries_describe(const ft_canaries *canaries, bool diverged, ft_table *summary);

#endif
