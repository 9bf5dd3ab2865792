#ifndef FT_STUDY_GRID_H
#define FT_STUDY_GRID_H

#include "study/study.h"

// Expands the study's tidy source into its settings, arms and cells. Its seeds and any parent
// must be known.
ft_status ft_grid_expand(ft_arena *arena, ft_study *study, ft_error *error);

#endif
