// An all-to-all exchange of the clients' individual messages. Afterwards each rank holds one slice
// of the coordinates of every message, so no rank needs memory for them all.
#ifndef FT_ENGINE_EXCHANGE_H
#define FT_ENGINE_EXCHANGE_H

#include "comm/wide.h"
#include "engine/cohort.h"

// This rank's slice of member i's message is the `width` floats at values + i width. Slices have
// one width on all ranks, and are padded with zeros past the end of the vector.
typedef struct {
    ft_arena *arena;
    const ft_comm *comm;
    size_t size, width;
    float *values;

    float *outbox, *whole; // this rank's own messages; and room for one more
    int64_t posted, value_room, outbox_room;
} ft_exchange;

ft_exchange ft_exchange_create(ft_arena *arena, const ft_comm *comm, size_t size);

// A round: open, post the message of each member that this rank trains, in order, and share them,
// which is collective.
void ft_exchange_open(ft_exchange *exchange, const ft_member *members, int64_t count);
void ft_exchange_post(ft_exchange *exchange, const ft_client *client, const float *global);
void ft_exchange_share(ft_exchange *exchange, const ft_member *members, int64_t count);

// The first copies this rank's slice out of a whole vector. The second, which is collective, builds
// the whole vector from every rank's slice.
void ft_exchange_slice(const ft_exchange *exchange, const float *vector, float *slice);
void ft_exchange_gather(const ft_exchange *exchange, const float *slice, float *vector);

// Adds the product of two slices, such that the sum over the ranks does not depend on their number.
// False when it is NaN or too large.
bool ft_exchange_dot(const ft_exchange *exchange, const float *x, const float *y, ft_wide *sum);

#endif
