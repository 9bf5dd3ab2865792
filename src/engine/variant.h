// A variant is a recipe as a study holds it: with its estimate, and the runs that it depends on.
#ifndef FT_ENGINE_VARIANT_H
#define FT_ENGINE_VARIANT_H

#include "engine/recipe.h"

// What a run will cost.
typedef struct {
    double seconds;      // on one core
    double operations;   // a measure of size that is the same on every machine
    double rank_bytes;   // memory that each rank needs
    double spread_bytes; // memory that the run's ranks share out
    double disk_bytes;
    double segments;   // the files that its rounds are committed in
    bool is_stateless; // its global model is all its state
    int64_t cohort;    // the most ranks that can train at once
} ft_estimate;

typedef struct ft_variant {
    ft_recipe recipe;
    const char *tuned; // its grid point, as in "train.lr=0.1"; NULL when nothing is tuned
    const char *edges; // the same for the options that lie at an end of their lists, or NULL

    // Its relatives: runs on the same seed that must finish first. A suite's `derive` sets them.
    struct ft_variant *source; // what it branches from, or NULL
    struct ft_variant **references;
    int reference_count;
    const char *title;       // of a relative
    const ft_parent *stored; // of a relative that another study ran

    // Filled by planning, as is the recipe's `start_digest`.
    const ft_dataset *dataset; // NULL when generated
    ft_estimate estimate;
} ft_variant;

static inline int ft_relative_count(const ft_variant *variant) {
    return 1 + variant->reference_count;
}

// Relative 0 is the source, and the references follow. NULL if it is absent or already stored.
static inline ft_variant *ft_relative(const ft_variant *variant, int index) {
    ft_variant *relative = index == 0 ? variant->source : variant->references[index - 1];
    return relative && !relative->stored ? relative : NULL;
}

#endif
