// The inside of a model: a chain of layers, like PyTorch's Sequential, and a loss.
#ifndef FT_NN_SEQUENTIAL_H
#define FT_NN_SEQUENTIAL_H

#include "fedtrial/model.h"
#include "nn/layer.h"
#include "nn/loss.h"

struct ft_model {
    ft_layer *layers; // the last is the head
    int count;
    const ft_loss *loss;
    ft_tensor *tensors;
    const ft_weights **owners; // of each tensor
    int tensor_count;
    const float *start; // in PyTorch's layout; NULL when the first parameters are drawn
    uint64_t start_digest;
};

static inline const ft_layer *ft_head(const ft_model *model) {
    return &model->layers[model->count - 1];
}

// Lists the tensors, once every layer is in place.
void ft_model_list_tensors(ft_arena *arena, ft_model *model);

// Takes the start from a file, once the tensors are listed. Of a stored run's file it takes the
// final model, or the `initial` one.
ft_status ft_model_read_start(ft_arena *arena, const char *path, bool initial, ft_model *model,
                              ft_error *error);

// What ft_net_create takes.
double ft_net_bytes(const ft_model *model);

#endif
