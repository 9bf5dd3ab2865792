// Random changes to training images.
#ifndef FT_ENGINE_AUGMENT_H
#define FT_ENGINE_AUGMENT_H

#include "engine/suite.h"

extern const ft_kind ft_augment_kind, ft_augmentation_kind;

// Makes the declaration's samples go through the study's augmentations, if it has any.
ft_status ft_add_augmentations(ft_declaration *declaration, ft_error *error);

#endif
