// Reading a run's state back from its segments.
#ifndef FT_ENGINE_SNAPSHOT_H
#define FT_ENGINE_SNAPSHOT_H

#include "engine/run.h"

// Collective. Loads the latest snapshot of `stored`, at or before its round, into a newly opened
// run, if there is one. `own` says that the run will go on writing in that folder: damaged segments
// are then renamed, and unusable ones removed. Otherwise no file changes.
ft_status ft_snapshot_load(ft_run *run, const ft_parent *stored, bool own, bool *loaded,
                           ft_error *error);

#endif
