// A study that is ready to run, and what it will cost.
#ifndef FT_STUDY_PLAN_H
#define FT_STUDY_PLAN_H

#include <stdio.h>

#include "study/prepare.h"
#include "study/run_list.h"

typedef struct {
    ft_study study;
    ft_loaded_dataset *sources;
    ft_run_list runs;
    const char *folder; // for the results
} ft_plan;

// Collective. Reads the study, checks it against its data and names its runs; it writes nothing.
ft_status ft_plan_make(ft_arena *arena, const ft_comm *comm, const ft_node *root,
                       const char *const *sets, int set_count, const char *folder, ft_plan *plan,
                       ft_error *error);

// The estimated cost of the unfinished part of some runs.
typedef struct {
    int runs;
    double seconds, longest_seconds, disk_bytes;
    double rank_bytes, spread_bytes; // the most that a run needs
    double data_bytes;               // on each node
    int64_t cohort;                  // of the longest run
} ft_totals;

ft_totals ft_plan_totals(const ft_plan *plan, const ft_run_list *runs);

// Lists the runs with their costs, and suggests a number of ranks. Call ft_read_progress on each
// run first.
void ft_plan_print(ft_arena *arena, ft_plan *plan, FILE *out);

#endif
