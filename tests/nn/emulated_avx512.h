// AVX-512's intrinsics made of AVX2's, so that a CPU without AVX-512 can check the bits of those
// kernels. SIMDe supplies most. The rest follow Intel's definitions, a lane at a time.
#ifndef FT_TESTS_NN_EMULATED_AVX512_H
#define FT_TESTS_NN_EMULATED_AVX512_H

// Otherwise SIMDe would multiply and add in two steps.
#if !defined(__AVX2__) || !defined(__FMA__)
#error "The emulation needs -mavx2 -mfma"
#endif

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

typedef uint8_t emulated_bytes __attribute__((vector_size(16)));
typedef int32_t emulated_ints __attribute__((vector_size(64)));
typedef float emulated_floats __attribute__((vector_size(64)));

static inline void emulated_mask_store(void *to, unsigned mask, emulated_floats value) {
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1)
            ((int32_t *)to)[lane] = ((emulated_ints)value)[lane];
}

static inline __m512i emulated_mask_shuffle(__m512i unmasked, unsigned mask, __m512i a, int order) {
    emulated_ints result = (emulated_ints)unmasked;
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1)
            result[lane] = ((emulated_ints)a)[lane / 4 * 4 + (order >> 2 * (lane % 4) & 3)];
    return (__m512i)result;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#undef _mm512_mask_storeu_ps
#undef _mm512_mask_shuffle_epi32
#undef _mm512_cvtepu8_epi32
#undef _mm512_cvtepi32_ps
#define _mm512_mask_storeu_ps emulated_mask_store
#define _mm512_mask_shuffle_epi32 emulated_mask_shuffle
#define _mm512_cvtepu8_epi32(a) __builtin_convertvector((emulated_bytes)(a), emulated_ints)
#define _mm512_cvtepi32_ps(a) __builtin_convertvector((emulated_ints)(a), emulated_floats)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#endif
