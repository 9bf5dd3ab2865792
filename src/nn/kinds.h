// The kinds of component from which a study builds its model.
#ifndef FT_NN_KINDS_H
#define FT_NN_KINDS_H

#include "base/choice.h"

extern const ft_kind ft_model_kind, ft_layer_kind;

#endif
