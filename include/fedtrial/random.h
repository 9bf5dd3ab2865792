// Random streams. A stream is determined by its seed, purpose, round and client, so a draw never
// depends on which rank makes it or on other draws, and no generator state is ever saved.
#ifndef FEDTRIAL_RANDOM_H
#define FEDTRIAL_RANDOM_H

#include <stdint.h>

#include "fedtrial/export.h"

// Philox4x32-10 (Salmon et al., SC 2011). counter = (block, purpose, round, client).
typedef struct {
    uint32_t key[2];
    uint32_t counter[4];
    uint32_t block[4];
    int left; // words of `block` not yet drawn
} ft_stream;

FT_API ft_stream ft_stream_at(uint64_t seed, const char *purpose, int64_t round, int64_t client);

// An independent stream for each index. It ignores what has been drawn from `stream`.
FT_API ft_stream ft_stream_branch(const ft_stream *stream, uint64_t index);

FT_API uint32_t ft_random_bits(ft_stream *stream);
FT_API uint32_t ft_random_below(ft_stream *stream, uint32_t bound); // uniform on 0 .. bound - 1
FT_API double ft_random_uniform(ft_stream *stream);                 // on (0, 1)
FT_API double ft_random_normal(ft_stream *stream);
FT_API void ft_shuffle(ft_stream *stream, int32_t *values, int64_t count);

#endif
