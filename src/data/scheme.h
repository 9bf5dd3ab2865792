// What a partition component provides: a way to assign rows to clients.
#ifndef FT_DATA_SCHEME_H
#define FT_DATA_SCHEME_H

#include "data/dataset.h"
#include "data/holdings.h"

// The options of every scheme. Each declares the few that it has.
typedef struct {
    int64_t clients, min_samples;
    int64_t shards, labels;
    double alpha, sigma;
    bool balance;
    const char *by;
} ft_scheme_options;

#define FT_CLIENTS_OPTIONS                                                                         \
    FT_OPTION(ft_scheme_options, clients, FT_INTEGER, "10", "[1, 100000000]", "how many clients"), \
        FT_OPTION(ft_scheme_options, min_samples, FT_INTEGER, "10", "[1, 1000000000]",             \
                  "the fewest rows that a client may be dealt")

// An assignment of the data set's first `rows` rows to clients: a scheme's inputs and its result.
typedef struct {
    ft_arena *scratch;
    const ft_choice *choice;
    const ft_dataset *dataset;
    uint64_t seed;
    int64_t rows;

    // What a scheme skews, and a matched test set follows: the labels, unless the scheme has chosen
    // a group column in their place. Without either there is one class.
    const int32_t *class_of;
    int64_t classes;
    ft_holdings by_class; // the rows, ascending

    // The result. owner[row] is the row's client, for every row of the data set; it starts as -1.
    int64_t clients;
    int32_t *owner;
    bool test_is_assigned;
    bool keeps_clients; // each client is one of the data's own
    int64_t test_only;  // the data's clients without training rows, if the scheme keeps them
} ft_assignment;

typedef struct {
    ft_component component;
    ft_status (*assign)(ft_assignment *assignment, ft_error *error);
} ft_scheme;

extern const ft_scheme ft_iid, ft_dirichlet, ft_shards, ft_labels, ft_quantity, ft_preferential,
    ft_natural;

// The number that `natural` gives one of the data's clients, whose rows are `sizes`; -1 if it has
// too few.
int64_t ft_natural_number(const ft_choice *partition, const int64_t *sizes, int64_t own);

// Sets `clients` from the options, and refuses if there are not min_samples rows for each.
ft_status ft_assignment_start(ft_assignment *assignment, ft_error *error);

void ft_assignment_set_classes(ft_assignment *assignment, const int32_t *class_of, int64_t classes);

// An owner for each row, all -1.
int32_t *ft_unowned(ft_arena *arena, int64_t rows);

// The rows of `groups`, shuffled inside each group.
int32_t *ft_shuffle_groups(ft_arena *arena, const ft_holdings *groups, int64_t count,
                           ft_stream stream);

// Divides each class of the test set as that class was divided in training.
void ft_assign_matched_test(ft_assignment *assignment);

// Draws `held_out` clients and gives them the last numbers, in every split. The test-only clients
// follow them.
void ft_set_new_clients_apart(ft_arena *arena, const ft_assignment *assignment, int64_t held_out,
                              ft_holdings splits[FT_SPLITS]);

#endif
