// Arithmetic on whole vectors, on the kernels chosen for this CPU.
#ifndef FEDTRIAL_VECTOR_H
#define FEDTRIAL_VECTOR_H

#include <stddef.h>

#include "fedtrial/export.h"

// result = a x + b y. The result may be x or y.
FT_API void ft_vector_combine(float *result, float a, const float *x, float b, const float *y,
                              size_t count);

FT_API double ft_vector_dot(const float *x, const float *y, size_t count);

FT_API void ft_vector_copy(float *result, const float *x, size_t count);

#endif
