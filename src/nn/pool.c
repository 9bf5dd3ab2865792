// 2 x 2 max-pooling on its own. Straight after a convolution it is part of that layer instead.
#include <string.h>

#include "nn/kernels/channels.h"
#include "nn/layer.h"

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    const ft_shape in = layer->in;
    if (in.height < 2 || in.width < 2)
        return FT_REFUSE(error, "",
                         "a 2x2 pool does not fit its %dx%dx%d input (channels x height x width)",
                         in.channels, in.height, in.width);
    layer->out = (ft_shape){in.height / 2, in.width / 2, in.channels};
    return FT_OK;
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (int row = 0; row < pass->rows; row++)
        FT_CHANNELS->pool(layer->in, pass->input + row * ft_pitch(layer->in),
                          pass->output + row * ft_pitch(layer->out));
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t pitch = ft_pitch(layer->in);
    if (layer->in.height % 2 || layer->in.width % 2) // the last row or column is in no window
        memset(pass->input_gradients, 0, pass->rows * pitch * sizeof(float));
    for (int row = 0; row < pass->rows; row++)
        FT_CHANNELS->pool_backward(layer->in, pass->input + row * pitch,
                                   pass->output_gradients + row * ft_pitch(layer->out),
                                   pass->input_gradients + row * pitch);
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double values = ft_shape_size(layer->in);
    return (ft_layer_cost){.forward = 8 * values, .backward_input = 16 * values};
}

const ft_layer_type ft_pool = {
    .component = {.name = "pool",
                  .summary = "2x2 max-pooling; an odd last row or column is dropped"},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
