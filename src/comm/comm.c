#include "comm/comm.h"

#include <errno.h>
#include <mpi.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/shm.h>

#include "base/clock.h"
#include "base/text.h"
#include "comm/launcher.h"

// MPI counts are ints, so long arrays travel in pieces.
enum { PIECE = 1 << 26 };

// A group of one makes no MPI calls.
struct ft_comm {
    MPI_Comm handle;
    int rank, size;
};

static ft_comm *wrap(ft_arena *arena, MPI_Comm handle) {
    ft_comm *comm = FT_NEW(arena, ft_comm, 1);
    comm->handle = handle;
    MPI_Comm_rank(handle, &comm->rank);
    MPI_Comm_size(handle, &comm->size);
    return comm;
}

static void finalise(void *world) {
    ft_comm_barrier(world);
    MPI_Finalize();
}

const ft_comm *ft_comm_world(ft_arena *arena) {
    if (!ft_has_launcher())
        return ft_comm_self();
    MPI_Init(NULL, NULL);
    ft_comm *world = wrap(arena, MPI_COMM_WORLD);
    ft_arena_defer(arena, finalise, world);
    return world;
}

const ft_comm *ft_comm_self(void) {
    static const ft_comm self = {.size = 1};
    return &self;
}

int ft_comm_rank(const ft_comm *comm) {
    return comm->rank;
}

int ft_comm_size(const ft_comm *comm) {
    return comm->size;
}

const char *ft_comm_library(ft_arena *arena) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    return ft_format(arena, "%.*s", (int)strcspn(version, ",\n"), version);
}

static void free_comm(void *comm) {
    MPI_Comm_free(&((ft_comm *)comm)->handle);
}

static const ft_comm *wrap_owned(ft_arena *arena, MPI_Comm handle) {
    ft_comm *comm = wrap(arena, handle);
    ft_arena_defer(arena, free_comm, comm);
    return comm;
}

const ft_comm *ft_comm_split(ft_arena *arena, const ft_comm *comm, int colour) {
    if (comm->size == 1)
        return comm;
    MPI_Comm part;
    MPI_Comm_split(comm->handle, colour, comm->rank, &part);
    return wrap_owned(arena, part);
}

const ft_comm *ft_comm_node(ft_arena *arena, const ft_comm *comm) {
    if (comm->size == 1)
        return comm;
    MPI_Comm node;
    MPI_Comm_split_type(comm->handle, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL, &node);
    return wrap_owned(arena, node);
}

static void detach(void *block) {
    shmdt(block);
}

static ft_status attach(ft_arena *arena, int id, size_t bytes, void **block, ft_error *error) {
    *block = id < 0 ? NULL : shmat(id, NULL, 0);
    if (id < 0 || (intptr_t)*block == -1) {
        const char *cause = strerror(errno);
        return FT_FAIL(error, FT_FAILED,
                       "the ranks of a node cannot share %s of memory (%s); start them in one "
                       "container, check the limits that `ipcs -lm` shows, or use one rank a node",
                       ft_bytes_text(arena, (double)bytes), cause);
    }
    ft_arena_defer(arena, detach, *block);
    return FT_OK;
}

// System V memory, because an MPI window is a file in /dev/shm, which containers keep small, and
// some of Open MPI's components cannot make one at all.
ft_status ft_comm_share(ft_arena *arena, const ft_comm *node, size_t bytes, void **block,
                        ft_error *error) {
    if (node->size == 1) {
        *block = ft_alloc_hot(arena, bytes, 1);
        return FT_OK;
    }
    int id = -1;
    ft_status status = FT_OK;
    if (node->rank == 0) {
        id = shmget(IPC_PRIVATE, FT_MAX(bytes, 1), 0600);
        status = attach(arena, id, bytes, block, error);
        // Marked for removal, the block is freed when its last user exits or is killed. Linux still
        // lets the other ranks attach.
        shmctl(id, IPC_RMID, NULL);
    }
    FT_TRY(ft_comm_agree(node, status, error));
    ft_comm_broadcast(node, &id, sizeof id, 0);
    return ft_comm_agree(node, node->rank ? attach(arena, id, bytes, block, error) : FT_OK, error);
}

void ft_comm_barrier(const ft_comm *comm) {
    if (comm->size == 1)
        return;
    atomic_thread_fence(memory_order_seq_cst);
    MPI_Request request;
    MPI_Ibarrier(comm->handle, &request);
    const double start = ft_now();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
        // Sleep for a small share of the wait so far, which delays the group little.
        const double waited = ft_now() - start;
        if (waited > 1e-3)
            ft_sleep(FT_MIN(waited / 100, 2e-3));
    }
    atomic_thread_fence(memory_order_seq_cst);
}

ft_status ft_comm_agree(const ft_comm *comm, ft_status status, ft_error *error) {
    if (comm->size == 1)
        return status;
    struct {
        int severity, rank;
    } worst = {status == FT_STOPPED ? 1 : 2 * (int)status, comm->rank};
    ft_comm_barrier(comm);
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, comm->handle);
    if (worst.severity == 0)
        return FT_OK;
    error->status = status;
    ft_comm_broadcast(comm, error, sizeof *error, worst.rank);
    return error->status;
}

void ft_comm_broadcast(const ft_comm *comm, void *bytes, size_t size, int root) {
    for (size_t at = 0; comm->size > 1 && at < size; at += PIECE)
        MPI_Bcast((char *)bytes + at, (int)FT_MIN(size - at, PIECE), MPI_BYTE, root, comm->handle);
}

void ft_comm_scatter(const ft_comm *comm, const void *parts, void *part, size_t size, int root) {
    if (comm->size == 1)
        memcpy(part, parts, size);
    else
        MPI_Scatter(parts, (int)size, MPI_BYTE, part, (int)size, MPI_BYTE, root, comm->handle);
}

void ft_comm_gather_all(const ft_comm *comm, const void *part, void *parts, size_t size) {
    if (comm->size == 1)
        memcpy(parts, part, size);
    else
        MPI_Allgather(part, (int)size, MPI_BYTE, parts, (int)size, MPI_BYTE, comm->handle);
}

static void reduce(const ft_comm *comm, int64_t *values, size_t count, MPI_Op operation) {
    for (size_t at = 0; comm->size > 1 && at < count; at += PIECE)
        MPI_Allreduce(MPI_IN_PLACE, values + at, (int)FT_MIN(count - at, PIECE), MPI_INT64_T,
                      operation, comm->handle);
}

void ft_comm_sum(const ft_comm *comm, int64_t *values, size_t count) {
    reduce(comm, values, count, MPI_SUM);
}

void ft_comm_max(const ft_comm *comm, int64_t *values, size_t count) {
    reduce(comm, values, count, MPI_MAX);
}

void ft_comm_merge(const ft_comm *comm, void *bytes, size_t size) {
    for (size_t at = 0; comm->size > 1 && at < size; at += PIECE)
        MPI_Allreduce(MPI_IN_PLACE, (char *)bytes + at, (int)FT_MIN(size - at, PIECE), MPI_BYTE,
                      MPI_BOR, comm->handle);
}

void ft_comm_move(const ft_comm *comm, void *bytes, size_t size, int from, int to) {
    for (size_t at = 0; from != to && at < size; at += PIECE) {
        const int piece = (int)FT_MIN(size - at, PIECE);
        if (comm->rank == from)
            MPI_Send((char *)bytes + at, piece, MPI_BYTE, to, 0, comm->handle);
        if (comm->rank == to)
            MPI_Recv((char *)bytes + at, piece, MPI_BYTE, from, 0, comm->handle, MPI_STATUS_IGNORE);
    }
}
