#include "cli/dispatch.h"

int ft_hosted_main(int count, char **words, ft_python_loader *loader) {
    return ft_dispatch(count, words, &(ft_python){.load = loader});
}
