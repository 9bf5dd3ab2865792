// Max and average pooling over square windows of any size.
#include <string.h>

#include "nn/kernels/channels.h"
#include "nn/layer.h"

typedef struct {
    int64_t kernel, stride, padding;
} window_options;

static int stride_of(const window_options *options) {
    return (int)(options->stride ? options->stride : options->kernel);
}

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    const window_options *options = layer->options;
    const ft_shape in = layer->in;
    const int kernel = (int)options->kernel, growth = 2 * (int)options->padding - kernel;
    if (growth > 0)
        return FT_REFUSE(error, "padding", "the padding may be at most half of the kernel, %d",
                         kernel);
    if (FT_MIN(in.height, in.width) + growth < 0)
        return FT_REFUSE(error, "kernel",
                         "a %dx%d pool does not fit its %dx%dx%d input (channels x height x width)",
                         kernel, kernel, in.channels, in.height, in.width);
    layer->out = (ft_shape){(in.height + growth) / stride_of(options) + 1,
                            (in.width + growth) / stride_of(options) + 1, in.channels};
    return FT_OK;
}

// The window of an output position, and the offset of its corner in the image.
static ft_window window_at(const ft_layer *layer, int position, size_t *corner) {
    const window_options *options = layer->options;
    const ft_shape in = layer->in;
    const int kernel = (int)options->kernel;
    const int y = position / layer->out.width * stride_of(options) - (int)options->padding;
    const int x = position % layer->out.width * stride_of(options) - (int)options->padding;
    const int top = FT_MAX(y, 0), left = FT_MAX(x, 0);
    *corner = ((size_t)top * in.width + left) * in.channels;
    return (ft_window){FT_MIN(y + kernel, in.height) - top, FT_MIN(x + kernel, in.width) - left,
                       in.channels, in.width * in.channels,
                       layer->type == &ft_avgpool ? 1 / (float)(kernel * kernel) : 0};
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (int row = 0; row < pass->rows; row++)
        for (int i = 0; i < ft_positions_of(layer->out); i++) {
            size_t corner = 0;
            const ft_window window = window_at(layer, i, &corner);
            FT_CHANNELS->window(&window, pass->input + row * ft_pitch(layer->in) + corner,
                                pass->output + row * ft_pitch(layer->out) +
                                    (size_t)i * window.channels);
        }
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (int row = 0; row < pass->rows; row++) {
        const size_t at = row * ft_pitch(layer->in);
        memset(pass->input_gradients + at, 0, ft_pitch(layer->in) * sizeof(float));
        for (int i = 0; i < ft_positions_of(layer->out); i++) {
            size_t corner = 0;
            const ft_window window = window_at(layer, i, &corner);
            FT_CHANNELS->window_backward(&window, pass->input + at + corner,
                                         pass->output_gradients + row * ft_pitch(layer->out) +
                                             (size_t)i * window.channels,
                                         pass->input_gradients + at + corner);
        }
    }
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double kernel = (double)((const window_options *)layer->options)->kernel;
    const double values = kernel * kernel * ft_shape_size(layer->out);
    return (ft_layer_cost){.forward = 4 * values, .backward_input = 12 * values};
}

static const ft_option options[] = {
    FT_OPTION(window_options, kernel, FT_INTEGER, "2", "[1, 4000]", "the side of a window"),
    FT_OPTION(window_options, stride, FT_INTEGER, "0", "[0, 4000]",
              "pixels from one window to the next; 0 takes the kernel"),
    FT_OPTION(window_options, padding, FT_INTEGER, "0", "[0, 2000]",
              "added to each edge; at most half of the kernel"),
    {0}};

const ft_layer_type ft_maxpool = {
    .component = {.name = "maxpool",
                  .summary = "each channel's maximum in each window",
                  .options = options,
                  .options_size = sizeof(window_options)},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = cost,
};

const ft_layer_type ft_avgpool = {
    .component = {.name = "avgpool",
                  .summary = "each channel's mean in each window, in which padding counts as 0",
                  .options = options,
                  .options_size = sizeof(window_options)},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
