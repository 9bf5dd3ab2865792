// Activation functions as layers of their own. Most ReLUs are fused into the layer before.
#include "nn/kernels/pointwise.h"
#include "nn/layer.h"

typedef struct {
    enum { EXACT, BY_TANH } approximate;
} gelu_options;

static ft_activation function_of(const ft_layer *layer) {
    if (layer->type == &ft_gelu)
        return ((const gelu_options *)layer->options)->approximate ? FT_GELU_TANH : FT_GELU;
    return layer->type == &ft_relu   ? FT_RELU
           : layer->type == &ft_tanh ? FT_TANH
           : layer->type == &ft_silu ? FT_SILU
                                     : FT_SIGMOID;
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (size_t at = 0; at < pass->rows * ft_pitch(layer->in); at += ft_pitch(layer->in))
        FT_POINTWISE->activate(function_of(layer), pass->input + at, pass->output + at,
                               ft_shape_size(layer->in));
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (size_t at = 0; at < pass->rows * ft_pitch(layer->in); at += ft_pitch(layer->in))
        FT_POINTWISE->activate_backward(function_of(layer), pass->input + at,
                                        pass->output_gradients + at, pass->input_gradients + at,
                                        ft_shape_size(layer->in));
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double values = (layer->type == &ft_relu ? 10.0 : 40.0) * ft_shape_size(layer->in);
    return (ft_layer_cost){.forward = values, .backward_input = values};
}

static const ft_option gelu_table[] = {
    FT_OPTION(gelu_options, approximate, FT_WORD, "none", "none|tanh", "as in PyTorch"), {0}};

#define ACTIVATION(...)                                                                            \
    {                                                                                              \
        {__VA_ARGS__}, .infer_shapes = ft_keep_shape, .forward = forward, .backward = backward,    \
                       .cost = cost                                                                \
    }

const ft_layer_type ft_relu = ACTIVATION(.name = "relu", .summary = "max(x, 0)");
const ft_layer_type ft_tanh =
    ACTIVATION(.name = "tanh", .summary = "tanh(x), in place of the ReLU");
const ft_layer_type ft_sigmoid =
    ACTIVATION(.name = "sigmoid", .summary = "1 / (1 + exp(-x)), in place of the ReLU");
const ft_layer_type ft_silu =
    ACTIVATION(.name = "silu", .summary = "x sigmoid(x), in place of the ReLU");
const ft_layer_type ft_gelu =
    ACTIVATION(.name = "gelu",
               .summary = "x times the normal distribution function, in place of the ReLU",
               .options = gelu_table, .options_size = sizeof(gelu_options));
