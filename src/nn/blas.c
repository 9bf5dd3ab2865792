// The matrix products of the `blas` kernels. Operands that are not matrices in memory, such as a
// convolution's patches, are gathered a block at a time.
#include <gsl/gsl_cblas.h>
#include <string.h>

#include "nn/kernels/rows.h"
#include "nn/kernels/update.h"
#include "nn/openblas.h"

enum { BLOCK = 256 };

// OpenBLAS's order of summing can follow the alignment, so every rank must have the same.
static _Alignas(64) float left[BLOCK * BLOCK], right[BLOCK * BLOCK], sums[BLOCK * BLOCK];

// Where a block begins, and its size.
typedef struct {
    int first, count;
} range;

static range block_at(int first, int end) {
    return (range){first, FT_MIN(BLOCK, end - first)};
}

// The step between the offsets in a range, if they are even and at least `least` apart; else 0.
static int even_step(const int32_t *offsets, range r, int least) {
    offsets += r.first;
    const int step = r.count > 1 ? offsets[1] - offsets[0] : least;
    for (int i = 2; i < r.count; i++)
        if (offsets[i] - offsets[i - 1] != step)
            return 0;
    return step >= least ? step : 0;
}

static void add_block(const ft_product *p, range m, range n, range k) {
    for (int i = 0; i < m.count; i++) {
        const float *row = p->a + p->a_rows[m.first + i];
        for (int j = 0; j < k.count; j++)
            left[i * k.count + j] = row[p->a_depth[k.first + j]];
    }
    const int step = even_step(p->b_depth, k, n.count);
    for (int j = 0; !step && j < k.count; j++)
        memcpy(right + j * n.count, p->b + p->b_depth[k.first + j] + n.first,
               n.count * sizeof *right);
    ft_openblas.sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m.count, n.count, k.count, 1, left,
                      k.count, step ? p->b + p->b_depth[k.first] + n.first : right,
                      step ? step : n.count, k.first > 0, sums, n.count);
}

static void finish_block(const ft_product *p, range m, range n) {
    for (int i = 0; i < m.count; i++) {
        const size_t row = m.first + i;
        float *c = p->c + (p->c_rows ? (size_t)p->c_rows[row] : row * p->c_pitch) + n.first;
        for (int j = 0; j < n.count; j++) {
            const float sum = sums[i * n.count + j] + (p->bias ? p->bias[n.first + j] : 0);
            if (p->sums == FT_SUMS_RELU)
                c[j] = FT_MAX(sum, 0) + sum * 0; // the second term passes a blow-up on, as NaN
            else
                c[j] = p->sums == FT_SUMS_ADD ? c[j] + sum : sum;
        }
    }
}

// Under these kernels no pool is fused into a convolution, so FT_SUMS_POOL never comes.
static void multiply(const ft_product *p) {
    for (int row = 0; row < p->rows; row += BLOCK)
        for (int column = 0; column < p->columns; column += BLOCK) {
            const range m = block_at(row, p->rows), n = block_at(column, p->columns);
            for (int k = 0; k < p->depth; k += BLOCK)
                add_block(p, m, n, block_at(k, p->depth));
            finish_block(p, m, n);
        }
}

static void dots(const ft_dots *d) {
    ft_openblas.sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, d->rows, d->columns, d->depth, 1,
                      d->x, (int)d->x_pitch, d->w, (int)d->w_pitch, 0, d->y, (int)d->y_pitch);
}

static void apply(float *parameters, const float *gradient, const ft_step *step, size_t offset,
                  size_t count) {
    FT_IN_USE(ft_update)->apply(parameters, gradient, step, offset, count);
}

static void outer(const ft_outer *o) {
    ft_openblas.sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, o->units, (int)o->pitch, o->rows, 1,
                      o->gradients, (int)o->gradients_pitch, o->inputs, (int)o->pitch, o->adds,
                      o->gradient + o->offset, (int)o->pitch);
    if (o->step)
        apply(o->parameters, o->gradient, o->step, o->offset, o->units * o->pitch);
}

const ft_product_kernels ft_product_blas = {.multiply = multiply};
const ft_dots_kernels ft_dots_blas = {.multiply = dots};
const ft_update_kernels ft_update_blas = {.outer = outer, .apply = apply};
