#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/dispatch.h"

// Replaces this process by Python, which loads the same program as a library. The process keeps its
// id, so launchers and signals still find it.
static ft_status start_python(ft_arena *arena, int count, char **words, ft_error *error) {
    char own[PATH_MAX] = "";
    const char *folder =
        readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? ft_path_folder(arena, own) : ".";
    char *library = ft_format(arena, "%s/libfedtrial.so", folder);
    if (!ft_path_exists(library))
        library = ft_format(arena, "%s/" FT_INSTALLED_LIBRARY "/libfedtrial.so", folder);
    if (!ft_path_exists(library))
        return FT_FAIL(error, FT_BAD_INPUT,
                       "a plug-in in Python needs libfedtrial.so, which is not beside the program "
                       "in %s; build or install all of fedtrial",
                       folder);
    // NumPy allocates and frees arrays of the model's size at every step. By default glibc would
    // hand that memory back each time, and the page faults can take longer than the step.
    setenv("MALLOC_MMAP_THRESHOLD_", "33554432", false);
    setenv("MALLOC_TRIM_THRESHOLD_", "268435456", false);
    char *named = getenv("FEDTRIAL_PYTHON");
    char *start[] = {named && named[0] ? named : "python3", "-c",
                     "from fedtrial.plugins.host import main; main()", library};
    char **all = FT_NEW(arena, char *, FT_COUNT(start) + count + 1);
    memcpy(all, start, sizeof start);
    memcpy(all + FT_COUNT(start), words, count * sizeof *words);
    execvp(all[0], all);
    return FT_FAIL(
        error, FT_BAD_INPUT,
        "a plug-in in Python needs %s (%s); set FEDTRIAL_PYTHON to a Python that has the "
        "package fedtrial",
        all[0], strerror(errno));
}

int main(int count, char **words) {
    return ft_dispatch(count, words, &(ft_python){.start = start_python});
}
