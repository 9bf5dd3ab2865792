// A replay of a whole study. Each of its runs is replayed as a study of one seed, and the plans are
// joined. Each of its settings and arms becomes a setting.
#ifndef FT_STUDY_BRANCH_STUDY_H
#define FT_STUDY_BRANCH_STUDY_H

#include "study/plan.h"

// The folder of the study that a normalised source replays; NULL if it replays one run, or nothing.
const char *ft_replayed_study(ft_arena *arena, const ft_node *source);

// Collective. The plan's study must have its source.
ft_status ft_plan_branches(ft_arena *arena, const ft_comm *comm, const char *folder, ft_plan *plan,
                           ft_error *error);

#endif
