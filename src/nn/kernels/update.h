// Gradients of dense layers, and steps of gradient descent.
#ifndef FT_NN_KERNELS_UPDATE_H
#define FT_NN_KERNELS_UPDATE_H

#include <stddef.h>

#include "fedtrial/step.h"
#include "nn/kernels/isa.h"

// g(unit, n) = the sum over rows of gradients[row gradients_pitch + unit] inputs[row pitch + n]
// It belongs at gradient[offset + unit pitch + n]. The pitch is a multiple of 16.
typedef struct {
    int rows, units;
    const float *gradients, *inputs;
    size_t gradients_pitch, pitch;
    float *parameters, *gradient;
    size_t offset;
    const ft_step *step; // if set, the parameters take this step along g, and g need not be stored
    bool adds;           // otherwise g is added to the gradient, or replaces it
} ft_outer;

typedef struct {
    void (*outer)(const ft_outer *outer);
    // Steps the entries from `offset` on of whole vectors. The count is a multiple of 16.
    void (*apply)(float *parameters, const float *gradient, const ft_step *step, size_t offset,
                  size_t count);
} ft_update_kernels;

extern const ft_update_kernels FT_BUILDS(ft_update), ft_update_blas;
#define FT_UPDATE (ft_isa_chosen() == FT_BLAS ? &ft_update_blas : FT_IN_USE(ft_update))

#endif
