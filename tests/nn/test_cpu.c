#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "nn/cpu.h"
#include "support/support.h"

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    assert_non_null(tasks);
    for (const struct dirent *task; tasks && (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    return count;
}

static void openblas_is_loaded_late_and_starts_no_threads(void **state) {
    ft_isa isa = FT_PORTABLE;
    ft_error error;
    const int threads = count_threads();
    assert_string_equal(ft_blas_library(*state), "");
    setenv("OPENBLAS_NUM_THREADS", "4", 1);
    setenv("FEDTRIAL_KERNELS", "blas", 1);
    assert_null(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));
    assert_ok(ft_isa_wanted(&isa, &error), &error);
    ft_isa_use(isa);
    assert_string_equal(ft_isa_in_use(), "blas");
    assert_contains(ft_blas_library(*state), "OpenBLAS ");
    assert_int_equal(count_threads(), threads);
}

static void the_environment_chooses_the_kernels(void **state) {
    (void)state;
    ft_isa isa = FT_AVX512;
    ft_error error;
    setenv("FEDTRIAL_KERNELS", "Portable", 1);
    assert_ok(ft_isa_wanted(&isa, &error), &error);
    ft_isa_use(isa);
    assert_string_equal(ft_isa_in_use(), "portable");
    setenv("FEDTRIAL_KERNELS", "sse", 1);
    assert_int_equal(ft_isa_wanted(&isa, &error), FT_BAD_INPUT);
    assert_contains(error.message, "portable, neon, avx2, avx512 or blas, not 'sse'");
#ifdef __aarch64__
    setenv("FEDTRIAL_KERNELS", "avx2", 1);
#else
    setenv("FEDTRIAL_KERNELS", "neon", 1);
#endif
    assert_int_equal(ft_isa_wanted(&isa, &error), FT_BAD_INPUT);
    assert_contains(error.message, "but the best that this CPU runs is");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(openblas_is_loaded_late_and_starts_no_threads),
        ARENA_TEST(the_environment_chooses_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
