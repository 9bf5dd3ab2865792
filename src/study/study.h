// Reading a study, and the recipes of stored runs.
#ifndef FT_STUDY_STUDY_H
#define FT_STUDY_STUDY_H

#include "study/grid.h"

// Starts a study from its tree, with the command line's "KEY=VALUE" changes.
ft_status ft_study_read_source(ft_arena *arena, const ft_node *root, const char *const *sets,
                               int count, ft_study *study, ft_error *error);

// Fills in the rest from the study's source. It opens no data, but to look up clients' names.
ft_status ft_study_expand(ft_arena *arena, ft_study *study, ft_error *error);

// What a stored run ran. Refuses one that this program would compute in another way.
ft_status ft_stored_recipe(ft_arena *arena, const ft_stored *stored, const ft_recipe **recipe,
                           int64_t *seed, ft_error *error);

// A recipe's part of a run's name: all that can change its results, but the data's contents.
uint64_t ft_recipe_identity(const ft_recipe *recipe);

// The built-in components that a recipe uses and whose revision is not 0, as in "fedprox 1".
const char *ft_recipe_revisions(ft_arena *arena, const ft_recipe *recipe);

// A study file for one run, to be stored in its folder.
const char *ft_recipe_text(ft_arena *arena, const ft_recipe *recipe, int64_t seed);

#endif
