#include "nn/kernels/vector.h"

#include "nn/kernels/simd.h"

static void combine(float *result, float a, const float *x, float b, const float *y, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(result + i, a * load(x + i) + b * load(y + i));
    for (; i < count; i++)
        result[i] = a * x[i] + b * y[i];
}

static double dot(const float *x, const float *y, size_t count) {
    enum { SUMS = 32 };
    double sums[SUMS] = {0}, total = 0;
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (int k = 0; k < SUMS; k++)
            sums[k] += (double)x[i + k] * y[i + k];
    for (; i < count; i++)
        total += (double)x[i] * y[i];
    for (int k = 0; k < SUMS; k++)
        total += sums[k];
    return total;
}

INLINE uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// Rounds to nearest by adding constants that push the fraction out, 32 bits at a time. Unlike a
// conversion it vectorises everywhere, and is defined for any input.
INLINE uint64_t nearest_integer(double value) {
    const double high = value + 0x1.8p84, low = value - (high - 0x1.8p84) + 0x1.8p52;
    return (bits_of(high) << 32) + bits_of(low) - bits_of(0x1.8p52);
}

static bool fixed_add(int64_t *sum, double weight, double scale, const float *after,
                      const float *before, size_t count) {
    const double unit = weight * 0x1p40;
    uint64_t excess = 0;
    for (size_t i = 0; i < count; i++) {
        const double entry = scale * ((double)after[i] - before[i]);
        excess |= bits_of(0x1p22) - bits_of(fabs(entry)); // NaN's bits are above every number's
        sum[i] = (int64_t)((uint64_t)sum[i] + nearest_integer(unit * entry));
    }
    return excess >> 63 == 0;
}

static void fixed_take(int64_t *sum, float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)sum[i] * 0x1p-40F;
        sum[i] = 0;
    }
}

// Draws come in groups of 16 Philox blocks: entry 16 w + b of a group is word w of its block b.
enum { BLOCKS = 16, GROUP = 4 * BLOCKS };

INLINE words high_product(words x, uint32_t factor) {
#if FT_BUILD_BITS == 512
    const __m512i wide = _mm512_set1_epi64(factor);
    const __m512i even = _mm512_mul_epu32((__m512i)x, wide);
    const __m512i odd = _mm512_mul_epu32(_mm512_srli_epi64((__m512i)x, 32), wide);
    return (words)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB);
#elif FT_BUILD_BITS == 256
    const __m256i wide = _mm256_set1_epi64x(factor);
    const __m256i even = _mm256_mul_epu32((__m256i)x, wide);
    const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)x, 32), wide);
    return (words)_mm256_blend_epi32(odd, _mm256_srli_epi64(even, 32), 0x55);
#else
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = (uint32_t)((uint64_t)x[lane] * factor >> 32);
    return x;
#endif
}

INLINE void philox(const ft_stream *stream, uint32_t first_block, words block[4]) {
    const words zero = {0};
    words c0 = (words)lane_numbers() + first_block, c1 = zero + stream->counter[1];
    words c2 = zero + stream->counter[2], c3 = zero + stream->counter[3];
    for (uint32_t round = 0; round < 10; round++) {
        const words next0 =
            high_product(c2, 0xCD9E8D57) ^ c1 ^ (stream->key[0] + round * 0x9E3779B9);
        const words next2 =
            high_product(c0, 0xD2511F53) ^ c3 ^ (stream->key[1] + round * 0xBB67AE85);
        c1 = c2 * 0xCD9E8D57, c3 = c0 * 0xD2511F53;
        c0 = next0, c2 = next2;
    }
    block[0] = c0, block[1] = c1, block[2] = c2, block[3] = c3;
}

INLINE floats uniform(words bits) {
    return (__builtin_convertvector((ints)(bits >> 1), floats) + 0.5F) * 0x1p-31F;
}

// Box and Muller. The angle lies within 45 degrees of an axis, which two more bits choose.
INLINE void normal_pair(words radial, words angular, float *first, float *second) {
    const floats length = square_root(-2 * logarithm(uniform(radial)));
    const floats radius = (floats)((words)length ^ angular << 31);
    const floats a = (uniform(angular & ~3U) - 0.5F) * 1.57079633F, q = a * a;
    const floats sine = a + a * q * (-1.F / 6 + q * (1.F / 120 + q * (-1.F / 5040 + q / 362880)));
    const floats cosine = 1 + q * (-0.5F + q * (1.F / 24 + q * (-1.F / 720 + q * (1.F / 40320))));
    const ints swapped = (angular & 2) != 0;
    store(first, radius * select_lanes(swapped, sine, cosine));
    store(second, radius * select_lanes(swapped, cosine, sine));
}

// Several groups at a time, in two passes, so that their long chains of operations overlap.
static void add_noise(float *values, size_t count, float deviation, const ft_stream *stream) {
    enum { RUN = 4 * GROUP, VECTORS = RUN / 4 / LANES };
    for (size_t start = 0; start < count; start += RUN) {
        words blocks[VECTORS][4];
        float noise[RUN];
        for (int i = 0; i < VECTORS; i++)
            philox(stream, (uint32_t)(start / 4) + i * LANES, blocks[i]);
        for (int i = 0; i < VECTORS; i++) {
            float *at = noise + i * LANES / BLOCKS * GROUP + i * LANES % BLOCKS;
            normal_pair(blocks[i][0], blocks[i][1], at, at + BLOCKS);
            normal_pair(blocks[i][2], blocks[i][3], at + 2 * BLOCKS, at + 3 * BLOCKS);
        }
        combine(values + start, 1, values + start, deviation, noise, FT_MIN(RUN, count - start));
    }
}

static void draw_dropout(float *factors, size_t count, float rate, const ft_stream *stream) {
    for (size_t start = 0; start < count; start += GROUP) {
        float group[GROUP];
        for (int b = 0; b < BLOCKS; b += LANES) {
            words block[4];
            philox(stream, (uint32_t)(start / 4) + b, block);
            for (int w = 0; w < 4; w++)
                store(group + w * BLOCKS + b, select_lanes(uniform(block[w]) < rate, broadcast(0),
                                                           broadcast(1 / (1 - rate))));
        }
        memcpy(factors + start, group, FT_MIN(GROUP, count - start) * sizeof *group);
    }
}

const ft_vector_kernels THIS_BUILD(ft_vector) = {
    .combine = combine,
    .dot = dot,
    .fixed_add = fixed_add,
    .fixed_take = fixed_take,
    .add_noise = add_noise,
    .draw_dropout = draw_dropout,
};
