// Group normalisation: y = weight (x - mean) / sqrt(variance + eps) + bias, with one mean and one
// variance for each group of channels in each row.
#include <math.h>
#include <string.h>

#include "nn/kernels/channels.h"
#include "nn/layer.h"

typedef struct {
    int64_t groups;
    double eps;
} groupnorm_options;

// Everything is kept by channel, with a group's number repeated for each of its channels.
typedef struct {
    float *means, *scales; // for each row; a scale is 1 / deviation
    float *first, *second, *gain, *shift, *weight;
    int members; // channels in a group
} groupnorm_state;

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    const int groups = (int)((const groupnorm_options *)layer->options)->groups;
    const ft_shape in = layer->in;
    if (in.channels % groups)
        return FT_REFUSE(
            error, "groups",
            "%d groups do not divide the channels of a %dx%dx%d input (channels x height x width)",
            groups, in.channels, in.height, in.width);
    layer->out = in;
    layer->weights = (ft_weights){.units = in.channels,
                                  .filter = {1, 1, 1},
                                  .line = 1,
                                  .pitch = 1,
                                  .dimensions = 1,
                                  .has_bias = true,
                                  .draw = FT_DRAW_ONES};
    return FT_OK;
}

static void prepare(const ft_layer *layer, ft_space *space, void *memory) {
    groupnorm_state *state = memory;
    const size_t channels = layer->in.channels;
    state->members = (int)(channels / ((const groupnorm_options *)layer->options)->groups);
    state->means = ft_space_take(space, space->rows * channels);
    state->scales = ft_space_take(space, space->rows * channels);
    float **scratch[] = {&state->first, &state->second, &state->gain, &state->shift,
                         &state->weight};
    for (int i = 0; i < FT_COUNT(scratch); i++)
        *scratch[i] = ft_space_take(space, channels);
}

// Turns sums by channel, times `weights` if given, into means over each group's values.
static void average_groups(ft_shape shape, int members, const float *sums, const float *weights,
                           float *means) {
    for (int start = 0; start < shape.channels; start += members) {
        double total = 0;
        for (int c = start; c < start + members; c++)
            total += weights ? (double)sums[c] * weights[c] : sums[c];
        const float mean = (float)(total / ((double)shape.height * shape.width * members));
        for (int c = start; c < start + members; c++)
            means[c] = mean;
    }
}

static void forward(const ft_layer *layer, void *memory, const ft_layer_pass *pass) {
    const groupnorm_state *state = memory;
    const ft_shape shape = layer->in;
    const float *weights = pass->parameters + layer->weights.offset;
    const float eps = (float)((const groupnorm_options *)layer->options)->eps;
    for (int row = 0; row < pass->rows; row++) {
        const size_t at = row * ft_pitch(shape);
        float *means = state->means + row * shape.channels,
              *scales = state->scales + row * shape.channels;
        memset(means, 0, shape.channels * sizeof *means);
        FT_CHANNELS->moments(shape, pass->input + at, means, NULL, state->first, state->second);
        average_groups(shape, state->members, state->first, NULL, means);
        FT_CHANNELS->moments(shape, pass->input + at, means, NULL, state->first, state->second);
        average_groups(shape, state->members, state->second, NULL, scales);
        for (int c = 0; c < shape.channels; c++) {
            // An overflowing variance must not pass for a scale of 0.
            scales[c] = isinf(scales[c]) ? NAN : 1 / sqrtf(scales[c] + eps);
            state->gain[c] = weights[c] * scales[c];
        }
        const ft_affine map = {means, state->gain, pass->parameters + layer->weights.bias_offset,
                               .relu = layer->relu};
        FT_CHANNELS->affine(shape, &map, pass->input + at, NULL, pass->output + at);
    }
}

// With u = x - mean and g = weight dy:  dx = scale (g - mean(g) - u scale^2 mean(g u)).
static void backward(const ft_layer *layer, void *memory, const ft_layer_pass *pass) {
    const groupnorm_state *state = memory;
    const ft_shape shape = layer->in;
    const float *weights = pass->parameters + layer->weights.offset;
    for (int row = pass->skipped_rows; row < pass->rows; row++) {
        const size_t at = row * ft_pitch(shape);
        const float *means = state->means + row * shape.channels,
                    *scales = state->scales + row * shape.channels;
        FT_CHANNELS->moments(shape, pass->input + at, means, pass->output_gradients + at,
                             state->first, state->second);
        average_groups(shape, state->members, state->first, weights, state->shift);
        average_groups(shape, state->members, state->second, weights, state->gain);
        for (int c = 0; pass->gradient && c < shape.channels; c++) {
            pass->gradient[layer->weights.offset + c] += state->second[c] * scales[c];
            pass->gradient[layer->weights.bias_offset + c] += state->first[c];
        }
        for (int c = 0; c < shape.channels; c++) {
            state->gain[c] *= -scales[c] * scales[c] * scales[c];
            state->shift[c] *= -scales[c];
            state->weight[c] = weights[c] * scales[c];
        }
        const ft_affine map = {means, state->gain, state->shift, state->weight, .relu = false};
        if (pass->input_gradients)
            FT_CHANNELS->affine(shape, &map, pass->input + at, pass->output_gradients + at,
                                pass->input_gradients + at);
    }
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double values = ft_shape_size(layer->in);
    return (ft_layer_cost){30 * values, 25 * values, 15 * values};
}

static const ft_option options[] = {
    FT_OPTION(groupnorm_options, groups, FT_INTEGER, NULL, "[1, 1000000]",
              "the number of groups, which must divide the channels"),
    FT_OPTION(groupnorm_options, eps, FT_REAL, "1e-5", "(0, 1]", "added to the variance"),
    {0}};

const ft_layer_type ft_groupnorm = {
    .component = {.name = "groupnorm",
                  .summary =
                      "normalises groups of channels; goes before the ReLU of the layer it follows",
                  .paper = "Wu and He, ECCV 2018",
                  .options = options,
                  .options_size = sizeof(groupnorm_options)},
    .fuses_relu = true,
    .infer_shapes = infer_shapes,
    .prepare = prepare,
    .state_size = sizeof(groupnorm_state),
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
