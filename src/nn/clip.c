// Gradients clipped row by row. One backward pass saves the gradient at every layer's output, and
// finds the norm of each row's gradient of the parameters. The second is linear in the first, so
// scaling a row's saved gradients clips it.
#include <math.h>
#include <string.h>

#include "fedtrial/vector.h"
#include "nn/net.h"
#include "nn/pass.h"

static double squared_norm(const float *values, size_t count) {
    return ft_vector_dot(values, values, count);
}

// A row's gradient is the outer product of its output gradients and its input, with an input of 1
// for the bias. Its squared norm is therefore the product of theirs.
static double dense_square(const ft_layer *layer, const ft_layer_pass *pass, int row) {
    return squared_norm(pass->output_gradients + row * ft_pitch(layer->out), layer->weights.units) *
           (squared_norm(pass->input + row * ft_pitch(layer->in), ft_shape_size(layer->in)) +
            layer->weights.has_bias);
}

static void add_squared_norms(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first,
                              int rows, double *squares) {
    for (int i = net->model->count - 1; i >= 0 && net->model->layers[i].weights.end; i--) {
        const ft_layer *layer = &net->model->layers[i];
        const ft_weights *weights = &layer->weights;
        const bool dense = layer->type == &ft_dense;
        ft_layer_pass pass =
            ft_start_backward(net, batch_pass, first, rows, i, net->saved_gradients[i]);
        pass.input_gradients = weights->offset ? net->saved_gradients[i - 1] : NULL;
        if (dense || !weights->units)
            layer->type->backward(layer, net->states[i], &pass);
        for (int row = 0; weights->units && row < rows; row++)
            squares[row] += dense ? dense_square(layer, &pass, row)
                                  : squared_norm(ft_row_gradient(net, i, pass, row),
                                                 weights->end - weights->offset);
    }
}

static void scale_gradients(const ft_net *net, int row, float factor) {
    for (int i = 0; i < net->model->count; i++) {
        const ft_layer *layer = &net->model->layers[i];
        float *gradients = net->saved_gradients[i] + row * ft_pitch(layer->out);
        if (layer->weights.units)
            ft_vector_combine(gradients, factor, gradients, 0, gradients,
                              ft_shape_size(layer->out));
    }
}

// Returns the sum of the rows' losses.
static double add_rows(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows,
                       float clip) {
    double squares[FT_CHUNK_ROWS] = {0}, loss = 0;
    bool finite = true;
    ft_forward(net, batch_pass, first, rows);
    for (int row = 0; row < rows; row++)
        loss += ft_row_loss(net, batch_pass->batch, first, row, 1,
                            net->saved_gradients[net->model->count - 1]);
    add_squared_norms(net, batch_pass, first, rows, squares);
    for (int row = 0; row < rows; row++) {
        finite &= isfinite(squares[row]) != 0;
        if (sqrt(squares[row]) > clip)
            scale_gradients(net, row, (float)(clip / sqrt(squares[row])));
    }
    for (int i = 0; finite && i < net->model->count; i++)
        if (net->model->layers[i].weights.units)
            ft_backward_from_saved(net, batch_pass, first, rows, i);
    // Scaling cannot remove an infinity or a NaN, so the finite rows go through again, one by one.
    for (int row = 0; !finite && row < rows; row++)
        if (isfinite(squares[row]))
            add_rows(net, batch_pass, first + row, 1, clip);
    return loss;
}

double ft_net_clipped_gradient(ft_net *net, const float *parameters, const ft_batch *batch,
                               float clip, float *gradient) {
    const ft_batch_pass batch_pass = {.batch = batch,
                                      .parameters = (float *)parameters,
                                      .gradient = gradient,
                                      .uses_dropout = true};
    double loss = 0;
    memset(gradient, 0, ft_model_span(net->model, FT_WHOLE).size * sizeof *gradient);
    for (int64_t first = 0; first < batch->count; first += net->chunk)
        loss +=
            add_rows(net, &batch_pass, first, (int)FT_MIN(net->chunk, batch->count - first), clip);
    return loss;
}
