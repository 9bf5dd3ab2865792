// A term of a method's own in the loss that a client trains on.
#ifndef FEDTRIAL_LOSS_H
#define FEDTRIAL_LOSS_H

#include <stddef.h>
#include <stdint.h>

// Row i is the `width` floats at values + i stride.
typedef struct {
    float *values;
    int width;
    size_t stride;
} ft_matrix;

// Some rows of a batch, between the forward and the backward pass. A long batch comes in pieces.
typedef struct {
    const int32_t *rows; // by their numbers in the data set
    int64_t count;
    float scale;                // each gradient is that of the row's loss times this
    ft_matrix logits, features; // the last layer's output and its input; they are only read

    // The study's loss has filled the first two, and the third is zero. A term adds to them, or
    // replaces them.
    float *losses;
    ft_matrix logit_gradients, feature_gradients;
} ft_loss_rows;

typedef struct {
    void (*apply)(void *context, const ft_loss_rows *rows); // NULL for no term
    void *context;
} ft_loss_term;

#endif
