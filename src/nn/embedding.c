// Tables of learnt vectors: one for each token, or one that is added at each position.
#include "fedtrial/vector.h"
#include "nn/layer.h"

typedef struct {
    int64_t width, rows, fixed_token;
} table_options;

static void set_table(ft_layer *layer, int rows, int width) {
    layer->out = (ft_shape){layer->in.height, layer->in.width, width};
    layer->weights = (ft_weights){.units = rows,
                                  .filter = {1, 1, width},
                                  .line = width,
                                  .pitch = width,
                                  .dimensions = 2,
                                  .draw = FT_DRAW_NORMAL};
}

// The graph's builder gives `other` the vocabulary of the data, as its channels.
static ft_status infer_embedding(ft_layer *layer, ft_error *error) {
    const table_options *options = layer->options;
    const int vocabulary = layer->other.channels;
    if (!vocabulary || layer->inputs[0] != 0)
        return FT_REFUSE(error, "", "an embedding must come first, on data that is tokens");
    if (options->rows && options->rows < vocabulary)
        return FT_REFUSE(error, "rows", "the embedding has %d tokens, but the data has %d",
                         (int)options->rows, vocabulary);
    set_table(layer, options->rows ? (int)options->rows : vocabulary, (int)options->width);
    return FT_OK;
}

// A suite may have edited the row, so the token is kept inside the table.
static int token_at(const ft_layer *layer, const ft_layer_pass *pass, int row, size_t position) {
    const float token = pass->input[row * ft_pitch(layer->in) + position];
    return token >= 0 && token < (float)layer->weights.units ? (int)token : 0;
}

static void look_up(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t width = layer->out.channels;
    const float *table = pass->parameters + layer->weights.offset;
    for (int row = 0; row < pass->rows; row++)
        for (size_t i = 0; i < (size_t)ft_positions_of(layer->in); i++)
            ft_vector_copy(pass->output + row * ft_pitch(layer->out) + i * width,
                           table + token_at(layer, pass, row, i) * width, width);
}

static void scatter_gradients(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t width = layer->out.channels;
    for (int row = pass->skipped_rows; pass->gradient && row < pass->rows; row++)
        for (size_t i = 0; i < (size_t)ft_positions_of(layer->in); i++) {
            const int token = token_at(layer, pass, row, i);
            float *to = pass->gradient + layer->weights.offset + token * width;
            if (token != ((const table_options *)layer->options)->fixed_token)
                ft_vector_combine(to, 1, to, 1,
                                  pass->output_gradients + row * ft_pitch(layer->out) + i * width,
                                  width);
        }
}

static const ft_option embedding_table[] = {
    FT_OPTION(table_options, width, FT_INTEGER, NULL, "[1, 100000]", "numbers for each token"),
    FT_OPTION(table_options, rows, FT_INTEGER, "0", "[0, 16000000]", "tokens; 0 takes the data's"),
    FT_OPTION(table_options, fixed_token, FT_INTEGER, "-1", "[-1, 16000000]",
              "one that gets no gradient, as PyTorch's padding_idx; -1 for none"),
    {0}};

const ft_layer_type ft_embedding = {
    .component = {.name = "embedding",
                  .summary = "a learnt vector for each token",
                  .options = embedding_table,
                  .options_size = sizeof(table_options)},
    .infer_shapes = infer_embedding,
    .forward = look_up,
    .backward = scatter_gradients,
    .cost = ft_streaming_cost,
};

static ft_status infer_positions(ft_layer *layer, ft_error *error) {
    const int rows = (int)((const table_options *)layer->options)->rows;
    if (rows && rows < ft_positions_of(layer->in))
        return FT_REFUSE(error, "rows", "the table has %d positions, but the input has %d", rows,
                         ft_positions_of(layer->in));
    set_table(layer, rows ? rows : ft_positions_of(layer->in), layer->in.channels);
    return FT_OK;
}

static void add_positions(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    for (size_t at = 0; at < pass->rows * ft_pitch(layer->in); at += ft_pitch(layer->in))
        ft_vector_combine(pass->output + at, 1, pass->input + at, 1,
                          pass->parameters + layer->weights.offset, ft_shape_size(layer->in));
}

static void sum_gradients(const ft_layer *layer, void *state, const ft_layer_pass *pass) {
    (void)state;
    const size_t size = ft_shape_size(layer->in);
    for (int row = pass->skipped_rows; row < pass->rows; row++) {
        const size_t at = row * ft_pitch(layer->in);
        if (pass->gradient)
            ft_vector_combine(pass->gradient + layer->weights.offset, 1,
                              pass->gradient + layer->weights.offset, 1,
                              pass->output_gradients + at, size);
        if (pass->input_gradients)
            ft_vector_copy(pass->input_gradients + at, pass->output_gradients + at, size);
    }
}

static const ft_option positions_table[] = {FT_OPTION(table_options, rows, FT_INTEGER, "0",
                                                      "[0, 16000000]",
                                                      "positions; 0 takes the input's"),
                                            {0}};

const ft_layer_type ft_positions = {
    .component = {.name = "positions",
                  .summary = "adds a learnt vector to each position",
                  .options = positions_table,
                  .options_size = sizeof(table_options)},
    .infer_shapes = infer_positions,
    .forward = add_positions,
    .backward = sum_gradients,
    .cost = ft_streaming_cost,
};
