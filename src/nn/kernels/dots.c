#include "nn/kernels/product.h"

#include "nn/kernels/simd.h"

// A tile of dot products, with the depth in the lanes. Each product takes PARTS registers.
#if FT_BUILD_BITS == 512
enum { ROWS = 5, COLUMNS = 5 };
#elif FT_BUILD_BITS == 256 || defined(FT_BUILD_NEON)
enum { ROWS = 2, COLUMNS = 3 };
#else
enum { ROWS = 1, COLUMNS = 3 };
#endif

// Adds up the lanes of each of `count` vectors, leaving the totals side by side in the first few.
// Each level folds every sum in half, and so packs two vectors into one.
INLINE void total_lanes(floats *sums, int count) {
    FOR_UNROLLED (level, LOG_LANES) {
        const int left = ((count - 1) >> level) + 1, half = LANES / 2 >> level;
        const ints lower = lane_numbers() + (lane_numbers() & -half);
        FOR_UNROLLED (i, (count + 1) / 2) {
            if (2 * i >= left)
                continue;
            const floats a = sums[2 * i], b = sums[FT_MIN(2 * i + 1, left - 1)];
            sums[i] = shuffle(a, b, lower) + shuffle(a, b, lower + half);
        }
    }
}

INLINE void multiply_tile(const ft_dots *d, int row, int column, int height) {
    const int rows = FT_MIN(height, d->rows - row), columns = FT_MIN(COLUMNS, d->columns - column);
    const float *x[ROWS], *w[COLUMNS];
    floats parts[ROWS * COLUMNS][PARTS], sums[ROWS * COLUMNS];
    FOR_UNROLLED (m, height)
        x[m] = d->x + (row + FT_MIN(m, rows - 1)) * d->x_pitch;
    FOR_UNROLLED (n, COLUMNS)
        w[n] = d->w + (column + FT_MIN(n, columns - 1)) * d->w_pitch;
    FOR_UNROLLED (i, ROWS * COLUMNS * PARTS)
        parts[i / PARTS][i % PARTS] = broadcast(0);
    for (ptrdiff_t k = 0, depth = d->depth; k < depth; k += SUM_LANES)
        FOR_UNROLLED (part, PARTS) {
            floats inputs[ROWS];
            FOR_UNROLLED (m, height)
                inputs[m] = load_once(x[m] + k + part * LANES);
            FOR_UNROLLED (n, COLUMNS) {
                const floats weights = load_once(w[n] + k + part * LANES);
                FOR_UNROLLED (m, height) {
                    floats *sum = &parts[m * COLUMNS + n][part];
                    *sum = mul_add(inputs[m], weights, *sum);
                }
            }
        }
    FOR_UNROLLED (i, ROWS * COLUMNS)
        sums[i] = fold_parts(parts[i]);
    total_lanes(sums, height * COLUMNS);
#if FT_BUILD_BITS == 512
    FOR_UNROLLED (m, height) {
        const int first = m * COLUMNS;
        const floats line =
            shuffle(sums[first / LANES], sums[first / LANES + 1], lane_numbers() + first % LANES);
        if (m < rows)
            store_first(d->y + (row + m) * d->y_pitch + column, line, columns);
    }
#else // a masked store would take longer than these few
    FOR_UNROLLED (i, height * COLUMNS)
        if (i / COLUMNS < rows && i % COLUMNS < columns)
            d->y[(row + i / COLUMNS) * d->y_pitch + column + i % COLUMNS] =
                sums[i / LANES][i % LANES];
#endif
}

NOINLINE void multiply_block(const ft_dots *dots, int first, int end) {
    for (int column = 0; column < dots->columns; column += COLUMNS) {
        int row = first;
        for (; row + ROWS / 2 < end; row += ROWS)
            multiply_tile(dots, row, column, ROWS);
        for (; row < end; row++)
            multiply_tile(dots, row, column, 1);
    }
}

static void multiply(const ft_dots *dots) {
    const int block = ROWS * FT_MAX(4, FT_BLOCK_FLOATS / ROWS / dots->depth);
    for (int first = 0; first < dots->rows; first += block)
        multiply_block(dots, first, FT_MIN(first + block, dots->rows));
}

const ft_dots_kernels THIS_BUILD(ft_dots) = {
    .multiply = multiply,
};
