// A layer without weights, whose outputs are its biases.
#include <string.h>

#include "nn/kernels/rows.h"
#include "nn/layer.h"

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    (void)error;
    const int units = (int)((const ft_dense_options *)layer->options)->units;
    layer->out = (ft_shape){1, 1, units};
    layer->weights =
        (ft_weights){.units = units, .filter = {1, 1, 0}, .has_bias = true, .draw = FT_DRAW_ONES};
    return FT_OK;
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (int row = 0; row < pass->rows; row++)
        memcpy(pass->output + row * ft_pitch(layer->out),
               pass->parameters + layer->weights.bias_offset, layer->weights.units * sizeof(float));
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t pitch = ft_pitch(layer->out);
    if (pass->gradient)
        FT_ROWS->add_rows(pass->gradient + layer->weights.bias_offset,
                          pass->output_gradients + pass->skipped_rows * pitch, pitch,
                          pass->rows - pass->skipped_rows, layer->weights.units);
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double values = layer->weights.units;
    return (ft_layer_cost){.forward = 100 * values,
                           .backward_weights = 8 * values}; // with the loss
}

const ft_layer_type ft_constant = {
    .component = {.name = "constant"},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
