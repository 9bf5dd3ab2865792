// What the incentives suite adds to a study.
#ifndef FT_INCENTIVES_INCENTIVES_H
#define FT_INCENTIVES_INCENTIVES_H

#include "engine/game.h"
#include "engine/suite.h"

extern const ft_suite ft_incentives_suite;
extern const ft_kind ft_mechanism_kind;
extern const ft_game ft_honesty_game, ft_honesty_sgd_game;

#endif
