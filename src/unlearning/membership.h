// Telling forgotten rows from test rows of the same classes. Collective unless a function says
// otherwise.
#ifndef FT_UNLEARNING_MEMBERSHIP_H
#define FT_UNLEARNING_MEMBERSHIP_H

#include "stats/roc.h"
#include "unlearning/departure.h"

// By the loss alone. Not collective.
ft_roc ft_loss_attack(ft_arena *arena, const ft_prediction *margins, int64_t pairs);

// What U-LiRA knows of one candidate: its margins over the shadows that never saw it, and that did.
typedef struct {
    double mean[2], variance[2];
} ft_shadow_fit;

// From the shadows as they were `unlearned`, or before. NULL when one of them diverged.
ft_status ft_fit_shadows(ft_arena *arena, const ft_unlearner *self, bool unlearned,
                         const ft_shadow_fit **fits, ft_error *error);

// By the likelihood ratio. Not collective.
ft_roc ft_lira_attack(ft_arena *arena, const ft_prediction *margins, const ft_shadow_fit *fits,
                      int64_t pairs);

#endif
