// Finding a stored study's files after the folder that holds them all has been moved.
#ifndef FT_STUDY_MOVED_H
#define FT_STUDY_MOVED_H

#include "base/node.h"

// Stored options hold absolute paths. Each that leads nowhere is pointed to a namesake near the
// file that holds it, if there is one. Returns a line that says so, or NULL when nothing changed.
// A namesake need not be the same file, so the caller must compare digests.
const char *ft_relocate_paths(ft_arena *arena, ft_node *root);

#endif
