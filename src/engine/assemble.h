// From a recipe to its pipeline. Nothing here is collective.
#ifndef FT_ENGINE_ASSEMBLE_H
#define FT_ENGINE_ASSEMBLE_H

#include "engine/pipeline.h"

// The method declares first, and then each suite that applies. `run` is NULL in planning. A refusal
// carries its place in the study.
ft_status ft_assemble(ft_arena *arena, const ft_setup *setup, ft_run *run, ft_pipeline **made,
                      ft_error *error);

#endif
