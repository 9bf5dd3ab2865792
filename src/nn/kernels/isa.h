// Each file of this folder is compiled once for each instruction set, and ends in a table of its
// functions. All builds give the same bits, because they keep these rules:
//
// - The order of a sum depends on the shapes alone, never on the width of a vector or a tile.
// - A multiplication and an addition are fused where the source calls mul_add, and nowhere else.
// - Only correctly rounded IEEE operations are used: no estimated reciprocals, no C library.
// - Subnormal numbers are kept as IEEE 754 defines them (see nn/negligible.h).
#ifndef FT_NN_KERNELS_ISA_H
#define FT_NN_KERNELS_ISA_H

#include "nn/cpu.h"

// An operand that is read again and again is cut into blocks that stay in any second-level cache.
enum { FT_BLOCK_FLOATS = 64 << 10 };

// FT_BUILDS(ft_rows) lists a table's builds: ft_rows_portable, ft_rows_avx2 and so on.
// FT_BUILD_FOR(ft_rows, isa) points to one of them.
#if defined(__x86_64__)
#define FT_BUILDS(table) table##_no_fma, table##_portable, table##_avx2, table##_avx512
#define FT_BUILD_FOR(table, isa)                                                                   \
    ((isa) == FT_AVX512     ? &table##_avx512                                                      \
     : (isa) == FT_AVX2     ? &table##_avx2                                                        \
     : (isa) == FT_PORTABLE ? &table##_portable                                                    \
                            : &table##_no_fma)
#elif defined(__aarch64__)
#define FT_BUILDS(table) table##_portable, table##_neon
#define FT_BUILD_FOR(table, isa) ((isa) == FT_NEON ? &table##_neon : &table##_portable)
#else
#define FT_BUILDS(table) table##_portable
#define FT_BUILD_FOR(table, isa) (&table##_portable)
#endif

#define FT_IN_USE(table) FT_BUILD_FOR(table, ft_isa_of_vectors())

#endif
