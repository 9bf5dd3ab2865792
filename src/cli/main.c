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
