#ifndef FT_CLI_DISPATCH_H
#define FT_CLI_DISPATCH_H

#include "study/plugin.h"

// The whole program, once in a process. Returns its exit status.
int ft_dispatch(int count, char **words, const ft_python *python);

// The entry point of libfedtrial.so, which only the Python package may use.
FT_API int ft_hosted_main(int count, char **words, ft_python_loader *loader);

#endif
