// What stands in for mpi.c in a build without MPI.
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "comm/comm.h"

const ft_comm *ft_comm_world(ft_arena *arena, int processes) {
    const char *rank =
        getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("PMI_RANK");
    rank = rank ? rank : getenv("PMIX_RANK");
    if (rank && strtol(rank, NULL, 10) == 0)
        fputs("fedtrial: warning: this build has no MPI, so each task works alone; install from "
              "source where MPI is present\n",
              stderr);
    return ft_comm_fork(arena, processes ? processes : rank ? 1 : ft_count_cores());
}

const char *ft_comm_library(ft_arena *arena) {
    (void)arena;
    return "no MPI";
}
