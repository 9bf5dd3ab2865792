#include "nn/kernels/pooled.h"

#include "nn/kernels/simd.h"

enum { FILTERS = BY_REGISTERS(3, 6) };

// Gathers from `count` vectors that lie `pitch` apart: index i means lane i % LANES of vector
// i / LANES.
INLINE floats gather_lanes(const float *from, size_t pitch, int count, ints index) {
#if FT_BUILD_BITS == 512
    floats result = shuffle(load(from), load(from + (count > 1) * pitch), index);
    for (int i = 2; i < count; i += 2)
        result = _mm512_mask_mov_ps(
            result, _mm512_cmpge_epi32_mask((__m512i)index, _mm512_set1_epi32(i * LANES)),
            shuffle(load(from + i * pitch), load(from + FT_MIN(i + 1, count - 1) * pitch), index));
#elif FT_BUILD_BITS == 256
    floats result = broadcast(0);
    for (int i = 0; i < count; i++)
        result = _mm256_blendv_ps(_mm256_permutevar8x32_ps(load(from + i * pitch), (__m256i)index),
                                  result, (floats)(index - i * LANES));
#else
    (void)count;
    floats result = broadcast(0);
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = from[(index[lane] >> LOG_LANES) * pitch + (index[lane] & (LANES - 1))];
#endif
    return result;
}

// A row's last vector runs into the next row, which is written later.
INLINE void split_image(ft_shape shape, ft_planes planes, const float *image, int channels) {
    const ptrdiff_t period = 2 * channels, length = shape.width * channels, width = planes.width;
    for (int phase = 0; phase < 2 * period; phase++) {
        const ints index = lane_numbers() * (int)period + (int)(phase % period);
        float *to = planes.inputs + (size_t)phase * planes.size;
        for (ptrdiff_t y = phase / period; y < shape.height; y += 2, to += width)
            for (ptrdiff_t x = 0; x < width; x += LANES)
                store(to + x,
                      gather_lanes(image + y * length + x * period, LANES, (int)period, index));
    }
}

// Interleaves one plane for each filter into channels-last order.
INLINE void merge_planes(ft_shape shape, ft_planes planes, const float *from, float *to,
                         int filters) {
    const ptrdiff_t length = shape.width * filters;
    for (int part = 0; part < filters; part++) {
        const ints entry = lane_numbers() + part * LANES, cell = entry / filters;
        const ints index = (entry - cell * filters) * LANES + cell;
        for (ptrdiff_t x = 0, at = part * LANES; at < length; x += LANES, at += filters * LANES)
            for (ptrdiff_t y = 0; y < shape.height; y++)
                store_first(to + y * length + at,
                            gather_lanes(from + y * planes.width + x, planes.size, filters, index),
                            (int)(length - at));
    }
}

// The loops unroll when the count is a constant: grey and colour images, and one tile of filters.
NOINLINE void split(const ft_pooled *shape, const ft_planes *planes, const float *image) {
    if (shape->in.channels == 1)
        split_image(shape->in, *planes, image, 1);
    else if (shape->in.channels == 3)
        split_image(shape->in, *planes, image, 3);
    else
        split_image(shape->in, *planes, image, shape->in.channels);
}

NOINLINE void merge(const ft_pooled *shape, const ft_planes *planes, const float *from, void *to) {
    if (shape->out.channels == 6)
        merge_planes(shape->out, *planes, from, to, 6);
    else
        merge_planes(shape->out, *planes, from, to, shape->out.channels);
}

NOINLINE void convolve_tile(const ft_pooled *shape, const ft_planes *planes, const float *weights,
                            const float *bias, int first, int cell) {
    const int filters = shape->out.channels,
              taps = shape->kernel * shape->kernel * shape->in.channels;
    const float *filter[FILTERS], *inputs = keep_in_register(planes->inputs + cell);
    floats sums[FILTERS][4];
    FOR_UNROLLED (f, FILTERS) {
        const int which = FT_MIN(first + f, filters - 1);
        filter[f] = keep_in_register(weights + (size_t)which * shape->pitch);
        sums[f][0] = sums[f][1] = sums[f][2] = sums[f][3] = broadcast(bias[which]);
    }
    for (const int32_t *tap = planes->taps, *end = tap + 5 * taps; tap < end; tap += 5) {
        FOR_UNROLLED (patch, 4) {
            const floats x = load(inputs + tap[1 + patch]);
            FOR_UNROLLED (f, FILTERS)
                sums[f][patch] = mul_add(broadcast(filter[f][tap[0]]), x, sums[f][patch]);
        }
    }
    floats places[4], argmax;
    FOR_UNROLLED (patch, 4)
        places[patch] = (floats)((ints)load(planes->cells + cell) + shape->corners[patch]);
    FOR_UNROLLED (f, FILTERS) {
        float *to = planes->outputs + (size_t)FT_MIN(first + f, filters - 1) * planes->size + cell;
        store(to, max_pool_relu(sums[f], places, &argmax));
        store(to + (size_t)filters * planes->size, argmax);
    }
}

static void forward(const ft_pooled *shape, const ft_planes *planes, const float *weights,
                    const float *bias, const float *image, float *output, int32_t *argmax) {
    const int cells = (shape->out.height - 1) * planes->width + shape->out.width;
    split(shape, planes, image);
    for (int first = 0; first < shape->out.channels; first += FILTERS)
        for (int cell = 0; cell < cells; cell += LANES)
            convolve_tile(shape, planes, weights, bias, first, cell);
    merge(shape, planes, planes->outputs, output);
    if (argmax)
        merge(shape, planes, planes->outputs + (size_t)shape->out.channels * planes->size, argmax);
}

const ft_planes_kernels THIS_BUILD(ft_planes) = {
    .forward = forward,
};
