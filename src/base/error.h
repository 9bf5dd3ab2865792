// How functions fail: they return a status, and leave one message for the caller to print.
#ifndef FT_BASE_ERROR_H
#define FT_BASE_ERROR_H

#include <stdbool.h>

// The values are the program's exit statuses.
typedef enum { FT_OK = 0, FT_FAILED = 1, FT_BAD_INPUT = 2, FT_STOPPED = 75 } ft_status;

typedef struct {
    ft_status status;
    bool located;    // the message already starts with a place in the study
    bool damaged;    // a file was read, and what it holds is wrong
    char option[64]; // the option at fault, whose line the message is given; or empty
    char message[2048];
} ft_error;

void ft_error_set(ft_error *error, ft_status status, const char *option, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// return FT_FAIL(error, FT_FAILED, "%s: cannot write", path);
#define FT_FAIL(error, status, ...) (ft_error_set(error, status, "", __VA_ARGS__), status)

// A failure caused by a stored file's contents, and not by the system that reads it. Only such a
// file may be renamed and computed again.
#define FT_DAMAGED(error, ...)                                                                     \
    (ft_error_set(error, FT_FAILED, "", __VA_ARGS__), (error)->damaged = true, FT_FAILED)

// Bad input in the named option of the current component. ft_blame later adds its line.
#define FT_REFUSE(error, option, ...)                                                              \
    (ft_error_set(error, FT_BAD_INPUT, option, __VA_ARGS__), FT_BAD_INPUT)

// Passes a failure on to the caller.
#define FT_TRY(call)                                                                               \
    do {                                                                                           \
        const ft_status ft_tried = (call);                                                         \
        if (ft_tried != FT_OK)                                                                     \
            return ft_tried;                                                                       \
    } while (0)

#endif
