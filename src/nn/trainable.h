// What training has to compute when some tensors are frozen.
#ifndef FT_NN_TRAINABLE_H
#define FT_NN_TRAINABLE_H

#include "nn/graph.h"
#include "nn/model.h"

enum { FT_PARTS = FT_HEAD + 1 };

typedef struct {
    bool (*changes)[FT_LAYER_TENSORS]; // for each layer's tensors
    bool *wanted[FT_PARTS];            // for each value: a tensor that trains lies below it
    const ft_span *stepped, *buffered, *frozen;
} ft_trainable;

ft_trainable ft_trainable_of(ft_arena *arena, const ft_model *model, const char *frozen);

static inline bool ft_in_part(const ft_model *model, int layer, ft_part part) {
    return part == FT_WHOLE || (layer == model->head) == (part == FT_HEAD);
}

static inline bool ft_layer_trains(const ft_trainable *trainable, int layer) {
    return trainable->changes[layer][FT_WEIGHT] || trainable->changes[layer][FT_BIAS];
}

#endif
