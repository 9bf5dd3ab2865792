// From a mechanism to epsilon. Mu is that of Gaussian differential privacy: neighbours are no
// easier to tell apart than N(0, 1) from N(mu, 1).
#ifndef FT_PRIVACY_ACCOUNTANT_H
#define FT_PRIVACY_ACCOUNTANT_H

#include <stdint.h>

// Exact (Balle and Wang 2018).
double ft_gaussian_epsilon(double mu, double delta);

// The factor that turns one round's mu into that of an observer who sees only the model after
// `rounds` rounds. The record is used in the first `used`, and a round without its noise is
// Lipschitz with the constant `contraction`, which is below 1.
double ft_final_model_factor(double contraction, int64_t used, int64_t rounds);

enum { FT_HIGHEST_ORDER = 256 };

// The Gaussian mechanism on a Poisson sample, for neighbours that add or remove a record (Mironov
// et al. 2019). Start one as {.rate = q, .multiplier = z}; it keeps the orders that it has needed.
typedef struct {
    double rate, multiplier;
    int best_order; // in the last ft_sampled_epsilon
    double divergences[FT_HIGHEST_ORDER + 1];
} ft_sampled_gaussian;

// The epsilon that one Renyi order gives, and the least of those.
double ft_sampled_bound(ft_sampled_gaussian *mechanism, int order, double steps, double delta);
double ft_sampled_epsilon(ft_sampled_gaussian *mechanism, double steps, double delta);

// The epsilon that so many right guesses prove with 95% confidence (Steinke et al. 2023).
double ft_audit_epsilon(int64_t canaries, int64_t guesses, int64_t right, double delta);

#endif
