// Dropout. A row's mask depends only on the batch's stream, the layer and the row's place in it.
#include <string.h>

#include "nn/kernels/vector.h"
#include "nn/layer.h"

typedef struct {
    double rate;
} dropout_options;

typedef struct {
    float *factors; // laid out like the input
} dropout_state;

static void prepare(const ft_layer *layer, ft_space *space, void *state) {
    ((dropout_state *)state)->factors = ft_space_take(space, space->rows * ft_pitch(layer->in));
}

static void multiply(float *to, const float *from, const float *factors, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i] * factors[i];
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    const size_t pitch = ft_pitch(layer->in);
    if (!pass->noise) {
        memcpy(pass->output, pass->input, pass->rows * pitch * sizeof(float));
        return;
    }
    float *factors = ((const dropout_state *)state)->factors;
    const float rate = (float)((const dropout_options *)layer->options)->rate;
    for (int row = 0; row < pass->rows; row++) {
        const ft_stream stream = ft_stream_branch(
            pass->noise, (uint64_t)(pass->first_row + row) << 32 | layer->position);
        FT_VECTOR->draw_dropout(factors + row * pitch, ft_shape_size(layer->in), rate, &stream);
    }
    multiply(pass->output, pass->input, factors, pass->rows * pitch);
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    const size_t count = pass->rows * ft_pitch(layer->in);
    if (pass->noise)
        multiply(pass->input_gradients, pass->output_gradients,
                 ((const dropout_state *)state)->factors, count);
    else
        memcpy(pass->input_gradients, pass->output_gradients, count * sizeof(float));
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double values = ft_shape_size(layer->in);
    return (ft_layer_cost){.forward = 8 * values, .backward_input = 80 * values};
}

static const ft_option options[] = {FT_OPTION(dropout_options, rate, FT_REAL, NULL, "[0, 1)",
                                              "the chance that a value is zeroed in training"),
                                    {0}};

const ft_layer_type ft_dropout = {
    .component = {.name = "dropout",
                  .summary = "zeroes values at random in training, and scales up the rest",
                  .paper = "Srivastava et al., JMLR 2014",
                  .options = options,
                  .options_size = sizeof(dropout_options)},
    .infer_shapes = ft_keep_shape,
    .prepare = prepare,
    .state_size = sizeof(dropout_state),
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
