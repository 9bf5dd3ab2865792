// Convolution by Winograd's minimal filtering (Lavin and Gray, CVPR 2016), down the columns only.
//
// A band is 6 rows of input. It gives 7 - k rows of output from 6 one-row convolutions, where the
// direct way takes k (7 - k): that is 12 for k = 3, and 10 for k = 5.
#ifndef FT_NN_WINOGRAD_H
#define FT_NN_WINOGRAD_H

#include "nn/layer.h"

// Each buffer holds 6 parts, one for each of the one-row convolutions.
typedef struct {
    ft_shape in, out;
    int kernel, bands;
    float *inputs, *filters, *sums;
    size_t inputs_part, filters_part, sums_part;
    const int32_t *corners, *input_taps, *filter_taps;
} ft_banded;

typedef struct {
    const ft_weights *weights;
    ft_banded forward, backward; // the second takes the output's gradients, with their border
    const int32_t *filters, *positions;
} ft_winograd;

bool ft_winograd_pays(const ft_weights *weights, ft_shape out);

// `in` has its padding. `bordered` is NULL if there will be no backward pass.
void ft_winograd_prepare(ft_winograd *state, const ft_weights *weights, ft_shape in, ft_shape out,
                         const ft_shape *bordered, ft_space *space);

// Forward: take the transposed weights, then run each image.
void ft_winograd_start_forward(const ft_winograd *state, const float *packed);
void ft_winograd_run(const ft_banded *banded, const float *image, const float *bias, bool relu,
                     float *output);

// Backward: take the weights; for each image run `backward` and add to the gradient; then finish.
void ft_winograd_start_backward(const ft_winograd *state, const float *weights);
void ft_winograd_add_gradient(const ft_winograd *state, const float *image, const float *gradients);
void ft_winograd_finish_backward(const ft_winograd *state, float *gradient);

#endif
