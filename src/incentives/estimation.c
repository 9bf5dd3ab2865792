#include "incentives/estimation.h"

#include <gsl/gsl_math.h>

double ft_error_alone(const ft_estimation *game) {
    return game->sampling + game->heterogeneity;
}

void ft_update_attack_totals(ft_estimation *game) {
    game->noise_total = game->bias_total = 0;
    for (const ft_strategy *each = game->strategies; each < game->strategies + game->players;
         each++) {
        game->noise_total += each->noise * each->noise;
        game->bias_total += each->bias;
    }
}

// G = E |x_i - mean x|^2
static double honest_spread(const ft_estimation *game) {
    const double n = (double)game->players;
    return ft_error_alone(game) * (n - 1) / n;
}

// D_i = E |m_i - mean m|^2
static double deviation_of(const ft_estimation *game, int64_t player) {
    const ft_strategy *own = &game->strategies[player];
    const double n = (double)game->players, noise = own->noise * own->noise;
    return honest_spread(game) +
           (gsl_pow_2(n - 1) * noise + (game->noise_total - noise)) / (n * n) +
           gsl_pow_2(own->bias - game->bias_total / n);
}

// s/N + beta^2 G + (1 - beta)^2 V, where V is what others' attacks and the server put in the reply.
double ft_error_of(const ft_estimation *game, int64_t player) {
    const ft_strategy *own = &game->strategies[player];
    const double n = (double)game->players;
    double corruption =
        (game->noise_total - own->noise * own->noise + gsl_pow_2(game->bias_total - own->bias)) /
        (n * n);
    if (game->mechanism == FT_NOISY_REPLY)
        corruption += game->penalty * deviation_of(game, player);
    return ft_error_alone(game) / n + gsl_pow_2(own->defence) * honest_spread(game) +
           gsl_pow_2(1 - own->defence) * corruption;
}

ft_payoffs ft_payoffs_from_errors(const ft_estimation *game, int64_t player, double error,
                                  double rival_errors, double deviation, double rival_deviations) {
    const double rivals = (double)(game->players - 1), rival_error = rival_errors / rivals;
    const double refund = game->redistribute ? rival_deviations / rivals : 0;
    const double payment =
        game->mechanism == FT_PAYMENTS ? game->penalty * (deviation - refund) : 0;
    return (ft_payoffs){{[FT_OWN_ERROR] = error,
                         [FT_RIVAL_ERROR] = rival_error,
                         [FT_PAYMENT] = payment,
                         [FT_REWARD] = rival_error - game->lambda[player] * error - payment}};
}

ft_payoffs ft_payoffs_of(const ft_estimation *game, int64_t player) {
    double errors = 0, deviations = 0;
    for (int64_t rival = 0; rival < game->players; rival++) {
        errors += rival == player ? 0 : ft_error_of(game, rival);
        deviations += rival == player ? 0 : deviation_of(game, rival);
    }
    return ft_payoffs_from_errors(game, player, ft_error_of(game, player), errors,
                                  deviation_of(game, player), deviations);
}

void ft_make_honest(ft_estimation *game) {
    const double defence = game->mechanism == FT_NOISY_REPLY ? ft_honest_defence(game->penalty) : 0;
    for (int64_t player = 0; player < game->players; player++)
        game->strategies[player] = (ft_strategy){.defence = defence};
    ft_update_attack_totals(game);
}

ft_estimation ft_honest_game(ft_arena *arena, const ft_estimation *game) {
    ft_estimation honest = *game;
    honest.strategies = FT_NEW(arena, ft_strategy, game->players);
    ft_make_honest(&honest);
    return honest;
}
