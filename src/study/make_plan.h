// From a study as it was typed to its plan.
#ifndef FT_STUDY_MAKE_PLAN_H
#define FT_STUDY_MAKE_PLAN_H

#include "study/plan.h"

// Collective. Reads the study, checks it against its data and names its runs; it writes nothing.
// The caller fills the plan's last two fields, and zeroes the others.
ft_status ft_plan_make(ft_arena *arena, const ft_comm *comm, const ft_node *root,
                       const char *const *sets, int set_count, ft_plan *plan, ft_error *error);

#endif
