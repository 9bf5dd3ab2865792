// The unlearning methods. Adding one takes a file, and its name here and in ../options.c.
#ifndef FT_UNLEARNING_METHODS_METHODS_H
#define FT_UNLEARNING_METHODS_METHODS_H

#include "fedtrial/elementary.h"
#include "fedtrial/unlearning.h"

extern const ft_unlearning ft_retrain, ft_no_unlearning, ft_continue, ft_finetune, ft_reset,
    ft_random_reset, ft_federaser, ft_pga, ft_fedosd, ft_negate;

#endif
