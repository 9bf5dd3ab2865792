// Clients that corrupt their messages.
#ifndef FT_ROBUSTNESS_ATTACK_H
#define FT_ROBUSTNESS_ATTACK_H

#include "engine/suite.h"

#define FT_HONESTY_PAPER "Dorner et al., NeurIPS 2023"

// The last three say what an attacker wants and knows. Only the incentives suite reads them.
typedef struct {
    double strength;
    ft_amount attackers;
    ft_integers client;
    double lambda;
    bool private_copy, ignore_reply;
} ft_attack_options;

// The context of the suite "attack".
typedef struct {
    const ft_attack_options *options;
    const bool *attacks; // by client
    int64_t count;       // of those who do
    const float *added;  // to the message of the client at work; NULL when that is honest
} ft_attackers;

// Sets `vector` to isotropic noise on a group of tensors, with an expected squared norm of norm^2.
void ft_draw_noise(const ft_round *round, const char *group, double norm, ft_stream stream,
                   float *vector);

#endif
