// Layers that only add, join, scale or relabel values.
#include <string.h>

#include "fedtrial/vector.h"
#include "nn/kernels/pointwise.h"
#include "nn/layer.h"

static ft_status infer_sum(ft_layer *layer, ft_error *error) {
    const ft_shape a = layer->in, b = layer->other;
    if (a.height != b.height || a.width != b.width || a.channels != b.channels)
        return FT_REFUSE(error, "",
                         "a sum of %dx%dx%d and %dx%dx%d values (channels x height x width) needs "
                         "a shortcut that makes the shapes equal",
                         a.channels, a.height, a.width, b.channels, b.height, b.width);
    return ft_keep_shape(layer, error);
}

static void add(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t pitch = ft_pitch(layer->in);
    for (size_t at = 0; at < pass->rows * pitch; at += pitch) {
        ft_vector_combine(pass->output + at, 1, pass->input + at, 1, pass->other + at, pitch);
        if (layer->relu)
            FT_POINTWISE->activate(FT_RELU, pass->output + at, pass->output + at, pitch);
    }
}

static void copy_gradients(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t count = pass->rows * ft_pitch(layer->in);
    if (pass->input_gradients)
        ft_vector_copy(pass->input_gradients, pass->output_gradients, count);
    if (pass->other_gradients)
        ft_vector_copy(pass->other_gradients, pass->output_gradients, count);
}

const ft_layer_type ft_add = {.component = {.name = "add"},
                              .joins = true,
                              .fuses_relu = true,
                              .infer_shapes = infer_sum,
                              .forward = add,
                              .backward = copy_gradients,
                              .cost = ft_streaming_cost};

static ft_status infer_concatenation(ft_layer *layer, ft_error *error) {
    if (ft_positions_of(layer->in) != ft_positions_of(layer->other))
        return FT_REFUSE(error, "", "only values with the same positions can be concatenated");
    layer->out = layer->in;
    layer->out.channels += layer->other.channels;
    return FT_OK;
}

// Copies `count` channels of each position.
static void copy_channels(float *to, ft_shape to_shape, const float *from, ft_shape from_shape,
                          int rows, int count) {
    for (int row = 0; to && row < rows; row++)
        for (size_t i = 0; i < (size_t)ft_positions_of(to_shape); i++)
            memcpy(to + row * ft_pitch(to_shape) + i * to_shape.channels,
                   from + row * ft_pitch(from_shape) + i * from_shape.channels, count * sizeof *to);
}

static void concatenate(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const int first = layer->in.channels;
    copy_channels(pass->output, layer->out, pass->input, layer->in, pass->rows, first);
    copy_channels(pass->output + first, layer->out, pass->other, layer->other, pass->rows,
                  layer->other.channels);
}

static void split_gradients(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const int first = layer->in.channels;
    copy_channels(pass->input_gradients, layer->in, pass->output_gradients, layer->out, pass->rows,
                  first);
    copy_channels(pass->other_gradients, layer->other, pass->output_gradients + first, layer->out,
                  pass->rows, layer->other.channels);
}

const ft_layer_type ft_concat = {.component = {.name = "concat"},
                                 .joins = true,
                                 .infer_shapes = infer_concatenation,
                                 .forward = concatenate,
                                 .backward = split_gradients,
                                 .cost = ft_streaming_cost};

typedef struct {
    double factor, shift;
} scale_options;

static void scale(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const scale_options *options = layer->options;
    const float factor = (float)options->factor, shift = (float)options->shift;
    const size_t pitch = ft_pitch(layer->in), size = ft_shape_size(layer->in);
    for (size_t at = 0; at < pass->rows * pitch; at += pitch)
        for (size_t i = at; i < at + size; i++)
            pass->output[i] = factor * pass->input[i] + shift;
}

static void scale_gradients(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    ft_vector_combine(pass->input_gradients, (float)((const scale_options *)layer->options)->factor,
                      pass->output_gradients, 0, pass->output_gradients,
                      pass->rows * ft_pitch(layer->in));
}

static const ft_option scale_table[] = {
    FT_OPTION(scale_options, factor, FT_REAL, "1", "[-1e30, 1e30]", "multiplies each value"),
    FT_OPTION(scale_options, shift, FT_REAL, "0", "[-1e30, 1e30]", "is then added"),
    {0}};

const ft_layer_type ft_scale = {
    .component = {.name = "scale", .options = scale_table, .options_size = sizeof(scale_options)},
    .infer_shapes = ft_keep_shape,
    .forward = scale,
    .backward = scale_gradients,
    .cost = ft_streaming_cost};

static ft_status infer_reshape(ft_layer *layer, ft_error *error) {
    const ft_reshape_options *to = layer->options;
    if ((double)to->height * (double)to->width * (double)to->channels != ft_shape_size(layer->in))
        return FT_REFUSE(error, "", "a reshape must keep its %d values", ft_shape_size(layer->in));
    layer->out = (ft_shape){(int)to->height, (int)to->width, (int)to->channels};
    return FT_OK;
}

static void copy_values(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    ft_vector_copy(pass->output, pass->input, pass->rows * ft_pitch(layer->in));
}

static const ft_option reshape_table[] = {
    FT_OPTION(ft_reshape_options, height, FT_INTEGER, NULL, "[1, 1e9]", "of the result"),
    FT_OPTION(ft_reshape_options, width, FT_INTEGER, NULL, "[1, 1e9]", "of the result"),
    FT_OPTION(ft_reshape_options, channels, FT_INTEGER, NULL, "[1, 1e9]", "of the result"),
    {0}};

// The values keep their order in memory, which has the channels last.
const ft_layer_type ft_reshape = {.component = {.name = "reshape",
                                                .options = reshape_table,
                                                .options_size = sizeof(ft_reshape_options)},
                                  .infer_shapes = infer_reshape,
                                  .forward = copy_values,
                                  .backward = copy_gradients,
                                  .cost = ft_streaming_cost};
