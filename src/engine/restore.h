// Rebuilding a run's state after any round. Collective unless a function says otherwise.
#ifndef FT_ENGINE_RESTORE_H
#define FT_ENGINE_RESTORE_H

#include "engine/run.h"

// The latest state that the run's own folder holds; failing that, the state that the run starts
// from. A replay may have to compute that, and can then be stopped.
ft_status ft_resume(ft_run *run, ft_error *error);

// The latest state of a stored run at or before its `round`, or else the state that it starts
// from. It changes no file. `run` must be newly opened.
ft_status ft_rewind(ft_run *run, const ft_parent *stored, ft_error *error);

// Deletes what a finished replay stored on its way to the branch. Only the leader calls it.
void ft_remove_parent_replays(const ft_run *run);

#endif
