// The memory of a running model. A batch goes through it in chunks of a bounded number of rows.
#ifndef FT_NN_WORKSPACE_H
#define FT_NN_WORKSPACE_H

#include "nn/sequential.h"

// A longer chunk would save little, and push the activations out of the cache.
enum { FT_CHUNK_ROWS = 64 };

typedef struct ft_net {
    const ft_model *model;
    int chunk;
    float *values[FT_MAX_LAYERS + 2]; // each layer's input, then the outputs
    void *states[FT_MAX_LAYERS + 1];
    float *value_gradients[2];                 // those of values[i] lie in buffer i % 2
    float *saved_gradients[FT_MAX_LAYERS + 1]; // at each layer's output, for clipping and curvature
    float *gradient;
    float *feature_gradients; // what a loss term adds at the head's input
    float *gain, *offset;     // the pixels' scaling by channel, repeated to fill `period` floats
    int period;
} ft_net;

// The small structures come from `arena`, and the buffers from `space`.
ft_net *ft_workspace_create(ft_arena *arena, const ft_model *model, ft_space *space);

#endif
