// The pieces from which every pass through a net is made. A chunk is `rows` rows of the batch,
// from row `first`.
#ifndef FT_NN_PASS_H
#define FT_NN_PASS_H

#include "nn/workspace.h"

// A batch on its way through the net.
typedef struct {
    const ft_batch *batch;
    const ft_batch *next; // or NULL
    float *parameters;
    float *gradient; // what the backward pass makes; NULL in scoring
    bool drops;      // dropout is on
    ft_part part;
    const ft_step *step; // set when the backward pass takes it, layer by layer
} ft_job;

void ft_forward(const ft_net *net, const ft_job *work, int64_t first, int rows);

static inline const float *ft_outputs_of(const ft_net *net, int row) {
    return net->values[net->model->count] + row * ft_pitch(ft_head(net->model)->out);
}

// Returns a row's loss, and sets its row of the chunk's `slopes` to the gradient times `scale`.
float ft_measure(const ft_net *net, const ft_batch *batch, int64_t first, int row, float scale,
                 float *slopes);

// Takes the slopes at a layer's output back through its ReLU. The caller adds what is wanted of the
// layer's backward pass.
ft_layer_pass ft_pass_back(const ft_net *net, const ft_job *work, int64_t first, int rows,
                           int layer, float *slopes);

// Runs one row of such a pass, in a layer that has parameters and is not dense. Returns that row's
// gradient of those parameters, which lasts until the next call.
const float *ft_row_gradient(const ft_net *net, int layer, ft_layer_pass pass, int row);

// Adds to the job's gradient what a layer's kept slopes give its parameters.
void ft_add_kept_gradient(const ft_net *net, const ft_job *work, int64_t first, int rows,
                          int layer);

#endif
