// The runs that a manifest names, as far as they have got.
#ifndef FT_STUDY_REPORT_COLLECT_H
#define FT_STUDY_REPORT_COLLECT_H

#include "store/table.h"
#include "study/manifest.h"

typedef enum {
    FT_RUN_NOT_STARTED,
    FT_RUN_IN_PROGRESS,
    FT_RUN_DAMAGED,
    FT_RUN_DIVERGED,
    FT_RUN_DONE,
} ft_run_state;

typedef struct {
    const char *name;
    ft_run_state state;
    int64_t round;                     // the last committed one, or the one that diverged
    const char *damage;                // what is wrong with its file
    ft_table summary, rounds, clients; // empty unless it has finished
    ft_table privacy;                  // likewise, and unless its method is private
} ft_stored_run;

typedef struct {
    const ft_manifest *manifest;
    int64_t run_count, place_count;
    ft_stored_run *runs;          // each once, in the manifest's order
    const ft_stored_run **places; // by setting, then arm, then seed
} ft_collection;

// Fails on a file from a newer program, or one that the system cannot read, but not on damage.
ft_status ft_collect(ft_arena *arena, const char *folder, const ft_manifest *manifest,
                     ft_collection *collection, ft_error *error);

bool ft_stored_finished(const ft_stored_run *run); // done or diverged

// A final metric; NaN unless the run is done and has it.
double ft_stored_metric(const ft_stored_run *run, const char *name);

#endif
