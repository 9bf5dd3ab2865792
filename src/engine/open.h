// Setting a run up. Every function is collective.
#ifndef FT_ENGINE_OPEN_H
#define FT_ENGINE_OPEN_H

#include "engine/run.h"

// Loads what the run needs. It has no state until it is restored or initialised.
ft_status ft_run_open(ft_run *run, ft_arena *arena, const ft_comm *comm, const ft_request *request,
                      ft_error *error);

// Builds the pipeline for a recipe. A slot that the previous recipe also had keeps its values,
// except that the method's and the clients' slots are reset when the method changes.
ft_status ft_run_set_recipe(ft_run *run, const ft_recipe *recipe, ft_error *error);

// The state before round 1.
void ft_run_initialise(ft_run *run);

#endif
