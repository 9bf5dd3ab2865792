// The clients' states. One rank hosts each, from the first time that its client is drawn.
#ifndef FT_ENGINE_STATE_H
#define FT_ENGINE_STATE_H

#include "comm/comm.h"
#include "engine/slots.h"

typedef struct {
    float *values; // NULL on every rank but the host
    int32_t host;
    bool live;    // it has a state
    bool changed; // since the last snapshot
} ft_client_state;

// Every rank knows where every state is.
typedef struct {
    ft_arena *arena;
    const ft_comm *comm;
    size_t size; // floats in one state
    ft_client_state *clients;
    int32_t *live, *changed; // lists of clients
    int64_t live_count, changed_count;
    void *spare; // a list of the buffers that moved away
} ft_state;

ft_state ft_state_create(ft_arena *arena, const ft_comm *comm, size_t size, int64_t clients);

// Converts every state to a new set of slots. Slots that are in both sets keep their values.
void ft_state_reshape(ft_state *state, const ft_slots *before, const ft_slots *after);

// Collective. Brings a client's state to a rank, or starts it there as zeros, and notes that it is
// about to change. Does nothing when clients have no slots.
void ft_state_move_to_rank(ft_state *state, int64_t client, int rank);

// Collective. Makes a client new again.
void ft_state_clear(ft_state *state, int64_t client);

void ft_state_mark_all_changed(ft_state *state);
void ft_state_mark_unchanged(ft_state *state);

#endif
