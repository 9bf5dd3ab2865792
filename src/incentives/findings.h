// What `solve` prints of the game of mean estimation.
#ifndef FT_INCENTIVES_FINDINGS_H
#define FT_INCENTIVES_FINDINGS_H

#include "engine/game.h"
#include "incentives/estimation.h"

void ft_add_thresholds(ft_solution *solution, const ft_estimation *game, bool for_each_player);

// `simulated` is NULL, or the simulation's mean and then its standard error.
void ft_add_payoffs(ft_solution *solution, const ft_estimation *game, const ft_payoffs *simulated);

// Leaves the game's strategies changed.
void ft_add_best_responses(ft_solution *solution, ft_estimation *game);

#endif
