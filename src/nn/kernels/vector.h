// The kernels behind nn/vector.h.
#ifndef FT_NN_KERNELS_VECTOR_H
#define FT_NN_KERNELS_VECTOR_H

#include <stdint.h>

#include "fedtrial/random.h"
#include "nn/kernels/isa.h"

typedef struct {
    void (*combine)(float *result, float a, const float *x, float b, const float *y, size_t count);
    double (*dot)(const float *x, const float *y, size_t count);
    bool (*fixed_add)(int64_t *sum, double weight, double scale, const float *after,
                      const float *before, size_t count);
    void (*fixed_take)(int64_t *sum, float *values, size_t count);
    void (*add_noise)(float *values, size_t count, float deviation, const ft_stream *stream);
    // Entry i becomes 0 with probability `rate`, and otherwise 1 / (1 - rate).
    void (*draw_dropout)(float *factors, size_t count, float rate, const ft_stream *stream);
} ft_vector_kernels;

extern const ft_vector_kernels FT_BUILDS(ft_vector);
#define FT_VECTOR FT_IN_USE(ft_vector)

#endif
