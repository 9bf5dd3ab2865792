#include "nn/kernels/pooled.h"

#include "nn/kernels/simd.h"

// Both passes compute weighted sums over a list, with the output's non-zero gradients as factors. A
// filter's gradient is such a sum of input patches, and a patch's gradient is such a sum of
// filters. A piece is the part of a patch, at most this many vectors, that is summed in registers
// at a time.
enum { PIECE = 10 };

typedef struct {
    const float *from;
    float *to;
    int from_line, to_line; // floats to a row of the patch
    int per_line;           // vectors
    int lists;
} walk;

// With two `ways`, a list's even and odd entries are summed apart, to have more sums in flight.
INLINE void add_list(const ft_sparse *sparse, ft_list list, const float *const from[PIECE],
                     floats sums[PIECE], int size, int ways) {
    const int32_t *offsets = sparse->offsets + list.end;
    const float *factors = sparse->factors + list.end;
    ptrdiff_t entry = list.start - list.end;
    FOR_UNROLLED (i, ways * size)
        sums[i] = broadcast(0);
    for (; entry + ways <= 0; entry += ways)
        FOR_UNROLLED (i, ways * size)
            sums[i] = mul_add(broadcast(factors[entry + i / size]),
                              load(from[i % size] + offsets[entry + i / size]), sums[i]);
    FOR_UNROLLED (i, (ways - 1) * size) {
        sums[i] += sums[size + i];
        if (entry)
            sums[i] = mul_add(broadcast(factors[-1]), load(from[i] + offsets[-1]), sums[i]);
    }
}

INLINE void add_piece(const ft_sparse *sparse, const walk *w, int first, int size, int ways) {
    const float *from[PIECE];
    ptrdiff_t targets[PIECE];
    int line = first / w->per_line, along = first % w->per_line;
    FOR_UNROLLED (i, size) {
        from[i] = keep_in_register(w->from + line * w->from_line + along * LANES);
        targets[i] = line * w->to_line + along * LANES;
        if (++along == w->per_line)
            line++, along = 0;
    }
    for (const ft_list *list = sparse->lists, *last = list + w->lists; list < last; list++) {
        floats sums[PIECE];
        add_list(sparse, *list, from, sums, size, ways);
        float *to = w->to + list->target;
        FOR_UNROLLED (i, size)
            store(to + targets[i], load(to + targets[i]) + sums[i]);
    }
}

NOINLINE void add_long_piece(const ft_sparse *sparse, const walk *w, int first) {
    add_piece(sparse, w, first, PIECE, 1);
}

INLINE void add_short_pieces(const ft_sparse *sparse, const walk *w, int left, int ways) {
    for (; left >= PIECE / 2; left -= PIECE / 2)
        add_piece(sparse, w, left - PIECE / 2, PIECE / 2, ways);
    for (; left >= 3; left -= 3)
        add_piece(sparse, w, left - 3, 3, ways);
    for (; left >= 1; left--)
        add_piece(sparse, w, left - 1, 1, ways);
}

NOINLINE void add_one_way(const ft_sparse *sparse, const walk *w, int left) {
    add_short_pieces(sparse, w, left, 1);
}

NOINLINE void add_two_ways(const ft_sparse *sparse, const walk *w, int left) {
    add_short_pieces(sparse, w, left, 2);
}

// Patches of the input overlap, and where the pieces are cut depends on the vectors' width. But a
// later patch covers a given value with an earlier piece. So with the pieces taken last to first,
// and the patches in reading order, each value gets its terms in that order whatever the cuts.
static void add_patches(const ft_pooled *shape, const ft_sparse *sparse, walk w) {
    w.per_line = (shape->kernel * shape->in.channels + LANES - 1) / LANES;
    int left = shape->kernel * w.per_line;
    if (shape->pitch < PIECE * SUM_LANES) {
        add_two_ways(sparse, &w, left);
        return;
    }
    for (; left >= PIECE; left -= PIECE)
        add_long_piece(sparse, &w, left - PIECE);
    add_one_way(sparse, &w, left);
}

// Appends the lanes for which a and b are equal and the factor is not zero, and returns the new end
// of the list. A whole vector may be written.
INLINE int append(const ft_sparse *sparse, int end, ints offsets, floats factors, ints a, ints b) {
#if FT_BUILD_BITS == 512
    const __mmask16 listed = _mm512_mask_cmpeq_epi32_mask(
        _mm512_test_epi32_mask((__m512i)factors, (__m512i)factors), (__m512i)a, (__m512i)b);
    store(sparse->offsets + end, _mm512_mask_compress_ps((floats)offsets, listed, (floats)offsets));
    store(sparse->factors + end, _mm512_mask_compress_ps(factors, listed, factors));
    return end + __builtin_popcount(listed);
#elif FT_BUILD_BITS == 256
    // For each set of four lanes, its members, a hexadecimal digit each.
    static const uint16_t members[16] = {0x0, 0x0,  0x1,  0x10,  0x2,  0x20,  0x21,  0x210,
                                         0x3, 0x30, 0x31, 0x310, 0x32, 0x320, 0x321, 0x3210};
    const unsigned listed = _mm256_movemask_ps((floats)((a == b) & ((ints)factors != 0)));
    const uint32_t digits = members[listed % 16] | (members[listed / 16] + 0x4444U)
                                                       << 4 * __builtin_popcount(listed % 16);
    const __m256i order = (__m256i)(((words){0} + digits) >> (words)(4 * lane_numbers()));
    store(sparse->offsets + end, _mm256_permutevar8x32_ps((floats)offsets, order));
    store(sparse->factors + end, _mm256_permutevar8x32_ps(factors, order));
    return end + __builtin_popcount(listed);
#else
    const ints listed = (a == b) & ((ints)factors != 0);
    FOR_UNROLLED (lane, LANES) {
        sparse->offsets[end] = offsets[lane];
        sparse->factors[end] = factors[lane];
        end -= listed[lane];
    }
    return end;
#endif
}

// Reads some cells' values for LANES filters, and transposes them so that each vector is one
// filter's.
INLINE void read_square(const float *from, int filters, int cells, floats square[LANES]) {
    FOR_UNROLLED (i, LANES)
        square[i] = i < cells ? load(from + (ptrdiff_t)i * filters) : broadcast(0);
    transpose_square(square);
}

INLINE void list_cells(const ft_pooled *shape, const ft_sparse *sparse, int image, int first,
                       int most) {
    const int filters = shape->out.channels, cells = shape->out.height * shape->out.width;
    const int32_t start = (int32_t)(image * shape->in_pitch);
    for (int cell = 0; cell < cells; cell += LANES) {
        const size_t at = image * shape->out_pitch + (size_t)cell * filters + first;
        floats gradients[LANES], argmax[LANES];
        read_square(sparse->gradients + at, filters, cells - cell, gradients);
        read_square((const float *)(sparse->argmax + at), filters, cells - cell, argmax);
        FOR_UNROLLED (i, most) {
            if (first + i >= filters)
                continue;
            ft_list *list = &sparse->lists[first + i];
            list->end = append(sparse, list->end, (ints)argmax[i] + start, gradients[i], (ints){0},
                               (ints){0});
        }
    }
}

// One list for each filter.
static void backward_weights(const ft_pooled *geometry, const ft_sparse *memory, const float *input,
                             float *gradient) {
    const ft_pooled shape = *geometry;
    const ft_sparse sparse = *memory;
    const int filters = shape.out.channels,
              room = sparse.images * shape.out.height * shape.out.width + 16;
    for (int filter = 0; filter < filters; filter++)
        sparse.lists[filter] = (ft_list){filter * room, filter * room, filter * shape.pitch};
    for (int image = 0; image < sparse.images; image++)
        for (int first = 0; first < filters; first += LANES)
            if (filters - first > LANES / 2)
                list_cells(&shape, &sparse, image, first, LANES);
            else
                list_cells(&shape, &sparse, image, first, LANES / 2);
    add_patches(
        geometry, memory,
        (walk){input, gradient, shape.in.width * shape.in.channels, shape.line, .lists = filters});
}

// One list for each patch. Images alternate, as a load that overlaps a recent store would stall.
static void backward_input(const ft_pooled *geometry, const ft_sparse *memory, const float *weights,
                           float *gradient) {
    const ft_pooled shape = *geometry;
    const ft_sparse sparse = *memory;
    const int filters = shape.out.channels, width = shape.out.width;
    const words offsets = (words)lane_numbers() * shape.pitch;
    int end = 0, lists = 0;
    for (int y = 0; y < 2 * shape.out.height; y++)
        for (int x = 0; x < 2 * width; x++) {
            const int cell = y / 2 * width + x / 2;
            const int32_t corner = (y * shape.in.width + x) * shape.in.channels;
            for (int image = 0; image < sparse.images; image++) {
                const size_t at = image * shape.out_pitch + (size_t)cell * filters;
                const int start = end;
                for (int first = 0; first < filters; first += LANES)
                    end = append(&sparse, end, (ints)(offsets + first * shape.pitch),
                                 load(sparse.gradients + at + first),
                                 (ints)load(sparse.argmax + at + first) |
                                     (lane_numbers() >= filters - first),
                                 (ints){0} + corner);
                sparse.lists[lists] =
                    (ft_list){start, end, (int32_t)(image * shape.in_pitch) + corner};
                lists += end > start;
            }
        }
    add_patches(
        geometry, memory,
        (walk){weights, gradient, shape.line, shape.in.width * shape.in.channels, .lists = lists});
}

const ft_sparse_kernels THIS_BUILD(ft_sparse) = {
    .backward_weights = backward_weights,
    .backward_input = backward_input,
};
