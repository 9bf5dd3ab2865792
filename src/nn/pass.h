// The pieces from which every pass through a net is made. A chunk is `rows` rows of the batch,
// from row `first`.
#ifndef FT_NN_PASS_H
#define FT_NN_PASS_H

#include "nn/workspace.h"

// What all layers share while one batch goes through the net.
typedef struct {
    const ft_batch *batch;
    const ft_batch *next; // the batch to prefetch, or NULL
    float *parameters;
    float *gradient;      // what the backward pass makes; NULL in scoring
    bool uses_dropout;    // dropout is on
    bool saves_gradients; // in `saved_gradients`, where they outlast the backward pass
    ft_part part;
    const ft_step *step; // if set, the backward pass updates each layer as it reaches it
} ft_batch_pass;

void ft_forward_chunk(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows);

static inline const float *ft_outputs_of(const ft_net *net, int row) {
    return net->values[net->model->count] + row * ft_pitch(ft_head(net->model)->out);
}

// Where the gradients at a layer's output lie.
static inline float *ft_gradients_of(const ft_net *net, const ft_batch_pass *batch_pass,
                                     int layer) {
    return batch_pass->saves_gradients ? net->saved_gradients[layer]
                                       : net->value_gradients[(layer + 1) % 2];
}

// Sets each row's loss, and the gradients at the outputs to its gradient times `scale`.
void ft_chunk_losses(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows,
                     float scale, float *losses);

// The backward traversal, from the head down to the lowest layer of the batch's part. For each
// layer `visit` gets the arguments of its backward pass, without `gradient`, and must run that
// pass.
typedef void ft_layer_visit(const ft_net *net, const ft_batch_pass *batch_pass, int layer,
                            ft_layer_pass pass, void *context);
void ft_backward_chunk(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows,
                       ft_layer_visit *visit, void *context);

// Runs one row of such a pass, in a layer that has parameters and is not dense. Returns that row's
// gradient of those parameters, which lasts until the next call.
const float *ft_row_gradient(const ft_net *net, int layer, ft_layer_pass pass, int row);

// Runs a layer's backward pass on its saved gradients, and adds to its parameters' gradient.
void ft_backward_from_saved(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                            int rows, int layer);

#endif
