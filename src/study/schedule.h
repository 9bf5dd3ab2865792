// Executing a study's runs on groups of ranks, side by side.
#ifndef FT_STUDY_SCHEDULE_H
#define FT_STUDY_SCHEDULE_H

#include "comm/comm.h"
#include "study/run_list.h"

typedef struct {
    int size;     // of a group; 0 chooses one
    int smallest; // that has the memory for a run
} ft_grouping;

// Collective. The runs must not depend on each other. FT_STOPPED if a stop left some unfinished.
ft_status ft_schedule(const ft_comm *world, const ft_study *study, const ft_run_list *runs,
                      const char *folder, ft_grouping grouping, ft_error *error);

#endif
