#include "engine/state.h"

#include <string.h>

ft_state ft_state_create(ft_arena *arena, const ft_comm *comm, size_t size, int64_t clients) {
    return (ft_state){.arena = arena,
                      .comm = comm,
                      .size = size,
                      .clients = FT_NEW(arena, ft_client_state, clients),
                      .live = FT_NEW(arena, int32_t, clients),
                      .changed = FT_NEW(arena, int32_t, clients)};
}

static bool have_same_places(const ft_slots *before, const ft_slots *after) {
    for (const ft_placed_slot *slot = after->items; slot < after->items + after->count; slot++) {
        const ft_placed_slot *old = ft_slots_match(before, slot);
        if (slot->declared.owner == FT_CLIENT_SLOT && (!old || old->offset != slot->offset))
            return false;
    }
    return before->client_size == after->client_size;
}

void ft_state_reshape(ft_state *state, const ft_slots *before, const ft_slots *after) {
    if (have_same_places(before, after))
        return;
    state->size = after->client_size;
    state->spare = NULL;
    for (int64_t i = 0; i < state->live_count; i++) {
        ft_client_state *hosted = &state->clients[state->live[i]];
        if (!hosted->values)
            continue;
        float *values = FT_NEW(state->arena, float, state->size);
        for (const ft_placed_slot *slot = after->items; slot < after->items + after->count;
             slot++) {
            const ft_placed_slot *old = ft_slots_match(before, slot);
            if (old && slot->declared.owner == FT_CLIENT_SLOT)
                memcpy(values + slot->offset, hosted->values + old->offset, ft_slot_bytes(slot));
        }
        values[state->size - 1] = hosted->values[before->client_size - 1];
        hosted->values = values;
    }
}

// A spare buffer starts with the address of the next.
static float *take_buffer(ft_state *state) {
    void *buffer = state->spare;
    if (!buffer)
        return FT_NEW(state->arena, float, state->size);
    memcpy(&state->spare, buffer, sizeof state->spare);
    return memset(buffer, 0, state->size * sizeof(float));
}

static void give_up_buffer(ft_state *state, ft_client_state *hosted) {
    memcpy(hosted->values, &state->spare, sizeof state->spare);
    state->spare = hosted->values;
    hosted->values = NULL;
}

static void note_change(ft_state *state, int64_t client) {
    if (!state->clients[client].changed)
        state->changed[state->changed_count++] = (int32_t)client;
    state->clients[client].changed = true;
}

void ft_state_move_to_rank(ft_state *state, int64_t client, int rank) {
    if (state->size == 0)
        return;
    ft_client_state *hosted = &state->clients[client];
    const bool is_new = !hosted->live, mine = rank == ft_comm_rank(state->comm);
    if (mine && !hosted->values)
        hosted->values = take_buffer(state);
    if (is_new)
        state->live[state->live_count++] = (int32_t)client;
    else
        ft_comm_move(state->comm, hosted->values, state->size * sizeof(float), hosted->host, rank);
    if (!mine && hosted->values)
        give_up_buffer(state, hosted);
    hosted->host = rank;
    hosted->live = true;
    note_change(state, client);
}

void ft_state_clear(ft_state *state, int64_t client) {
    ft_client_state *hosted = &state->clients[client];
    if (hosted->values)
        memset(hosted->values, 0, state->size * sizeof *hosted->values);
    if (hosted->live)
        note_change(state, client);
}

void ft_state_mark_all_changed(ft_state *state) {
    for (int64_t i = 0; i < state->live_count; i++)
        note_change(state, state->live[i]);
}

void ft_state_mark_unchanged(ft_state *state) {
    while (state->changed_count > 0)
        state->clients[state->changed[--state->changed_count]].changed = false;
}
