// The memory of a running model. A batch goes through it in chunks of a bounded number of rows.
#ifndef FT_NN_WORKSPACE_H
#define FT_NN_WORKSPACE_H

#include "nn/trainable.h"

// A longer chunk would save little, and push the activations out of the cache.
enum { FT_CHUNK_ROWS = 64 };

typedef struct ft_net {
    const ft_model *model;
    ft_arena *arena, *buffers; // the second holds all that grows with `capacity`
    ft_trainable trainable;
    int chunk, capacity; // rows; the second is larger once BatchNorm has met a larger batch
    float **values;
    void **states;
    float **value_gradients; // for each value; those that are not needed together share a buffer
    float **saved_gradients; // the same without sharing, for clipping and curvature
    bool *has_gradients;     // for each value, during the backward pass
    float *spare[2];         // for the gradients of a value that has some already
    float *gradient, *losses;
    float *feature_gradients; // what a loss term adds at the head's input
    float *gain, *offset;     // the pixels' scaling by channel, repeated to fill `period` floats
    int period;
} ft_net;

// All but `trainable`, with room for one chunk.
ft_net *ft_workspace_create(ft_arena *arena, const ft_model *model);

// Makes room for a chunk of this many rows.
void ft_net_reserve(ft_net *net, int rows);

#endif
