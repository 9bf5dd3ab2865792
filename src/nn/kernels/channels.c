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
            floats sum = broadcast(0), products = broadcast(0);
            for (int i = start + c; i < start + length; i += channels) {
                const floats deviation = load(x + i) - load(centre + c);
                const floats other = z ? load(z + i) : deviation;
                sum += other;
                products = mul_add(other, deviation, products);
            }
            store_first(first + c, load(first + c) + sum, channels - c);
            store_first(second + c, load(second + c) + products, channels - c);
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
            store_first(y + start + c, m.relu ? relu_forward(value) : value, channels - c);
        }
}

INLINE int corner_of(ft_shape shape, int row, int column, int patch) {
    return ((2 * row + patch / 2) * shape.width + 2 * column + patch % 2) * shape.channels;
}

static void pool(ft_shape shape, const float *x, float *y) {
    for (int row = 0; row < shape.height / 2; row++)
        for (int column = 0; column < shape.width / 2; column++, y += shape.channels)
            for (int c = 0; c < shape.channels; c += LANES) {
                floats top = broadcast(-INFINITY), total = broadcast(0);
                FOR_UNROLLED (patch, 4) {
                    const floats value = load(x + corner_of(shape, row, column, patch) + c);
                    top = maximum(top, value);
                    total += value;
                }
                store_first(y + c, propagate_nan(top, total), shape.channels - c);
            }
}

INLINE void read_window(ft_shape shape, const float *x, int row, int column, floats values[4]) {
    FOR_UNROLLED (patch, 4)
        values[patch] = load(x + corner_of(shape, row, column, patch));
}

static void pool_with_argmax(ft_shape shape, const float *x, const int32_t *places, float *y,
                             int32_t *argmax) {
    for (int row = 0, at = 0; row < shape.height / 2; row++)
        for (int column = 0; column < shape.width / 2; column++, at += shape.channels, places += 4)
            for (int c = 0; c < shape.channels; c += LANES) {
                floats values[4], numbers[4], chosen;
                read_window(shape, x + c, row, column, values);
                FOR_UNROLLED (patch, 4)
                    numbers[patch] = (floats)((ints){0} + places[patch]);
                store_first(y + at + c, max_pool_relu(values, numbers, &chosen),
                            shape.channels - c);
                store_first(argmax + at + c, chosen, shape.channels - c);
            }
}

static void pool_backward(ft_shape shape, const float *x, const float *y_gradients,
                          float *x_gradients) {
    for (int row = 0; row < shape.height / 2; row++)
        for (int column = 0; column < shape.width / 2; column++, y_gradients += shape.channels)
            for (int c = 0; c < shape.channels; c += LANES) {
                const floats places[4] = {broadcast(0), broadcast(1), broadcast(2), broadcast(3)};
                floats values[4], argmax;
                read_window(shape, x + c, row, column, values);
                max_pool_relu(values, places, &argmax);
                FOR_UNROLLED (patch, 4)
                    store_first(
                        x_gradients + corner_of(shape, row, column, patch) + c,
                        select_lanes(argmax == places[patch], load(y_gradients + c), broadcast(0)),
                        shape.channels - c);
            }
}

INLINE floats pool_window(const ft_window *w, const float *x) {
    floats top = broadcast(-INFINITY), total = broadcast(0);
    for (int row = 0; row < w->rows; row++)
        for (int column = 0; column < w->columns; column++) {
            const floats value = load(x + row * w->line + column * w->channels);
            top = maximum(top, value);
            total += value;
        }
    return w->share != 0 ? total * w->share : propagate_nan(top, total);
}

static void window(const ft_window *w, const float *x, float *y) {
    for (int c = 0; c < w->channels; c += LANES)
        store_first(y + c, pool_window(w, x + c), w->channels - c);
}

static void window_backward(const ft_window *w, const float *x, const float *y_gradients,
                            float *x_gradients) {
    for (int c = 0; c < w->channels; c += LANES) {
        const floats top = pool_window(w, x + c);
        floats left = load(y_gradients + c); // until the first maximum has taken it
        for (int row = 0; row < w->rows; row++)
            for (int column = 0; column < w->columns; column++) {
                const int at = row * w->line + column * w->channels + c;
                floats taken = left * w->share;
                if (w->share == 0) {
                    taken = select_if_greater(top, load(x + at), broadcast(0), left);
                    left -= taken;
                }
                store_first(x_gradients + at, load(x_gradients + at) + taken, w->channels - c);
            }
    }
}

const ft_channels_kernels THIS_BUILD(ft_channels) = {
    .moments = moments,
    .affine = affine,
    .pool = pool,
    .pool_with_argmax = pool_with_argmax,
    .pool_backward = pool_backward,
    .window = window,
    .window_backward = window_backward,
};
