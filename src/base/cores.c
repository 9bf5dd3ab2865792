#define _GNU_SOURCE // NOLINT: glibc's name
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

int ft_count_cores(void) {
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    char line[64] = "", *rest = line;
    FILE *limit = fopen("/sys/fs/cgroup/cpu.max", "r");
    const double quota = limit && fgets(line, sizeof line, limit) ? strtod(line, &rest) : 0;
    if (limit)
        fclose(limit);
    return quota > 0 ? (int)fmin(cores, ceil(quota / strtod(rest, NULL))) : cores;
}
