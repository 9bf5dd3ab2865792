// Kernels for a convolution that is fused with its ReLU and 2 x 2 max-pool.
//
// A cell is one pooled position. A patch is the part of the input under the filter, and is named by
// the offset of its corner. Every buffer may be read FT_SLACK floats past its end.
#ifndef FT_NN_KERNELS_POOLED_H
#define FT_NN_KERNELS_POOLED_H

#include "nn/kernels/isa.h"
#include "nn/samples.h"

enum { FT_PLANES_CHANNELS = 12, FT_SLACK = 2 * 16 * FT_PLANES_CHANNELS };

typedef struct {
    ft_shape in, out; // padded, and pooled
    int kernel;
    int line, pitch;            // in the weights: floats to a row of a filter, and to a filter
    size_t in_pitch, out_pitch; // floats to an image; argmax lie like the output
    const int32_t *corners;     // the offsets of each cell's four patches
} ft_pooled;

// With few filters the lanes hold cells, not channels. The image is split into planes, one for each
// channel and each parity of row and column, in which one tap of neighbouring cells is contiguous.
typedef struct {
    int width;           // of a plane
    int size;            // floats to a plane, with 32 to spare; a multiple of 16
    float *inputs;       // [row parity][column parity][channel]
    float *outputs;      // each filter's maxima, then each filter's argmax
    const int32_t *taps; // five numbers each: its place in a filter, and in `inputs` for each patch
    const int32_t *cells; // one plane: each cell's first corner
} ft_planes;

typedef struct {
    void (*forward)(const ft_pooled *shape, const ft_planes *planes, const float *weights,
                    const float *bias, const float *image, float *output, int32_t *argmax);
} ft_planes_kernels;

extern const ft_planes_kernels FT_BUILDS(ft_planes);
#define FT_PLANES FT_IN_USE(ft_planes)

typedef struct {
    int32_t start, end; // its entries
    int32_t target;     // the offset that their sum is added to
} ft_list;

// The pool passes a gradient to one patch in four, and ReLU zeroes many of those. So the backward
// pass lists the gradients that are not zero, and computes with those alone.
typedef struct {
    int images;
    const float *gradients; // the gradient at the output, already 0 where ReLU gave 0
    const int32_t *argmax;
    // Room for an entry for each output and 16 for each filter, and a list for each patch or
    // filter.
    int32_t *offsets;
    float *factors;
    ft_list *lists;
} ft_sparse;

// Both add to `gradient`. The first leaves stray sums in the padding of the filters.
typedef struct {
    void (*backward_weights)(const ft_pooled *shape, const ft_sparse *sparse, const float *input,
                             float *gradient);
    void (*backward_input)(const ft_pooled *shape, const ft_sparse *sparse, const float *weights,
                           float *gradient);
} ft_sparse_kernels;

extern const ft_sparse_kernels FT_BUILDS(ft_sparse);
#define FT_SPARSE FT_IN_USE(ft_sparse)
#define FT_NARROW_SPARSE FT_BUILD_FOR(ft_sparse, FT_MIN(ft_isa_of_vectors(), FT_AVX2))

#endif
