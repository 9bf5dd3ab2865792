// A fully connected layer. Each unit's weights are one row, padded like a row of the input.
#include "fedtrial/vector.h"
#include "nn/kernels/product.h"
#include "nn/kernels/rows.h"
#include "nn/kernels/update.h"
#include "nn/layer.h"

typedef struct {
    int32_t *units, *weight_rows, *output_rows; // offsets
} dense_state;

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    (void)error;
    const ft_dense_options *options = layer->options;
    const int units = (int)options->units;
    layer->out = (ft_shape){1, 1, units};
    layer->weights = (ft_weights){.units = units,
                                  .filter = layer->in,
                                  .line = layer->in.width * layer->in.channels,
                                  .pitch = (int)ft_pitch(layer->in),
                                  .dimensions = 2,
                                  .has_bias = options->bias};
    return FT_OK;
}

static void prepare(const ft_layer *layer, ft_space *space, void *memory) {
    dense_state *state = memory;
    state->units = ft_space_steps(space, layer->weights.units, 1);
    state->weight_rows = ft_space_steps(space, layer->weights.units, layer->weights.pitch);
    state->output_rows = ft_space_steps(space, space->rows, ft_pitch(layer->out));
}

static void forward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const ft_weights *weights = &layer->weights;
    const ft_dots dots = {.rows = pass->rows,
                          .columns = weights->units,
                          .depth = (int)ft_padded(ft_shape_size(layer->in)),
                          .x = pass->input,
                          .x_pitch = weights->pitch,
                          .w = pass->parameters + weights->offset,
                          .w_pitch = weights->pitch,
                          .y = pass->output,
                          .y_pitch = ft_pitch(layer->out)};
    FT_DOTS->multiply(&dots);
    FT_ROWS->add_bias(dots.y, dots.y_pitch, dots.rows, dots.columns,
                      pass->parameters + weights->bias_offset, layer->relu);
}

static void backward_input(const ft_layer *layer, const dense_state *state,
                           const ft_layer_pass *pass) {
    const int columns = (int)ft_padded(ft_shape_size(layer->in));
    const int block = 48 * FT_MAX(1, FT_BLOCK_FLOATS / 48 / layer->weights.units); // whole tiles
    for (int first = 0; first < columns; first += block)
        FT_PRODUCT->multiply(&(ft_product){.rows = pass->rows,
                                           .columns = FT_MIN(block, columns - first),
                                           .depth = layer->weights.units,
                                           .a = pass->output_gradients,
                                           .a_rows = state->output_rows,
                                           .a_depth = state->units,
                                           .b = pass->parameters + layer->weights.offset + first,
                                           .b_depth = state->weight_rows,
                                           .c = pass->input_gradients + first,
                                           .c_pitch = layer->weights.pitch});
}

static void backward(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    const ft_weights *weights = &layer->weights;
    if (pass->input_gradients)
        backward_input(layer, state, pass);
    if (!pass->gradient)
        return;
    FT_UPDATE->outer(&(ft_outer){.rows = pass->rows,
                                 .units = weights->units,
                                 .gradients = pass->output_gradients,
                                 .gradients_pitch = ft_pitch(layer->out),
                                 .inputs = pass->input,
                                 .pitch = weights->pitch,
                                 .parameters = pass->parameters,
                                 .gradient = pass->gradient,
                                 .offset = weights->offset,
                                 .step = pass->step,
                                 .adds = pass->first_row > 0});
    if (weights->has_bias)
        FT_ROWS->add_rows(pass->gradient + weights->bias_offset, pass->output_gradients,
                          ft_pitch(layer->out), pass->rows, weights->units);
}

// A row's gradient is the outer product of its output gradients and its input, with an input of 1
// for the bias. Its squared norm is therefore the product of theirs.
static double row_squared_norm(const ft_layer *layer, const ft_layer_pass *pass, int row,
                               bool weight, bool bias) {
    const float *gradients = pass->output_gradients + row * ft_pitch(layer->out);
    const float *input = pass->input + row * ft_pitch(layer->in);
    return ft_vector_dot(gradients, gradients, layer->weights.units) *
           ((weight ? ft_vector_dot(input, input, ft_shape_size(layer->in)) : 0) + bias);
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double products = 1.1 * layer->weights.units * layer->weights.pitch;
    return (ft_layer_cost){products, products, products};
}

const ft_option ft_dense_table[] = {
    FT_OPTION(ft_dense_options, units, FT_INTEGER, NULL, "[1, 1000000]", "the number of outputs"),
    FT_OPTION(ft_dense_options, bias, FT_FLAG, "true", NULL, "whether each output has a bias"),
    {0}};

const ft_layer_type ft_dense = {
    .component = {.name = "dense",
                  .summary = "a fully connected layer, then ReLU; in a sequence, at each position",
                  .options = ft_dense_table,
                  .options_size = sizeof(ft_dense_options)},
    .fuses_relu = true,
    .fuses_step = true,
    .infer_shapes = infer_shapes,
    .prepare = prepare,
    .state_size = sizeof(dense_state),
    .forward = forward,
    .backward = backward,
    .cost = cost,
    .row_squared_norm = row_squared_norm,
    .has_product_gradients = true,
};
