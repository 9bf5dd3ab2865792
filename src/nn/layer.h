// What a layer is, inside this folder. A type of layer is one file: its options, how it fits its
// input, and its two passes.
#ifndef FT_NN_LAYER_H
#define FT_NN_LAYER_H

#include "nn/model.h"

enum {
    FT_MAX_LAYERS = 100,
    FT_MAX_PARAMETERS = 250000000, // with their padding
    FT_MAX_ACTIVATIONS = 16000000, // of one layer, for one row
};

typedef struct ft_layer_type ft_layer_type;

// Weight (unit, y, x, channel) lies at offset + unit pitch + y line + x filter.channels + channel.
typedef struct {
    int units; // 0 in a layer without parameters
    ft_shape filter;
    int line, pitch;
    int dimensions; // of PyTorch's tensor: 1 for a scale, 2 for a matrix, 4 for filters
    bool has_bias;
    size_t offset, bias_offset, end; // in the flat vector; multiples of 16
} ft_weights;

typedef struct {
    const ft_layer_type *type;
    const void *options;
    int position; // in the model's list
    ft_shape in, out;
    bool relu;
    bool pooled; // it has taken over the pool that followed it
    ft_weights weights;
} ft_layer;

// A chunk of a batch going through one layer. Rows lie ft_pitch() apart, and their values are
// padded with zeros. A slope is the gradient of the loss at a value.
typedef struct {
    int rows;
    int skipped; // rows that a backward pass leaves out; 0 if it is dense or has no parameters
    int64_t first_row;      // the chunk's place in its batch
    bool training;          // a backward pass will follow
    const ft_stream *noise; // NULL turns dropout off
    float *parameters;      // whole; written only by a step
    const float *input;
    float *output;
    const float *output_slopes; // before the ReLU
    float *input_slopes;        // NULL when they are not wanted
    float *gradient;            // whole, and added to; NULL when the layer is frozen
    const ft_step *step;        // see `owns_weights`
} ft_layer_pass;

// Hands out a layer's working memory; without an arena it only counts.
typedef struct {
    ft_arena *arena;
    int rows; // the most in a chunk
    double bytes;
} ft_space;

// Room for `count` floats or offsets, and for the slack that a kernel may touch.
void *ft_space_take(ft_space *space, size_t count);

// A table of 0, step, 2 step, ...
int32_t *ft_space_steps(ft_space *space, int count, size_t step);

// A table of start + y by_row + x by_column + c by_channel, for each (y, x, c) of a grid.
int32_t *ft_space_grid(ft_space *space, ft_shape grid, int start, int by_row, int by_column,
                       int by_channel);

// The time of a pass for one row, in multiply-adds at the CPU's peak rate.
typedef struct {
    double forward, to_weights, to_input;
} ft_layer_work;

struct ft_layer_type {
    ft_component component;
    bool rectifies; // a ReLU follows it
    // Its backward pass sets the weights' gradient in a batch's first chunk, instead of adding to
    // it; given a step, it takes that instead. The biases are treated like any others.
    bool owns_weights;
    // Sets `out` and the shape of the weights, or refuses.
    ft_status (*fit)(ft_layer *layer, ft_error *error);
    // Fills in the state, which is `state_size` bytes. May be NULL.
    void (*prepare)(const ft_layer *layer, ft_space *space, void *state);
    size_t state_size;
    void (*forward)(const ft_layer *layer, const void *state, const ft_layer_pass *pass);
    void (*backward)(const ft_layer *layer, const void *state, const ft_layer_pass *pass);
    ft_layer_work (*work)(const ft_layer *layer);
};

extern const ft_layer_type ft_dense, ft_conv, ft_pool, ft_groupnorm, ft_dropout;

// The head of the model `mean`: it ignores its input, and its biases are its outputs.
extern const ft_layer_type ft_constant;

typedef struct {
    int64_t units;
} ft_dense_options;

// A loss takes one row's outputs.
typedef struct {
    ft_component component;
    // Sets the number of outputs, or refuses.
    ft_status (*fit)(const ft_samples *samples, int *outputs, ft_error *error);
    // Returns the loss, and sets `slopes` to its gradient times `scale`.
    float (*measure)(const ft_samples *samples, int32_t row, const float *outputs, float scale,
                     float *slopes);
    int32_t (*predict)(const float *outputs, int count);
} ft_loss;

// ln(p / (1 - p)) for the label's chance p. A single output is the logit of class 1.
float ft_margin(const float *outputs, int count, int32_t label);

struct ft_model {
    ft_layer *layers; // the last is the head
    int count;
    const ft_loss *loss;
    ft_tensor *tensors;
    int tensor_count;
    const float *start; // portable; NULL when the first parameters are drawn
    uint64_t start_digest;
};

static inline const ft_layer *ft_head(const ft_model *model) {
    return &model->layers[model->count - 1];
}

// Lists the tensors, once every layer is in place.
void ft_model_list_tensors(ft_arena *arena, ft_model *model);

// Takes the start from a file, once the tensors are listed. Of a stored run's file it takes the
// final model, or the `initial` one.
ft_status ft_model_read_start(ft_arena *arena, const char *path, bool initial, ft_model *model,
                              ft_error *error);

// What ft_net_create takes.
double ft_net_bytes(const ft_model *model);

static inline int ft_shape_size(ft_shape shape) {
    return shape.height * shape.width * shape.channels;
}

static inline size_t ft_padded(size_t count) {
    return (count + 15) / 16 * 16;
}

// Floats from one row to the next. Large powers of two would crowd into a few sets of the cache.
static inline size_t ft_pitch(ft_shape shape) {
    const size_t padded = ft_padded(ft_shape_size(shape));
    return padded % 128 ? padded : padded + 16;
}

#endif
