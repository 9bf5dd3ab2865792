#include "nn/openblas.h"

#include <dlfcn.h>
#include <stdlib.h>

ft_openblas_functions ft_openblas;

ft_status ft_openblas_load(ft_error *error) {
    // OpenBLAS reads this as it loads. A build of it on OpenMP needs the call below instead.
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    // RTLD_LOCAL keeps GSL on its own cblas_* functions.
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    void (*set_threads)(int) = NULL;
    if (!library || !(ft_openblas.sgemm = dlsym(library, "cblas_sgemm")) ||
        !(ft_openblas.config = dlsym(library, "openblas_get_config")) ||
        !(ft_openblas.core = dlsym(library, "openblas_get_corename")) ||
        !(set_threads = dlsym(library, "openblas_set_num_threads")))
        return FT_FAIL(error, FT_BAD_INPUT,
                       "FEDTRIAL_KERNELS is blas, but OpenBLAS cannot be loaded (%s); install it, "
                       "or add its folder to LD_LIBRARY_PATH",
                       dlerror());
    set_threads(1);
    return FT_OK;
}
