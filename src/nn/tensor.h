// Where a model's parameters lie, in the two layouts that nn/model.h describes.
#ifndef FT_NN_TENSOR_H
#define FT_NN_TENSOR_H

#include <stddef.h>
#include <stdint.h>

// Where a part lies in the flat vector. Both numbers are multiples of 16.
typedef struct {
    size_t offset, size;
} ft_span;

typedef struct {
    int layer;        // among those that have parameters, from 0
    const char *name; // "weight" or "bias"
    int dimensions;
    int64_t shape[4]; // PyTorch's
    size_t offset, size;
    ft_span flat; // where it lies in the kernels' layout, with its padding
} ft_tensor;

#endif
