#include "nn/kernels/channels.h"

#include "nn/kernels/simd.h"

// A row of the image at a time, which stays in the cache and keeps the rounding error small.
static void moments(ft_shape shape, const float *x, const float *centre, const float *z,
                    float *first, float *second) {
    const int channels = shape.channels, length = shape.width * channels;
    memset(first, 0, channels * sizeof *first);
    memset(second, 0, channels * sizeof *second);
    for (int start = 0; start < shape.height * length; start += length)
        for (int c = 0; c < channels; c += LANES) {
            floats sum = splat(0), products = splat(0);
            for (int i = start + c; i < start + length; i += channels) {
                const floats deviation = load(x + i) - load(centre + c);
                const floats other = z ? load(z + i) : deviation;
                sum += other;
                products = mul_add(other, deviation, products);
            }
            store_some(first + c, load(first + c) + sum, channels - c);
            store_some(second + c, load(second + c) + products, channels - c);
        }
}

static void affine(ft_shape shape, const ft_affine *map, const float *x, const float *z, float *y) {
    const ft_affine m = *map;
    const int channels = shape.channels, size = shape.height * shape.width * channels;
    for (int start = 0; start < size; start += channels)
        for (int c = 0; c < channels; c += LANES) {
            floats value = mul_add(load(m.gain + c), load(x + start + c) - load(m.centre + c),
                                   load(m.shift + c));
            if (z)
                value = mul_add(load(m.weight + c), load(z + start + c), value);
            store_some(y + start + c, m.relu ? rectified(value) : value, channels - c);
        }
}

INLINE int corner_of(ft_shape shape, int row, int column, int patch) {
    return ((2 * row + patch / 2) * shape.width + 2 * column + patch % 2) * shape.channels;
}

static void pool(ft_shape shape, const float *x, float *y) {
    for (int row = 0; row < shape.height / 2; row++)
        for (int column = 0; column < shape.width / 2; column++, y += shape.channels)
            for (int c = 0; c < shape.channels; c += LANES) {
                floats top = splat(-INFINITY), total = splat(0);
                FOR_UNROLLED (patch, 4) {
                    const floats value = load(x + corner_of(shape, row, column, patch) + c);
                    top = larger(top, value);
                    total += value;
                }
                store_some(y + c, tainted(top, total), shape.channels - c);
            }
}

INLINE void read_window(ft_shape shape, const float *x, int row, int column, floats values[4]) {
    FOR_UNROLLED (patch, 4)
        values[patch] = load(x + corner_of(shape, row, column, patch));
}

static void pool_winners(ft_shape shape, const float *x, const int32_t *places, float *y,
                         int32_t *winners) {
    for (int row = 0, at = 0; row < shape.height / 2; row++)
        for (int column = 0; column < shape.width / 2; column++, at += shape.channels, places += 4)
            for (int c = 0; c < shape.channels; c += LANES) {
                floats values[4], numbers[4], winner;
                read_window(shape, x + c, row, column, values);
                FOR_UNROLLED (patch, 4)
                    numbers[patch] = (floats)((ints){0} + places[patch]);
                store_some(y + at + c, pool_rectified(values, numbers, &winner),
                           shape.channels - c);
                store_some(winners + at + c, winner, shape.channels - c);
            }
}

static void unpool(ft_shape shape, const float *x, const float *y_slopes, float *x_slopes) {
    for (int row = 0; row < shape.height / 2; row++)
        for (int column = 0; column < shape.width / 2; column++, y_slopes += shape.channels)
            for (int c = 0; c < shape.channels; c += LANES) {
                const floats places[4] = {splat(0), splat(1), splat(2), splat(3)};
                floats values[4], winner;
                read_window(shape, x + c, row, column, values);
                pool_rectified(values, places, &winner);
                FOR_UNROLLED (patch, 4)
                    store_some(x_slopes + corner_of(shape, row, column, patch) + c,
                               pick(winner == places[patch], load(y_slopes + c), splat(0)),
                               shape.channels - c);
            }
}

const ft_channels_kernels THIS_BUILD(ft_channels) = {
    .moments = moments,
    .affine = affine,
    .pool = pool,
    .pool_winners = pool_winners,
    .unpool = unpool,
};
