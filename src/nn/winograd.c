// With input d and filter g, a band's output is A' ((G g) * (B' d)). The matrices evaluate and
// interpolate polynomials at 0, 1, -1, 2, -2 and infinity.
#include "nn/winograd.h"

#include <string.h>

#include "nn/kernels/product.h"
#include "nn/kernels/rows.h"

enum { PARTS = FT_MIX_ROWS, BIAS_PART = 1 }; // the part at 1 enters every output row once

static const ft_mixing input_matrix = {{{4, 0, -5, 0, 1, 0},
                                        {0, -4, -4, 1, 1, 0},
                                        {0, 4, -4, -1, 1, 0},
                                        {0, -2, -1, 2, 1, 0},
                                        {0, 2, -1, -2, 1, 0},
                                        {0, 4, 0, -5, 0, 1}}};

// A: row i holds the first `terms` powers of point i. G is the same with its rows scaled.
static ft_mixing powers(int terms, bool scaled, bool transposed) {
    static const float points[] = {0, 1, -1, 2, -2};
    static const float scales[] = {1.F / 4, -1.F / 6, -1.F / 6, 1.F / 24, 1.F / 24};
    ft_mixing matrix = {0};
    for (int i = 0; i < PARTS - 1; i++) {
        float power = scaled ? scales[i] : 1;
        for (int j = 0; j < terms; j++) {
            *(transposed ? &matrix.at[j][i] : &matrix.at[i][j]) = power;
            power *= points[i];
        }
    }
    *(transposed ? &matrix.at[terms - 1][PARTS - 1] : &matrix.at[PARTS - 1][terms - 1]) = 1;
    return matrix;
}

static int band_height(int kernel) {
    return PARTS + 1 - kernel;
}

static int band_count(int kernel, int height) {
    return (height + band_height(kernel) - 1) / band_height(kernel);
}

// The products must be long enough to repay the transforms.
bool ft_winograd_pays(const ft_weights *weights, ft_shape out) {
    const int kernel = weights->filter.height;
    return kernel >= 3 && kernel <= 5 && kernel * weights->filter.channels >= 24 &&
           out.channels >= 12 && out.height * out.width >= 32 &&
           PARTS * band_count(kernel, out.height) < kernel * out.height;
}

static ft_banded new_banded(ft_shape in, ft_shape out, int kernel, size_t filters_part,
                            ft_space *space) {
    ft_banded b = {in, out, kernel, band_count(kernel, out.height), .filters_part = filters_part};
    b.inputs_part = ft_pitch((ft_shape){b.bands, in.width, in.channels});
    b.sums_part = ft_pitch((ft_shape){b.bands, out.width, out.channels});
    b.inputs = ft_space_take(space, PARTS * b.inputs_part);
    b.sums = ft_space_take(space, PARTS * b.sums_part);
    b.filters = ft_space_take(space, PARTS * filters_part);
    b.corners = ft_space_grid(space, (ft_shape){b.bands, out.width, 1}, 0, in.width * in.channels,
                              in.channels, 0);
    b.input_taps = ft_space_steps(space, kernel * in.channels, 1);
    return b;
}

void ft_winograd_prepare(ft_winograd *state, const ft_weights *weights, ft_shape in, ft_shape out,
                         const ft_shape *bordered, ft_space *space) {
    const int kernel = weights->filter.height, line = weights->line;
    const size_t lanes = ft_padded(out.channels);
    state->weights = weights;
    state->forward = new_banded(in, out, kernel, line * lanes, space);
    state->forward.filter_taps = ft_space_steps(space, kernel * in.channels, lanes);
    if (!bordered)
        return;
    const ft_shape unpadded = {bordered->height - kernel + 1, bordered->width - kernel + 1,
                               in.channels};
    state->backward = new_banded(*bordered, unpadded, kernel, (size_t)line * out.channels, space);
    state->backward.filter_taps = ft_space_grid(space, (ft_shape){1, kernel, out.channels},
                                                (kernel - 1) * in.channels, 0, -in.channels, line);
    state->filters = ft_space_steps(space, out.channels, 1);
    state->positions = ft_space_steps(space, state->forward.bands * out.width, out.channels);
}

// Mixes the `height` rows at the top of each band of an image into parts.
static void split_bands(const ft_banded *b, const ft_mixing *matrix, int height, ft_shape shape,
                        const float *image, float *parts, size_t part) {
    const int length = shape.width * shape.channels;
    for (int band = 0, y = 0; band < b->bands; band++, y += band_height(b->kernel))
        FT_ROWS->mix(
            matrix, length, (ft_mixed){parts + band * length, (ptrdiff_t)part, PARTS},
            (ft_mixed){(float *)image + y * length, length, FT_MIN(height, shape.height - y)},
            FT_SUMS_SET);
}

void ft_winograd_start_forward(const ft_winograd *state, const float *packed) {
    const ft_banded *b = &state->forward;
    const ft_mixing matrix = powers(b->kernel, true, false);
    const ptrdiff_t part = (ptrdiff_t)b->filters_part;
    FT_ROWS->mix(&matrix, (int)part, (ft_mixed){b->filters, part, PARTS},
                 (ft_mixed){(float *)packed, part, b->kernel}, FT_SUMS_SET);
}

void ft_winograd_run(const ft_banded *banded, const float *image, const float *bias, bool relu,
                     float *output) {
    const ft_banded *b = banded;
    split_bands(b, &input_matrix, PARTS, b->in, image, b->inputs, b->inputs_part);
    for (int part = 0; part < PARTS; part++)
        FT_PRODUCT->multiply(&(ft_product){.rows = b->bands * b->out.width,
                                           .columns = b->out.channels,
                                           .depth = b->kernel * b->in.channels,
                                           .a = b->inputs + part * b->inputs_part,
                                           .a_rows = b->corners,
                                           .a_depth = b->input_taps,
                                           .b = b->filters + part * b->filters_part,
                                           .b_depth = b->filter_taps,
                                           .bias = part == BIAS_PART ? bias : NULL,
                                           .c = b->sums + part * b->sums_part,
                                           .c_pitch = b->out.channels});
    const int length = b->out.width * b->out.channels, height = band_height(b->kernel);
    const ft_mixing matrix = powers(height, false, true);
    for (int band = 0, y = 0; band < b->bands; band++, y += height)
        FT_ROWS->mix(&matrix, length,
                     (ft_mixed){output + y * length, length, FT_MIN(height, b->out.height - y)},
                     (ft_mixed){b->sums + band * length, (ptrdiff_t)b->sums_part, PARTS},
                     relu ? FT_SUMS_RELU : FT_SUMS_SET);
}

// The forward pass no longer needs its transformed filters, so the gradient is summed in their
// memory.
void ft_winograd_start_backward(const ft_winograd *state, const float *weights) {
    const ft_banded *b = &state->backward;
    const ft_mixing matrix = powers(b->kernel, true, false);
    const int line = state->weights->line, pitch = state->weights->pitch;
    for (int filter = 0; filter < state->weights->units; filter++)
        FT_ROWS->mix(&matrix, line,
                     (ft_mixed){b->filters + filter * line, (ptrdiff_t)b->filters_part, PARTS},
                     (ft_mixed){(float *)weights + (filter + 1) * pitch - line, -line, b->kernel},
                     FT_SUMS_SET);
    memset(state->forward.filters, 0, PARTS * state->forward.filters_part * sizeof(float));
}

void ft_winograd_add_gradient(const ft_winograd *state, const float *image,
                              const float *gradients) {
    const ft_banded *b = &state->forward;
    const ft_mixing matrix = powers(band_height(b->kernel), false, false);
    split_bands(b, &input_matrix, PARTS, b->in, image, b->inputs, b->inputs_part);
    split_bands(b, &matrix, band_height(b->kernel), b->out, gradients, b->sums, b->sums_part);
    for (int part = 0; part < PARTS; part++)
        FT_PRODUCT->multiply(&(ft_product){.rows = b->out.channels,
                                           .columns = state->weights->line,
                                           .depth = b->bands * b->out.width,
                                           .a = b->sums + part * b->sums_part,
                                           .a_rows = state->filters,
                                           .a_depth = state->positions,
                                           .b = b->inputs + part * b->inputs_part,
                                           .b_depth = b->corners,
                                           .sums = FT_SUMS_ADD,
                                           .c = b->filters + part * b->filters_part,
                                           .c_pitch = state->weights->line});
}

void ft_winograd_finish_backward(const ft_winograd *state, float *gradient) {
    const ft_banded *b = &state->forward;
    const ft_mixing matrix = powers(b->kernel, true, true);
    const int line = state->weights->line, pitch = state->weights->pitch;
    for (int filter = 0; filter < state->weights->units; filter++)
        FT_ROWS->mix(&matrix, line, (ft_mixed){gradient + filter * pitch, line, b->kernel},
                     (ft_mixed){b->filters + filter * line, (ptrdiff_t)b->filters_part, PARTS},
                     FT_SUMS_ADD);
}
