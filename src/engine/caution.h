// How a component warns that a run's result may mislead.
#ifndef FT_ENGINE_CAUTION_H
#define FT_ENGINE_CAUTION_H

#include "store/table.h"

// What a caution does to the verdicts that it bears on: nothing, "may", or no verdict.
typedef enum { FT_NOTES, FT_QUALIFIES, FT_WITHHOLDS, FT_CAUTION_EFFECTS } ft_caution_effect;

// A caution is stored as a column of the run's design, named by its effect and its key.
static const char *const ft_caution_prefixes[FT_CAUTION_EFFECTS] = {"notes.", "qualifies.",
                                                                    "withholds."};

// For a suite's `design` hook. The text is whole sentences. The report names the arms that have it,
// and counts the seeds.
void ft_add_caution(ft_table *design, ft_caution_effect effect, const char *key, const char *text);

// For the same hook: the server's rule takes no account of the clients' sizes.
void ft_ignore_sizes(ft_table *design);

#endif
