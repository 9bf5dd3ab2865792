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
    float *gradient;   // what the backward pass makes; NULL in scoring
    bool uses_dropout; // dropout is on
    ft_part part;
    const ft_step *step; // if set, the backward pass updates each layer as it reaches it
} ft_batch_pass;

void ft_forward(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows);

static inline const float *ft_outputs_of(const ft_net *net, int row) {
    return net->values[net->model->count] + row * ft_pitch(ft_head(net->model)->out);
}

// Returns a row's loss, and sets its row of the chunk's `gradients` to the gradient times `scale`.
float ft_row_loss(const ft_net *net, const ft_batch *batch, int64_t first, int row, float scale,
                  float *gradients);

// Takes the gradients at a layer's output back through its ReLU, and returns the arguments of the
// layer's backward pass. The caller sets `input_gradients` and `gradient` there, if it wants them.
ft_layer_pass ft_start_backward(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                                int rows, int layer, float *gradients);

// Runs one row of such a pass, in a layer that has parameters and is not dense. Returns that row's
// gradient of those parameters, which lasts until the next call.
const float *ft_row_gradient(const ft_net *net, int layer, ft_layer_pass pass, int row);

// Runs a layer's backward pass on its saved gradients, and adds to its parameters' gradient.
void ft_backward_from_saved(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                            int rows, int layer);

#endif
