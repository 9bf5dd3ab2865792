#include "comm/launcher.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

// A command that is typed into `srun --pty bash` inherits all the variables of the shell's step.
// So do the tasks of an srun that is typed there, but they have no terminal.
static bool is_typed_in_step(void) {
    if (!getenv("SLURM_PTY_PORT") || number_in("SLURM_TASK_PID") == getpid())
        return false;
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

// For tasks that srun started without PMIx or PMI-2. Other libraries may be linked with Slurm's
// own, but Open MPI would abort.
static bool can_join_bare_tasks(void) {
#ifdef OPEN_MPI
    if (number_in("SLURM_PROCID") == 0)
        fputs("fedtrial: warning: srun started its tasks without PMIx, so each works alone; use "
              "`srun --mpi=pmix` or mpirun\n",
              stderr);
    return false;
#else
    return true;
#endif
}

bool ft_has_launcher(void) {
    // The mpirun of Open MPI, MPICH or Cray.
    if (getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALRANKID") || getenv("PALS_RANKID"))
        return true;
    if (is_typed_in_step())
        return false;
    if (getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("PMI_ID"))
        return true;
    return number_in("SLURM_STEP_NUM_TASKS") > 1 && can_join_bare_tasks();
}
