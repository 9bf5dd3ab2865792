// `compare.arms`: a list of arms, each with a label and keys of its own.
#ifndef FT_STUDY_ARMS_H
#define FT_STUDY_ARMS_H

#include "base/node.h"

// A study's list of arms, or NULL.
ft_node *ft_arms_of(const ft_node *root);

// Checks the list, spells each component as a map, and labels every arm. The options of a section
// that has no components, such as `train`, become dotted keys, so that they add to the study's.
ft_status ft_arms_normalise(ft_arena *arena, ft_node *arms, ft_error *error);

// Takes a section or a dotted key out of every arm.
void ft_arms_remove_key(ft_arena *arena, ft_node *arms, const char *key);

// What a normalised map of keys sets, as in "fedprox, train.lr=0.1". Other entries are passed over.
const char *ft_keys_text(ft_arena *arena, const ft_node *map);

#endif
