// How differently a model treats the groups of the test rows. Not collective.
#ifndef FT_UNLEARNING_GAPS_H
#define FT_UNLEARNING_GAPS_H

#include "engine/predictions.h"

// The widest gaps between two groups, over the classes: in how often a class is predicted, and in
// its true or false positive rate. NaN when no two groups have such a rate.
typedef struct {
    double parity, odds;
} ft_gaps;

ft_gaps ft_group_gaps(const ft_dataset *dataset, const ft_group *group, ft_row_list test,
                      const ft_prediction *predictions);

#endif
