// Finding a stored study's files after the folder that holds them all has been moved.
#ifndef FT_STUDY_MOVED_H
#define FT_STUDY_MOVED_H

#include "base/node.h"

// Stored options hold absolute paths. Each path that no longer exists is replaced by a file of the
// same name near the study file, if there is one. Returns a line that says so, or NULL when nothing
// changed. The new file may be a different one, so the caller must compare digests.
const char *ft_relocate_paths(ft_arena *arena, ft_node *root);

#endif
