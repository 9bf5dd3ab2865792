#include "nn/cpu.h"

#include <stdlib.h>

#include "base/text.h"
#include "nn/openblas.h"

static const char *const names[] = {
    [FT_NO_FMA] = "portable", [FT_PORTABLE] = "portable", [FT_NEON] = "neon",
    [FT_AVX2] = "avx2",       [FT_AVX512] = "avx512",     [FT_BLAS] = "blas"};

static int chosen = -1, vectors = -1;

static bool cpu_runs(ft_isa isa) {
#if defined(__x86_64__)
    const bool fma = __builtin_cpu_supports("fma"), avx2 = fma && __builtin_cpu_supports("avx2");
#ifdef FT_EMULATE_AVX512 // only in tests, which link AVX-512 kernels that are made of AVX2
    const bool avx512 = avx2;
#else
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512vl");
#endif
    return isa == FT_NO_FMA || (isa == FT_PORTABLE && fma) || (isa == FT_AVX2 && avx2) ||
           (isa == FT_AVX512 && avx512);
#elif defined(__aarch64__)
    return isa == FT_PORTABLE || isa == FT_NEON;
#else
    return isa == FT_PORTABLE;
#endif
}

static ft_isa best_isa(void) {
    ft_isa isa = FT_AVX512;
    while (!cpu_runs(isa))
        isa--;
    return isa;
}

ft_status ft_isa_wanted(ft_isa *isa, ft_error *error) {
    const char *name = getenv("FEDTRIAL_KERNELS");
    *isa = best_isa();
    if (!name || !name[0])
        return FT_OK;
    for (int each = FT_PORTABLE; each <= FT_BLAS; each++) {
        if (!ft_same_name(name, names[each]))
            continue;
        if (each == FT_BLAS)
            FT_TRY(ft_openblas_load(error));
        else if (each != FT_PORTABLE && !cpu_runs(each))
            return FT_FAIL(error, FT_BAD_INPUT,
                           "FEDTRIAL_KERNELS is %s, but the best that this CPU runs is %s",
                           names[each], names[*isa]);
        *isa = each == FT_PORTABLE && !cpu_runs(each) ? FT_NO_FMA : each;
        return FT_OK;
    }
    return FT_FAIL(error, FT_BAD_INPUT,
                   "FEDTRIAL_KERNELS takes portable, neon, avx2, avx512 or blas, not '%.200s'",
                   name);
}

void ft_isa_use(ft_isa isa) {
    chosen = (int)isa;
    vectors = (int)(isa == FT_BLAS ? best_isa() : isa);
}

ft_isa ft_isa_chosen(void) {
    if (chosen < 0)
        ft_isa_use(best_isa());
    return chosen;
}

ft_isa ft_isa_of_vectors(void) {
    if (vectors < 0)
        ft_isa_use(best_isa());
    return vectors;
}

const char *ft_isa_in_use(void) {
    return names[ft_isa_chosen()];
}

const char *ft_blas_library(ft_arena *arena) {
    if (chosen != FT_BLAS)
        return "";
    int count = 0;
    const char **words = ft_split(arena, ft_openblas.config(), ' ', &count);
    return ft_join(arena, words, FT_MIN(count, 2), " ");
}

const char *ft_blas_core(void) {
    return chosen == FT_BLAS ? ft_openblas.core() : "";
}

const char *ft_blas_warning(void) {
    if (!cpu_runs(FT_AVX2) || !ft_same_name(ft_blas_core(), "Prescott"))
        return NULL;
    return "OpenBLAS takes this CPU for a Prescott and will be slow; set OPENBLAS_CORETYPE=Haswell";
}
