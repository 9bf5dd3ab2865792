#include "nn/kernels/product.h"

enum { DEEPEST = 576, TILE_COLUMNS = 48 };

// The kernel reads all of b for each few rows of a, so b is what must stay in the cache. Where the
// depth is cut changes the rounding, and follows from the depth alone.
void ft_multiply_in_blocks(const ft_product *product) {
    const int blocks = (product->depth + DEEPEST - 1) / DEEPEST;
    for (int block = 0; block < blocks; block++) {
        const int first = (int)((int64_t)product->depth * block / blocks);
        ft_product p = *product;
        p.depth = (int)((int64_t)product->depth * (block + 1) / blocks) - first;
        p.a_depth += first;
        p.b_depth += first;
        p.sums = block ? FT_SUMS_ADD : product->sums;
        const int width = FT_BLOCK_FLOATS / p.depth / TILE_COLUMNS * TILE_COLUMNS;
        for (int column = 0; column < product->columns; column += width) {
            p.columns = FT_MIN(width, product->columns - column);
            p.b = product->b + column;
            p.c = product->c + column;
            p.bias = product->bias && !block ? product->bias + column : NULL;
            FT_PRODUCT->multiply(&p);
        }
    }
}
