// The game in which each client chooses its budget.
#ifndef FT_PRIVACY_GAME_H
#define FT_PRIVACY_GAME_H

#include "engine/game.h"

extern const ft_game ft_privacy_game;

#endif
