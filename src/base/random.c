#include "base/random.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <string.h>

#include "base/digest.h"
#include "fedtrial/elementary.h"

void ft_philox(const uint32_t counter[4], const uint32_t key[2], uint32_t block[4]) {
    uint32_t c0 = counter[0], c1 = counter[1], c2 = counter[2], c3 = counter[3];
    uint32_t k0 = key[0], k1 = key[1];
    for (int round = 0; round < 10; round++) {
        const uint64_t first = (uint64_t)0xD2511F53 * c0, second = (uint64_t)0xCD9E8D57 * c2;
        c0 = (uint32_t)(second >> 32) ^ c1 ^ k0;
        c1 = (uint32_t)second;
        c2 = (uint32_t)(first >> 32) ^ c3 ^ k1;
        c3 = (uint32_t)first;
        k0 += 0x9E3779B9;
        k1 += 0xBB67AE85;
    }
    memcpy(block, (uint32_t[4]){c0, c1, c2, c3}, 4 * sizeof *block);
}

ft_stream ft_stream_at(uint64_t seed, const char *purpose, int64_t round, int64_t client) {
    return (ft_stream){
        .key = {(uint32_t)seed, (uint32_t)(seed >> 32)},
        .counter = {0, (uint32_t)ft_digest_text(0, purpose), (uint32_t)round, (uint32_t)client}};
}

// The branch's key is drawn at a purpose that the stream itself never uses.
ft_stream ft_stream_branch(const ft_stream *stream, uint64_t index) {
    const uint32_t *at = stream->counter;
    uint32_t key[4];
    ft_philox((uint32_t[4]){(uint32_t)index, ~at[1], (uint32_t)(index >> 32), 0}, stream->key, key);
    return (ft_stream){.key = {key[0], key[1]}, .counter = {0, at[1], at[2], at[3]}};
}

uint32_t ft_random_bits(ft_stream *stream) {
    if (stream->left == 0) {
        ft_philox(stream->counter, stream->key, stream->block);
        stream->counter[0]++;
        stream->left = 4;
    }
    return stream->block[4 - stream->left--];
}

// Lemire's method (2019): multiply, and reject the few products that would bias the result.
uint32_t ft_random_below(ft_stream *stream, uint32_t bound) {
    uint64_t product = 0;
    do
        product = (uint64_t)ft_random_bits(stream) * bound;
    while ((uint32_t)product < bound && (uint32_t)product < -bound % bound);
    return (uint32_t)(product >> 32);
}

double ft_random_uniform(ft_stream *stream) {
    const uint64_t high = ft_random_bits(stream), low = ft_random_bits(stream);
    return ((double)(high << 20 | low >> 12) + 0.5) * 0x1p-52;
}

// GSL's ziggurat is exact arithmetic, except in its tail, where it returns EDGE - ln(1 - u) / EDGE
// with the C library's logarithm (u is the last uniform but one). That value is recomputed here
// with ft_log, so that it has the same bits everywhere.
double ft_random_normal(ft_stream *stream) {
    static const double EDGE = 3.44428647676;
    const gsl_rng generator = ft_stream_gsl(stream);
    const double x = gsl_ran_gaussian_ziggurat(&generator, 1);
    if (fabs(x) < EDGE)
        return x;
    ft_stream earlier = *stream; // by one block, which is two uniforms
    earlier.counter[0] -= 2;
    ft_philox(earlier.counter, earlier.key, earlier.block);
    earlier.counter[0]++;
    return copysign(EDGE - ft_log(1 - ft_random_uniform(&earlier)) / EDGE, x);
}

void ft_shuffle(ft_stream *stream, int32_t *values, int64_t count) {
    for (int64_t last = count - 1; last > 0; last--) {
        const uint32_t other = ft_random_below(stream, (uint32_t)last + 1);
        const int32_t value = values[last];
        values[last] = values[other];
        values[other] = value;
    }
}

static unsigned long next_bits(void *stream) {
    return ft_random_bits(stream);
}

static double next_uniform(void *stream) {
    return ft_random_uniform(stream);
}

gsl_rng ft_stream_gsl(ft_stream *stream) {
    static const gsl_rng_type philox = {.name = "philox4x32-10",
                                        .max = UINT32_MAX,
                                        .size = sizeof(ft_stream),
                                        .get = next_bits,
                                        .get_double = next_uniform};
    return (gsl_rng){&philox, stream};
}
