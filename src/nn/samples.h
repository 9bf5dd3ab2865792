// Rows of data as a model reads them.
#ifndef FT_NN_SAMPLES_H
#define FT_NN_SAMPLES_H

#include <stdbool.h>
#include <stdint.h>

#include "fedtrial/loss.h"
#include "fedtrial/random.h"

// A table's row is {1, 1, features}.
typedef struct {
    int height, width, channels;
} ft_shape;

// Rows lie one after another, channels last. Exactly one of `pixels` and `values` is set, and one
// of `labels` and `targets`.
typedef struct {
    ft_shape shape;
    const uint8_t *pixels; // read as pixel * gain[channel] + offset[channel]
    const float *gain, *offset;
    const float *values;
    int outputs; // classes, or targets in a row
    const int32_t *labels;
    const float *targets;
    // If set, it may change each row's values in place, once they are read and scaled.
    void (*edit)(const void *editor, int32_t row, float *values);
    const void *editor;
} ft_samples;

typedef struct {
    const ft_samples *samples;
    const int32_t *rows;
    int64_t count;
    ft_stream noise; // for dropout
    ft_loss_term term;
} ft_batch;

#endif
