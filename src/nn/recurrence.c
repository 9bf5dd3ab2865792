// The recurrent half of an LSTM. A linear layer before it gives the inputs' part of the four gates,
// for all positions in one product. This layer adds the part of the last hidden state.
#include <string.h>

#include "fedtrial/vector.h"
#include "nn/kernels/pointwise.h"
#include "nn/kernels/rows.h"
#include "nn/layer.h"

enum { BACKWARD_UNITS = 15 }; // whole tiles of every set of kernels

typedef struct {
    float *strips; // the weights, copied for the forward pass, which reads them at each position
    float *gates, *gate_gradients; // laid out like the input
    float *cells;                  // like the output
    float *zeros;
    // For one position of each row.
    float *step_gradients, *hidden_gradients, *cell_gradients;
    int32_t *units, *strip_rows, *output_rows; // offsets
    int32_t *earlier_outputs, *later_gates;    // of each row's neighbouring positions
} recurrence_state;

static ft_status infer_shapes(ft_layer *layer, ft_error *error) {
    const ft_dense_options *options = layer->options;
    const int units = (int)options->units;
    if (layer->in.channels != 4 * units)
        return FT_REFUSE(error, "", "a recurrence of %d units needs four times as many inputs",
                         units);
    layer->out = (ft_shape){layer->in.height, layer->in.width, units};
    layer->weights = (ft_weights){.units = 4 * units,
                                  .filter = {1, 1, units},
                                  .pitch = (int)ft_pitch((ft_shape){1, 1, 4 * units}),
                                  .dimensions = 2,
                                  .transposed = true,
                                  .has_bias = options->bias};
    return FT_OK;
}

static void prepare(const ft_layer *layer, ft_space *space, void *memory) {
    recurrence_state *state = memory;
    const size_t rows = space->rows;
    const int units = layer->out.channels;
    const ft_shape pairs = {space->rows, ft_positions_of(layer->in) - 1, 1};
    state->gates = ft_space_take(space, rows * ft_pitch(layer->in));
    state->gate_gradients = ft_space_take(space, rows * ft_pitch(layer->in));
    state->cells = ft_space_take(space, rows * ft_pitch(layer->out));
    state->zeros = ft_space_take(space, units);
    state->step_gradients = ft_space_take(space, rows * layer->weights.pitch);
    state->hidden_gradients = ft_space_take(space, rows * units);
    state->cell_gradients = ft_space_take(space, rows * units);
    state->units = ft_space_steps(space, units, 1);
    state->strips = ft_space_take(space, (size_t)(4 * units + FT_WIDEST_STRIP) * units);
    state->strip_rows = ft_space_steps(space, units, ft_strip_width());
    state->output_rows = ft_space_steps(space, space->rows, ft_pitch(layer->out));
    state->earlier_outputs = ft_space_grid(space, pairs, 0, (int)ft_pitch(layer->out), units, 0);
    state->later_gates =
        ft_space_grid(space, pairs, 4 * units, (int)ft_pitch(layer->in), 4 * units, 0);
}

static size_t offset_in(ft_shape shape, int row, int position) {
    return row * ft_pitch(shape) + (size_t)position * shape.channels;
}

static ft_lstm_step step_at(const ft_layer *layer, const recurrence_state *state,
                            const ft_layer_pass *pass, int row, int position) {
    const int units = layer->out.channels;
    const size_t at = offset_in(layer->out, row, position);
    return (ft_lstm_step){units, state->gates + offset_in(layer->in, row, position),
                          position ? state->cells + at - units : state->zeros, state->cells + at,
                          pass->output + at};
}

static void fill_strips(const ft_layer *layer, const recurrence_state *state,
                        const float *weights) {
    const size_t units = layer->out.channels, columns = ft_padded(layer->weights.units);
    const size_t width = ft_strip_width();
    for (size_t k = 0; k < units; k++)
        for (size_t column = 0; column < columns; column += width)
            memcpy(state->strips + column * units + k * width,
                   weights + k * layer->weights.pitch + column,
                   FT_MIN(width, columns - column) * sizeof(float));
}

// Every other position takes the weights' pieces backwards, and so begins with those that are still
// in the cache.
static int start_of_piece(int i, int size, int total, int position) {
    return size * (position % 2 ? (total - 1) / size - i : i);
}

static void add_hidden_part(const ft_layer *layer, const recurrence_state *state,
                            const ft_layer_pass *pass, int position) {
    const int columns = layer->weights.units, width = ft_strip_width();
    for (int i = 0; i * width < columns; i++) {
        const int column = start_of_piece(i, width, columns, position);
        ft_multiply_in_blocks(
            &(ft_product){.rows = pass->rows,
                          .columns = FT_MIN(width, columns - column),
                          .depth = layer->out.channels,
                          .a = pass->output + offset_in(layer->out, 0, position - 1),
                          .a_rows = state->output_rows,
                          .a_depth = state->units,
                          .b = state->strips + (size_t)column * layer->out.channels,
                          .b_depth = state->strip_rows,
                          .sums = FT_SUMS_ADD,
                          .c = state->gates + offset_in(layer->in, 0, position) + column,
                          .c_pitch = ft_pitch(layer->in)});
    }
}

static void forward(const ft_layer *layer, void *memory, const ft_layer_pass *pass) {
    const recurrence_state *state = memory;
    const ft_weights *weights = &layer->weights;
    fill_strips(layer, state, pass->parameters + weights->offset);
    for (int position = 0; position < ft_positions_of(layer->in); position++) {
        for (int row = 0; row < pass->rows; row++) {
            const size_t at = offset_in(layer->in, row, position);
            ft_vector_combine(state->gates + at, 1, pass->input + at, 1,
                              pass->parameters + weights->bias_offset, weights->units);
        }
        if (position > 0)
            add_hidden_part(layer, state, pass, position);
        for (int row = 0; row < pass->rows; row++) {
            const ft_lstm_step step = step_at(layer, state, pass, row, position);
            FT_POINTWISE->lstm(&step);
        }
    }
}

static void pass_gradients_back(const ft_layer *layer, const recurrence_state *state,
                                const ft_layer_pass *pass, int position) {
    const ft_weights *weights = &layer->weights;
    const int units = layer->out.channels;
    for (int i = 0; i * BACKWARD_UNITS < units; i++) {
        const int unit = start_of_piece(i, BACKWARD_UNITS, units, position);
        FT_DOTS->multiply(
            &(ft_dots){.rows = pass->rows - pass->skipped_rows,
                       .columns = FT_MIN(BACKWARD_UNITS, units - unit),
                       .depth = (int)ft_padded(weights->units),
                       .x = state->step_gradients,
                       .x_pitch = weights->pitch,
                       .w = pass->parameters + weights->offset + (size_t)unit * weights->pitch,
                       .w_pitch = weights->pitch,
                       .y = state->hidden_gradients + unit,
                       .y_pitch = units});
    }
}

static void backward_through_time(const ft_layer *layer, const recurrence_state *state,
                                  const ft_layer_pass *pass, float *gate_gradients) {
    const ft_weights *weights = &layer->weights;
    const size_t units = layer->out.channels, rows = pass->rows - pass->skipped_rows;
    memset(state->hidden_gradients, 0, rows * units * sizeof(float));
    memset(state->cell_gradients, 0, rows * units * sizeof(float));
    for (int position = ft_positions_of(layer->in) - 1; position >= 0; position--) {
        for (size_t i = 0; i < rows; i++) {
            const int row = pass->skipped_rows + (int)i;
            const ft_lstm_step step = step_at(layer, state, pass, row, position);
            float *hidden = state->hidden_gradients + i * units;
            float *gates = state->step_gradients + i * weights->pitch;
            ft_vector_combine(hidden, 1, hidden, 1,
                              pass->output_gradients + offset_in(layer->out, row, position), units);
            FT_POINTWISE->lstm_backward(&step, hidden, state->cell_gradients + i * units, gates);
            ft_vector_copy(gate_gradients + offset_in(layer->in, row, position), gates, 4 * units);
        }
        if (position > 0)
            pass_gradients_back(layer, state, pass, position);
    }
}

static void backward(const ft_layer *layer, void *memory, const ft_layer_pass *pass) {
    const recurrence_state *state = memory;
    const ft_weights *weights = &layer->weights;
    const int first = pass->skipped_rows, pairs = ft_positions_of(layer->in) - 1;
    float *gate_gradients = pass->input_gradients ? pass->input_gradients : state->gate_gradients;
    backward_through_time(layer, state, pass, gate_gradients);
    if (!pass->gradient)
        return;
    ft_multiply_in_blocks(&(ft_product){.rows = layer->out.channels,
                                        .columns = weights->units,
                                        .depth = (pass->rows - first) * pairs,
                                        .a = pass->output,
                                        .a_rows = state->units,
                                        .a_depth = state->earlier_outputs + first * pairs,
                                        .b = gate_gradients,
                                        .b_depth = state->later_gates + first * pairs,
                                        .sums = FT_SUMS_ADD,
                                        .c = pass->gradient + weights->offset,
                                        .c_pitch = weights->pitch});
    for (int row = first; weights->has_bias && row < pass->rows; row++)
        FT_ROWS->add_rows(pass->gradient + weights->bias_offset,
                          gate_gradients + offset_in(layer->in, row, 0), weights->units, pairs + 1,
                          weights->units);
}

static ft_layer_cost cost(const ft_layer *layer) {
    const double products = (double)ft_shape_size(layer->in) * (layer->out.channels + 40);
    return (ft_layer_cost){1.5 * products, products, 1.5 * products};
}

const ft_layer_type ft_recurrence = {
    .component = {.name = "recurrence",
                  .options = ft_dense_table,
                  .options_size = sizeof(ft_dense_options)},
    .infer_shapes = infer_shapes,
    .prepare = prepare,
    .state_size = sizeof(recurrence_state),
    .forward = forward,
    .backward = backward,
    .cost = cost,
};
