// A game that `fedtrial solve` can solve, and its solution.
#ifndef FT_ENGINE_GAME_H
#define FT_ENGINE_GAME_H

#include "base/choice.h"
#include "comm/comm.h"

typedef struct {
    const char *name; // NULL for a note
    double value;
    const char *text; // a few words on what the quantity is; or the note
} ft_finding;

typedef struct {
    ft_arena *arena;
    int count;
    ft_finding *findings;
} ft_solution;

void ft_solution_add(ft_solution *solution, const char *name, double value, const char *meaning);
void ft_solution_note(ft_solution *solution, const char *sentence);

typedef struct {
    ft_component component;
    bool steers_training; // otherwise only `solve` plays it
    // Collective. Bad input is blamed on the choice by the caller.
    ft_status (*solve)(const ft_comm *comm, const ft_choice *game, ft_solution *solution,
                       ft_error *error);
} ft_game;

#endif
