// The interface of a layer. Each type of layer is one file, which holds its options, the shapes
// that follow from its input, and its forward and backward passes.
#ifndef FT_NN_LAYER_H
#define FT_NN_LAYER_H

#include "base/choice.h"
#include "fedtrial/step.h"
#include "nn/samples.h"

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
    int line, pitch; // floats from one row of a filter to the next, and from one unit to the next
    int dimensions;  // of PyTorch's tensor: 1 for a scale, 2 for a matrix, 4 for filters
    bool has_bias;
    size_t offset, bias_offset, end; // in the flat vector; multiples of 16
} ft_weights;

typedef struct {
    const ft_layer_type *type;
    const void *options;
    int position; // in the model's list
    ft_shape in, out;
    bool relu;
    bool pooled; // a convolution into which the following max-pool has been fused
    ft_weights weights;
} ft_layer;

// A chunk of a batch going through one layer. Rows lie ft_pitch() apart, and their values are
// padded with zeros. `output_gradients` and `input_gradients` are the loss's gradients with respect
// to those values, and `gradient` is its gradient with respect to the parameters.
typedef struct {
    int rows;
    // The backward pass leaves out this many rows at the start, so that it can give one row's
    // gradient. Always 0 for a dense layer, and for one without parameters.
    int skipped_rows;
    int64_t first_row;      // the chunk's place in its batch
    bool training;          // a backward pass will follow
    const ft_stream *noise; // NULL turns dropout off
    float *parameters;      // the whole model's; written only when `step` is set
    const float *input;
    float *output;
    const float *output_gradients; // already taken back through the layer's ReLU
    float *input_gradients;        // NULL when they are not wanted
    float *gradient;               // the whole model's, added to; NULL if the layer is frozen
    const ft_step *step;           // see `fuses_step`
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
    double forward, backward_weights, backward_input;
} ft_layer_cost;

struct ft_layer_type {
    ft_component component;
    bool has_relu; // a ReLU follows it
    // If the pass has a `step`, the backward pass updates the weights in place and need not store
    // their gradient. If not, a batch's first chunk overwrites that gradient, so nobody zeroes it.
    // Neither applies to the biases.
    bool fuses_step;
    // Sets `out` and the shape of the weights, or refuses.
    ft_status (*infer_shapes)(ft_layer *layer, ft_error *error);
    // Fills in the state, which is `state_size` bytes. May be NULL.
    void (*prepare)(const ft_layer *layer, ft_space *space, void *state);
    size_t state_size;
    void (*forward)(const ft_layer *layer, const void *state, const ft_layer_pass *pass);
    void (*backward)(const ft_layer *layer, const void *state, const ft_layer_pass *pass);
    ft_layer_cost (*cost)(const ft_layer *layer);

    // Shortcuts for clipping and curvature, which otherwise run the backward pass once a row.
    // The squared norm of one row's gradient of the parameters. May be NULL.
    double (*row_squared_norm)(const ft_layer *layer, const ft_layer_pass *pass, int row);
    // In each row, a weight's gradient is one input times one output's gradient. A backward pass
    // on the squares of both then gives the sum of the rows' squared gradients.
    bool has_product_gradients;
};

extern const ft_layer_type ft_dense, ft_conv, ft_pool, ft_groupnorm, ft_dropout;

// The head of the model `mean`: it ignores its input, and its biases are its outputs.
extern const ft_layer_type ft_constant;

typedef struct {
    int64_t units;
} ft_dense_options;

static inline int ft_shape_size(ft_shape shape) {
    return shape.height * shape.width * shape.channels;
}

static inline size_t ft_padded(size_t count) {
    return (count + 15) / 16 * 16;
}

// A pitch is the number of floats from one row to the next: PyTorch's stride. Multiples of 128 are
// avoided, since such rows would compete for the same few sets of the cache.
static inline size_t ft_pitch(ft_shape shape) {
    const size_t padded = ft_padded(ft_shape_size(shape));
    return padded % 128 ? padded : padded + 16;
}

#endif
