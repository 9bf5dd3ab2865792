// Which hook is running, so that a failure or a crash in it can be named.
#ifndef FT_ENGINE_HOOK_H
#define FT_ENGINE_HOOK_H

#include "base/choice.h"

typedef struct {
    const ft_choice *choice; // NULL outside any hook
    const char *name;
    const char *null_fields; // for a crash message: which pointers the hook got as NULL, and why
} ft_hook;

// Returns the hook that was running before.
ft_hook ft_enter_hook(ft_hook hook);

#define FT_CALL_HOOK(choice, name, null_fields, call)                                              \
    do {                                                                                           \
        const ft_hook ft_outer = ft_enter_hook((ft_hook){choice, name, null_fields});              \
        call;                                                                                      \
        ft_enter_hook(ft_outer);                                                                   \
    } while (0)

// Writes "the `train` hook of the method 'mine'", with the digest of its plug-in.
void ft_name_hook(char *text, size_t size);

// From now on, a crash in a plug-in's hook ends the process with a message and status 1.
void ft_catch_crashes(int rank);

#endif
