#ifndef FT_COMM_LAUNCHER_H
#define FT_COMM_LAUNCHER_H

#include <stdbool.h>

// Whether a launcher started this process as a rank of an MPI job. If none did, MPI_Init would
// take 0.4 s to start a daemon that nothing needs; inside a Slurm step it may abort, or wait for
// ever.
bool ft_has_launcher(void);

#endif
