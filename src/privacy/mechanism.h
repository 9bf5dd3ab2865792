// The stage that makes a method's training private.
#ifndef FT_PRIVACY_MECHANISM_H
#define FT_PRIVACY_MECHANISM_H

#include "privacy/canary.h"

// The context of the suite.
typedef struct {
    ft_round *round;
    ft_terms terms;        // all zero when the method is not private
    ft_canaries *canaries; // or NULL
} ft_mechanism;

void ft_add_mechanism(ft_mechanism *self);

#endif
