// Layer normalisation, over the channels of each position.
#include "nn/kernels/pointwise.h"
#include "nn/layer.h"

typedef struct {
    double eps;
    bool bias;
} layernorm_options;

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    layer->weights = (ft_weights){.units = layer->in.channels,
                                  .filter = {1, 1, 1},
                                  .line = 1,
                                  .pitch = 1,
                                  .dimensions = 1,
                                  .has_bias = ((const layernorm_options *)layer->options)->bias,
                                  .draw = FT_DRAW_ONES};
    return ft_keep_shape(layer, error);
}

static ft_normed normed_at(const ft_layer *layer, const ft_layer_pass *pass, size_t at) {
    return (ft_normed){layer->in.channels, (float)((const layernorm_options *)layer->options)->eps,
                       pass->input + at, pass->parameters + layer->weights.offset,
                       pass->parameters + layer->weights.bias_offset};
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (int row = 0; row < pass->rows; row++)
        for (size_t i = 0; i < (size_t)ft_positions_of(layer->in); i++) {
            const size_t at = row * ft_pitch(layer->in) + i * layer->in.channels;
            const ft_normed normed = normed_at(layer, pass, at);
            FT_POINTWISE->layernorm(&normed, pass->output + at);
        }
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const ft_weights *weights = &layer->weights;
    float *weight = pass->gradient ? pass->gradient + weights->offset : NULL;
    float *bias = weight && weights->has_bias ? pass->gradient + weights->bias_offset : NULL;
    for (int row = pass->skipped_rows; row < pass->rows; row++)
        for (size_t i = 0; i < (size_t)ft_positions_of(layer->in); i++) {
            const size_t at = row * ft_pitch(layer->in) + i * layer->in.channels;
            const ft_normed normed = normed_at(layer, pass, at);
            FT_POINTWISE->layernorm_backward(
                &normed, pass->output_gradients + at,
                pass->input_gradients ? pass->input_gradients + at : NULL, weight, bias);
        }
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double values = ft_shape_size(layer->in);
    return (ft_layer_cost){25 * values, 30 * values, 15 * values};
}

static const ft_option options[] = {
    FT_OPTION(layernorm_options, eps, FT_REAL, "1e-5", "(0, 1]", "added to the variance"),
    FT_OPTION(layernorm_options, bias, FT_FLAG, "true", NULL, "whether each channel has a bias"),
    {0}};

const ft_layer_type ft_layernorm = {
    .component = {.name = "layernorm",
                  .summary = "normalises the channels of each position; goes before the ReLU too",
                  .paper = "Ba et al., 2016",
                  .options = options,
                  .options_size = sizeof(layernorm_options)},
    .infer_shapes = infer_shapes,
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
