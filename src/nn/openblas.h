// OpenBLAS is loaded only when the `blas` kernels are chosen. Linked in, it would start a thread
// for each core in every rank, before main() could stop it.
#ifndef FT_NN_OPENBLAS_H
#define FT_NN_OPENBLAS_H

#include "base/error.h"

typedef struct {
    void (*sgemm)(int order, int transpose_a, int transpose_b, int rows, int columns, int depth,
                  float alpha, const float *a, int a_pitch, const float *b, int b_pitch, float beta,
                  float *c, int c_pitch);
    const char *(*config)(void);
    const char *(*core)(void);
} ft_openblas_functions;

extern ft_openblas_functions ft_openblas;

// Fills in `ft_openblas`, with a library that uses one thread.
ft_status ft_openblas_load(ft_error *error);

#endif
