#include "nn/kernels/product.h"

#include "nn/kernels/simd.h"

// A tile is up to TALL rows by WIDE vectors. SHORT tiles waste less on a batch of ten rows.
enum { TALL = BY_REGISTERS(4, 8), SHORT = BY_REGISTERS(4, 5), WIDE = 3 };

typedef struct {
    floats sum[TALL][WIDE];
    int height, width; // constants once inlined
    int rows;          // those in use; the others repeat the last
} tile;

#define EACH_SUM(t, m, v)                                                                          \
    FOR_UNROLLED (m, (t)->height)                                                                  \
        FOR_UNROLLED (v, (t)->width)

INLINE void sum_tile(tile *t, const ft_product *p, const float *const a[TALL], int column) {
    EACH_SUM (t, m, v)
        t->sum[m][v] = p->bias ? load(p->bias + column + v * LANES) : broadcast(0);
    const int32_t *a_depth = p->a_depth + p->depth, *b_depth = p->b_depth + p->depth;
    const float *b = keep_in_register(p->b + column);
    ptrdiff_t k = -p->depth;
    do {
        const ptrdiff_t along = a_depth[k];
        const float *line = b + b_depth[k];
        EACH_SUM (t, m, v)
            t->sum[m][v] = mul_add(broadcast(a[m][along]), load(line + v * LANES), t->sum[m][v]);
    } while (++k);
}

INLINE void pool_tile(const tile *t, const ft_product *p, int row, int column) {
    EACH_SUM (t, m, v) {
        if (m % 4 != 0 || m + 4 > t->height || m >= t->rows)
            continue;
        floats value[4], places[4], argmax;
        FOR_UNROLLED (i, 4) {
            value[i] = t->sum[m + i][v];
            places[i] = (floats)((ints){0} + p->a_rows[row + m + i]);
        }
        const int n = column + v * LANES;
        const size_t at = (row + m) / 4 * p->c_pitch + n;
        store_first(p->c + at, max_pool_relu(value, places, &argmax), p->columns - n);
        store_first(p->argmax + at, argmax, p->columns - n);
    }
}

INLINE void finish_tile(tile *t, const ft_product *p, int row, int column) {
    float *c[TALL];
    FOR_UNROLLED (m, TALL) {
        const size_t own = row + FT_MIN(m, t->rows - 1);
        c[m] = p->c + (p->c_rows ? (size_t)p->c_rows[own] : own * p->c_pitch) + column;
    }
    if (p->sums == FT_SUMS_ADD) {
        EACH_SUM (t, m, v)
            t->sum[m][v] += load(c[m] + v * LANES);
    } else if (p->sums == FT_SUMS_RELU) {
        EACH_SUM (t, m, v)
            t->sum[m][v] = relu_forward(t->sum[m][v]);
    }
    const int last = p->columns - column - (t->width - 1) * LANES;
    EACH_SUM (t, m, v)
        store_first(c[m] + v * LANES, t->sum[m][v], v < t->width - 1 ? LANES : last);
}

// A run of tiles, side by side.
typedef struct {
    int row, rows, column, end;
} band;

INLINE void multiply_band(const ft_product *p, band where, int height, int width) {
    tile t;
    t.height = height, t.width = width, t.rows = where.rows;
    const float *a[TALL];
    FOR_UNROLLED (m, height)
        a[m] = keep_in_register(p->a + p->a_rows[where.row + FT_MIN(m, t.rows - 1)]);
    for (int column = where.column; column < where.end; column += width * LANES) {
        sum_tile(&t, p, a, column);
        if (p->sums == FT_SUMS_POOL)
            pool_tile(&t, p, where.row, column);
        else
            finish_tile(&t, p, where.row, column);
    }
}

NOINLINE void tall_by_1(const ft_product *p, band where) {
    multiply_band(p, where, TALL, 1);
}

NOINLINE void tall_by_2(const ft_product *p, band where) {
    multiply_band(p, where, TALL, 2);
}

NOINLINE void tall_by_3(const ft_product *p, band where) {
    multiply_band(p, where, TALL, 3);
}

NOINLINE void short_by_1(const ft_product *p, band where) {
    multiply_band(p, where, SHORT, 1);
}

NOINLINE void short_by_2(const ft_product *p, band where) {
    multiply_band(p, where, SHORT, 2);
}

NOINLINE void short_by_3(const ft_product *p, band where) {
    multiply_band(p, where, SHORT, 3);
}

// Tiles are three vectors wide, and end in one or two of two. A tile of one is a last resort.
static void multiply(const ft_product *product) {
    const int vectors = (product->columns + LANES - 1) / LANES, end = vectors * LANES;
    const int split = FT_MAX(0, vectors - (3 - vectors % 3) % 3 * 2) * LANES;
    for (int row = 0, rows = 0; row < product->rows; row += rows) {
        const int left = product->rows - row;
        const bool is_short = SHORT < TALL && (left <= SHORT || (left > TALL && left <= 2 * SHORT));
        rows = FT_MIN(left, is_short ? SHORT : TALL);
        if (split > 0)
            (is_short ? short_by_3 : tall_by_3)(product, (band){row, rows, 0, split});
        if (vectors == 1)
            (is_short ? short_by_1 : tall_by_1)(product, (band){row, rows, 0, end});
        else if (split < end)
            (is_short ? short_by_2 : tall_by_2)(product, (band){row, rows, split, end});
    }
}

const ft_product_kernels THIS_BUILD(ft_product) = {
    .multiply = multiply,
};
