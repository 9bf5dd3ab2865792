// A study, expanded into its grid: settings x arms x seeds.
#ifndef FT_STUDY_STUDY_H
#define FT_STUDY_STUDY_H

#include "engine/suite.h"
#include "report/manifest.h"
#include "study/keys.h"
#include "study/stored.h"

enum { FT_MAX_RUNS = 100000, FT_MAX_VARIANTS = 20000, FT_FIRST_TUNING_SEED = 1000000000 };

// One arm in one setting. With tuning it has a variant for each grid point, and for each a trial:
// the same, but with validation data.
typedef struct {
    int count;
    ft_variant *variants;
    ft_variant *trials; // NULL when there is nothing to choose
} ft_cell;

typedef struct {
    ft_node source;
    bool is_resolved;     // the program wrote its file
    ft_manifest manifest; // planning names its runs
    ft_cell *cells;       // by setting, then arm
    const ft_tune_options *tune;
    ft_parent parent;        // in a replay: the stored run,
    const char *parent_data; // its data's digest,
    bool parent_has_start;   // and whether it stored its initial model
    ft_node warnings;        // a list of texts, for one rank to print
} ft_study;

// Reads a study from its tree, with the command line's "KEY=VALUE" changes. It opens no data.
ft_status ft_study_read(ft_arena *arena, const ft_node *root, const char *const *sets, int count,
                        ft_study *study, ft_error *error);

// Adds a warning, unless the study has it.
void ft_study_warn(ft_arena *arena, ft_study *study, const char *text);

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
