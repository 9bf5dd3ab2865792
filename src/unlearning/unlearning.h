// What the unlearning suite adds to a study.
#ifndef FT_UNLEARNING_UNLEARNING_H
#define FT_UNLEARNING_UNLEARNING_H

#include "unlearning/options.h"

extern const ft_suite ft_unlearning_suite;

#endif
