// Gradients clipped row by row. One backward pass saves the gradient at every layer's output, and
// finds the norm of each row's gradient of the parameters. The second is linear in the first, so
// scaling a row's saved gradients clips it.
#include <math.h>
#include <string.h>

#include "fedtrial/vector.h"
#include "nn/net.h"
#include "nn/pass.h"

static void add_squared_norms(const ft_net *net, const ft_batch_pass *batch_pass, int index,
                              ft_layer_pass pass, void *context) {
    (void)batch_pass;
    double *squares = context;
    const ft_layer *layer = &net->model->layers[index];
    const ft_weights *weights = &layer->weights;
    const bool *changes = net->trainable.changes[index],
               trains = ft_layer_trains(&net->trainable, index);
    if (layer->type->row_squared_norm || !trains)
        layer->type->backward(layer, net->states[index], &pass);
    for (int row = 0; trains && row < pass.rows; row++) {
        if (layer->type->row_squared_norm) {
            squares[row] += layer->type->row_squared_norm(layer, &pass, row, changes[FT_WEIGHT],
                                                          changes[FT_BIAS]);
        } else {
            const float *gradient = ft_row_gradient(net, index, pass, row);
            squares[row] += ft_vector_dot(gradient, gradient, weights->end - weights->offset);
        }
    }
}

static void scale_gradients(const ft_net *net, int row, float factor) {
    for (int i = 0; i < net->model->count; i++) {
        const ft_layer *layer = &net->model->layers[i];
        float *gradients = net->saved_gradients[i + 1] + row * ft_pitch(layer->out);
        if (ft_layer_trains(&net->trainable, i))
            ft_vector_combine(gradients, factor, gradients, 0, gradients,
                              ft_shape_size(layer->out));
    }
}

// Returns the sum of the rows' losses.
static double add_rows(const ft_net *net, const ft_batch_pass *batch_pass, int64_t first, int rows,
                       float clip) {
    double squares[FT_CHUNK_ROWS] = {0}, loss = 0;
    float losses[FT_CHUNK_ROWS];
    bool finite = true;
    ft_forward_chunk(net, batch_pass, first, rows);
    ft_chunk_losses(net, batch_pass, first, rows, 0, losses);
    ft_backward_chunk(net, batch_pass, first, rows, add_squared_norms, squares);
    for (int row = 0; row < rows; row++) {
        loss += losses[row];
        finite &= isfinite(squares[row]) != 0;
        if (sqrt(squares[row]) > clip)
            scale_gradients(net, row, (float)(clip / sqrt(squares[row])));
    }
    for (int i = 0; finite && i < net->model->count; i++)
        if (ft_layer_trains(&net->trainable, i))
            ft_backward_from_saved(net, batch_pass, first, rows, i, NULL);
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
                                      .is_random = true,
                                      .saves_gradients = true};
    double loss = 0;
    memset(gradient, 0, ft_model_span(net->model, FT_WHOLE).size * sizeof *gradient);
    for (int64_t first = 0; first < batch->count; first += net->chunk)
        loss +=
            add_rows(net, &batch_pass, first, (int)FT_MIN(net->chunk, batch->count - first), clip);
    ft_clear_unstepped(net, gradient);
    return loss;
}
