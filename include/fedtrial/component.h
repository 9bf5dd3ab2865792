// A component is anything that a study names: a data set, a partition, a model, a method. It
// declares each option once; parsing, error messages, run names and `fedtrial list` follow.
#ifndef FEDTRIAL_COMPONENT_H
#define FEDTRIAL_COMPONENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fedtrial/export.h"

// The comments give the C type of the option's field.
typedef enum {
    FT_INTEGER,    // int64_t
    FT_REAL,       // double; NaN when it is left at a default of "none"
    FT_FLAG,       // bool
    FT_WORD,       // int: the word's position in the range
    FT_PATH,       // const char *: absolute, or empty; not part of a run's name
    FT_AMOUNT,     // ft_amount
    FT_INTEGERS,   // ft_integers
    FT_COMPONENTS, // a list of components of the option's kind
    FT_REALS,      // ft_reals
    FT_NAMES       // const char *; the items of a list are joined by commas
} ft_option_type;

// A count, or a percentage of some total; `all` is 100%.
typedef struct {
    int64_t count; // 0 when a percentage was given
    double percent;
} ft_amount;

// The amount out of `total`: rounded to nearest, at least 1 and at most `total`.
FT_API int64_t ft_amount_of(ft_amount amount, int64_t total);

typedef struct {
    int64_t count;
    const int64_t *values;
} ft_integers;

typedef struct {
    int64_t count;
    const double *values;
} ft_reals;

typedef struct {
    const char *name;
    size_t offset;
    ft_option_type type;
    const char *fallback; // the default as a study would spell it, which never changes; or NULL
    const char *range;    // "[0, 1)" or "(0, inf)" for numbers, "samples|uniform" for words
    const char *help;
    const struct ft_kind *kind; // for FT_COMPONENTS
} ft_option;

// One row of an option table, which ends with {0}. The option has the field's name.
#define FT_OPTION(options, field, type, fallback, range, help)                                     \
    {                                                                                              \
#field, offsetof(options, field), FT_TYPE_OF_(((options *)0)->field, type), fallback,      \
            range, help, NULL                                                                      \
    }

// `type`, once the compiler has seen that the field suits it: a float would be read as garbage.
// clang-format off
#define FT_TYPE_OF_(field, type)                                                                   \
    _Generic((struct {                                                                             \
        _Static_assert(_Generic((field),                                                           \
                                double: (type) == FT_REAL,                                         \
                                int64_t: (type) == FT_INTEGER,                                     \
                                bool: (type) == FT_FLAG,                                           \
                                int: (type) == FT_WORD,                                            \
                                unsigned: (type) == FT_WORD,                                       \
                                const char *: (type) == FT_PATH || (type) == FT_NAMES,              \
                                ft_amount: (type) == FT_AMOUNT,                                    \
                                ft_integers: (type) == FT_INTEGERS,                                \
                                ft_reals: (type) == FT_REALS,                                      \
                                default: (type) == FT_COMPONENTS),                                 \
                       "the field has another C type than its ft_option_type needs");              \
        char unused;                                                                               \
    } *)0, default: (type))
// clang-format on

typedef struct {
    const char *name;
    const char *summary;
    const char *paper;
    int revision; // raise it when results change, so that stored runs are computed again
    const ft_option *options;
    size_t options_size;
    uint64_t plugin; // the digest of the file that it came from, which the program sets; or 0
} ft_component;

#endif
