// How a suite takes part in a run. Every hook but `applies` may be NULL. Suites are called in the
// order of the recipe's list, and those that get a run are collective unless they say otherwise.
#ifndef FT_ENGINE_SUITE_H
#define FT_ENGINE_SUITE_H

#include "engine/cohort.h"
#include "engine/estimate.h"
#include "store/table.h"

enum { FT_MAX_SUITES = 4, FT_MAX_SOLVED = 4 };

typedef struct ft_run ft_run;
typedef struct ft_worker ft_worker;

// A suite's place in one run.
typedef struct {
    const ft_suite *suite; // NULL when it does not apply
    void *state;           // whatever follows from the recipe; it is not stored
    double *ledger;        // see ft_keep_ledger
    int64_t ledger_size;
} ft_role;

// A finished run's tables, to which a suite adds columns. Only the leader's are stored. `clients`
// has no rows when the run diverged; `own` is stored under the suite's name if it gets a column.
typedef struct {
    ft_table *summary, *rounds, *clients, *own;
} ft_results;

struct ft_suite {
    const char *name;
    bool (*applies)(const ft_recipe *recipe);

    // Before any training, for each seed. Generated data has no features yet.
    ft_status (*check)(ft_arena *scratch, const ft_setup *setup, ft_error *error);
    void (*estimate)(const ft_setup *setup, ft_workload *work);

    // When the recipe comes into force, before the run has a state. It may edit the run's
    // `dataset.samples` and `training`, set `keeps_messages`, and wrap `method` in one of its own.
    void (*adopt)(ft_run *run, ft_role *role);

    // A round, in order. Any of these may set the run's `diverged`, alike on all ranks.
    ft_status (*begin)(ft_run *run, ft_role *role, ft_error *error);
    void (*weigh)(ft_run *run, ft_role *role, ft_member *members, int64_t count);
    void (*send)(ft_worker *worker, ft_role *role); // may edit a trained client; not collective
    void (*aggregate)(ft_run *run, ft_role *role);  // may replace the mean update, `means`
    void (*observe)(ft_run *run, ft_role *role);    // after the server's step
    void (*evaluate)(ft_run *run, ft_role *role, double *metrics);
    ft_status (*end)(ft_run *run, ft_role *role, ft_error *error); // a failure discards the round

    ft_status (*describe)(ft_run *run, ft_role *role, const ft_results *results, ft_error *error);
};

// FT_EACH_ROLE(run, role, send) role->suite->send(worker, role);
#define FT_EACH_ROLE(run, role, hook)                                                              \
    for (ft_role * (role) = (run)->roles; (role) < (run)->roles + FT_MAX_SUITES; (role)++)         \
        if ((role)->suite && (role)->suite->hook)

// Whether any suite applies, and whether all of those accept the run.
bool ft_suites_apply(const ft_recipe *recipe);
ft_status ft_suites_check(ft_arena *scratch, const ft_setup *setup, ft_error *error);

// Gives each suite that applies to the run's recipe its role.
void ft_suites_adopt(ft_run *run);

ft_role *ft_role_of(ft_run *run, const ft_suite *suite);

// For `adopt`: numbers that are checkpointed. They start as zeros, or in a replay as the parent's
// if it kept as many, and must be the same on all ranks at the end of every round.
void ft_keep_ledger(ft_run *run, ft_role *role, int64_t size);

// For `adopt`: a few numbers that a solver found. They are stored with the run, and when the run is
// restored the stored ones replace them, so that another build of the solver cannot change it.
void ft_keep_solved(ft_run *run, double *numbers, int64_t count);

int64_t ft_ledger_numbers(const ft_run *run); // of all suites

#endif
