// Groups of ranks. This folder makes the only MPI calls. Every function that takes a group is
// collective unless it says otherwise.
#ifndef FT_COMM_COMM_H
#define FT_COMM_COMM_H

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct ft_comm ft_comm;

// Once in a process. Under a launcher it starts MPI, which ends when the arena is destroyed.
// Otherwise it forks that many ranks; 0 means one, or in a build without MPI, one for each core.
const ft_comm *ft_comm_world(ft_arena *arena, int processes);

// Returns in each new rank, unless there is only one. The caller's own process waits for them, and
// exits with their status.
const ft_comm *ft_comm_fork(ft_arena *arena, int processes);

// This process alone. It needs no MPI.
const ft_comm *ft_comm_self(void);

// Not collective.
int ft_comm_rank(const ft_comm *comm);
int ft_comm_size(const ft_comm *comm);
const char *ft_comm_library(ft_arena *arena);

// The ranks that give the same colour. Destroying the arena is then collective too.
const ft_comm *ft_comm_split(ft_arena *arena, const ft_comm *comm, int colour);

// The ranks of `comm` that share this rank's memory.
const ft_comm *ft_comm_node(ft_arena *arena, const ft_comm *comm);

// Allocates one zeroed, 64-byte aligned block of shared memory for the ranks of `node`. Writes are
// visible after a barrier. The node's ranks get the same status; other nodes may differ.
ft_status ft_comm_share(ft_arena *arena, const ft_comm *node, size_t bytes, void **block,
                        ft_error *error);

// A long wait sleeps, so that idle ranks leave their cores to others.
void ft_comm_barrier(const ft_comm *comm);

// Gives every rank the worst status, and the message of the first rank that had it.
ft_status ft_comm_agree(const ft_comm *comm, ft_status status, ft_error *error);

void ft_comm_broadcast(const ft_comm *comm, void *bytes, size_t size, int root);

// MPI_Scatter and MPI_Allgather. `parts` holds `size` bytes, less than 2 GiB, for each rank.
void ft_comm_scatter(const ft_comm *comm, const void *parts, void *part, size_t size, int root);
void ft_comm_gather_all(const ft_comm *comm, const void *part, void *parts, size_t size);

// Integer sums and maxima, in place. They have the same bits on any number of ranks.
void ft_comm_sum(const ft_comm *comm, int64_t *values, size_t count);
void ft_comm_max(const ft_comm *comm, int64_t *values, size_t count);

// Gathers results that lie scattered over the ranks, in place: every rank gets each byte that some
// rank has set. A byte must be 0 on all ranks but that one.
void ft_comm_merge(const ft_comm *comm, void *bytes, size_t size);

// Sends bytes from rank `from` to rank `to`, and does nothing on other ranks. To avoid a deadlock,
// all ranks must make these calls in the same order.
void ft_comm_move(const ft_comm *comm, void *bytes, size_t size, int from, int to);

#endif
