// A study as it was typed: its file, with the command line's changes.
#ifndef FT_STUDY_SOURCE_H
#define FT_STUDY_SOURCE_H

#include "base/node.h"

// Checks the top-level keys, spells each component as a map, and flattens the keys of `compare`,
// `sweep` and `tune` into dotted ones with a list each.
ft_status ft_source_normalise(ft_arena *arena, ft_node *root, ft_error *error);

// Applies one "KEY=VALUE" to a normalised study, which stays normalised. A key that was compared,
// swept or tuned is then fixed.
ft_status ft_source_set(ft_arena *arena, ft_node *root, const char *assignment, ft_error *error);

// A copy that means the same from any folder, with the defaults written out unless the study holds
// `only_changes` to stored runs.
ft_node ft_source_resolved(ft_arena *arena, const ft_node *root, bool only_changes);

#endif
