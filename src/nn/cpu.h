// Which set of kernels runs.
#ifndef FT_NN_CPU_H
#define FT_NN_CPU_H

#include "base/arena.h"
#include "base/error.h"

// Every set but FT_BLAS gives the same bits. Of those that a CPU runs, the last is the fastest.
typedef enum {
    FT_NO_FMA, // the portable set on an x86 CPU that must fuse multiply-adds in software
    FT_PORTABLE,
    FT_NEON,
    FT_AVX2,
    FT_AVX512,
    FT_BLAS, // OpenBLAS takes every matrix product
} ft_isa;

// The fastest set that this CPU runs, or the one that $FEDTRIAL_KERNELS names. Naming `blas` loads
// OpenBLAS.
ft_status ft_isa_wanted(ft_isa *isa, ft_error *error);

// Chooses a set that can run here, before any model is built. Until then the fastest is in use.
void ft_isa_use(ft_isa isa);

ft_isa ft_isa_chosen(void);
const char *ft_isa_in_use(void); // "portable", "neon", "avx2", "avx512" or "blas"

// The chosen set or, under FT_BLAS, the one that does all the work other than matrix products.
ft_isa ft_isa_of_vectors(void);

// Both are empty unless the set in use is FT_BLAS.
const char *ft_blas_library(ft_arena *arena); // "OpenBLAS 0.3.21"
const char *ft_blas_core(void);

// Advice when OpenBLAS has mistaken this CPU for a much older one; else NULL.
const char *ft_blas_warning(void);

#endif
