// Layers that sum up an image or a sequence in one position: by its mean, or by choosing one.
#include <string.h>

#include "fedtrial/vector.h"
#include "nn/layer.h"

typedef struct {
    int64_t position;
    bool skip_padding;
} summary_options;

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    const int64_t position = ((const summary_options *)layer->options)->position;
    if (position >= ft_positions_of(layer->in))
        return FT_REFUSE(error, "position", "the input has only %d positions",
                         ft_positions_of(layer->in));
    layer->out = (ft_shape){1, 1, layer->in.channels};
    return FT_OK;
}

// A row's result is the mean over its positions from `first` to `last` that count.
typedef struct {
    int first, last;
    bool skips_padding;
    float share;
} span;

static span span_of(const ft_layer *layer, const ft_layer_pass *pass, int row) {
    const summary_options *options = layer->options;
    span s = {0, ft_positions_of(layer->in) - 1, options->skip_padding, 1};
    while (s.skips_padding && s.last > 0 && ft_is_padding(pass, row, s.last))
        s.last--;
    if (layer->type == &ft_select) {
        s.first = s.last = options->position < 0 ? s.last : (int)options->position;
        s.skips_padding = false;
    }
    int count = 0;
    for (int i = s.first; i <= s.last; i++)
        count += !s.skips_padding || !ft_is_padding(pass, row, i);
    s.share = 1 / (float)FT_MAX(count, 1);
    return s;
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t channels = layer->in.channels;
    for (int row = 0; row < pass->rows; row++) {
        const span s = span_of(layer, pass, row);
        float *to = pass->output + row * ft_pitch(layer->out);
        memset(to, 0, channels * sizeof *to);
        for (int i = s.first; i <= s.last; i++)
            if (!s.skips_padding || !ft_is_padding(pass, row, i))
                ft_vector_combine(to, 1, to, s.share,
                                  pass->input + row * ft_pitch(layer->in) + i * channels, channels);
    }
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t channels = layer->in.channels;
    memset(pass->input_gradients, 0, pass->rows * ft_pitch(layer->in) * sizeof(float));
    for (int row = 0; row < pass->rows; row++) {
        const span s = span_of(layer, pass, row);
        const float *from = pass->output_gradients + row * ft_pitch(layer->out);
        for (int i = s.first; i <= s.last; i++)
            if (!s.skips_padding || !ft_is_padding(pass, row, i))
                ft_vector_combine(pass->input_gradients + row * ft_pitch(layer->in) + i * channels,
                                  s.share, from, 0, from, channels);
    }
}

static const ft_option options[] = {
    FT_OPTION(summary_options, position, FT_INTEGER, "-1", "[-1, 1e9]", "from 0; -1 is the last"),
    FT_OPTION(summary_options, skip_padding, FT_FLAG, "true", NULL,
              "leave out the positions whose token is 0"),
    {0}};

const ft_layer_type ft_average = {
    .component = {.name = "average",
                  .summary = "each channel's mean over all pixels or positions",
                  .options = options + 1,
                  .options_size = sizeof(summary_options)},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = ft_streaming_cost,
};

const ft_layer_type ft_select = {
    .component = {.name = "select",
                  .summary = "one position of a sequence",
                  .options = options,
                  .options_size = sizeof(summary_options)},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = ft_streaming_cost,
};
