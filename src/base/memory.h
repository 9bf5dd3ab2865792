#ifndef FT_BASE_MEMORY_H
#define FT_BASE_MEMORY_H

// The bytes of memory that this job may use on this node: what is installed, or less where Slurm
// or a container sets a limit through cgroups. /proc and /sys lie under `root`, which is "" except
// in tests.
double ft_memory_limit(const char *root);

// The processors that this process may use. A container's quota can be far below those it sees.
int ft_count_cores(void);

#endif
