// What the suite holds of one run, and what its own methods may use besides the public interface.
#ifndef FT_UNLEARNING_DEPARTURE_H
#define FT_UNLEARNING_DEPARTURE_H

#include "engine/worker.h"
#include "store/file.h"
#include "unlearning/division.h"
#include "unlearning/unlearning.h"

extern const ft_unlearning ft_continue, ft_finetune, ft_reset, ft_random_reset, ft_federaser,
    ft_pga, ft_fedosd, ft_negate;

// The ledger: what forgetting has cost.
enum { FT_CORE_SECONDS, FT_BYTES_SENT, FT_HISTORY_BYTES, FT_COSTS };

typedef struct {
    int64_t client, row;
} ft_stored_update;

// One round of the original training.
typedef struct {
    float *model; // before it
    ft_arena *arena;
    ft_file *updates;        // its segment, when that holds the clients' updates
    ft_stored_update *index; // of the round's updates, by client
    int64_t count;
    bool visited; // in this step
} ft_past;

// Whether the system has failed to read this rank's stored updates. Damaged ones are no failure,
// since they are computed again.
ft_status ft_past_status(const ft_past *past, ft_error *error);

typedef struct {
    ft_departure departure; // first, so that a hook's argument leads back here
    ft_run *run;
    double *costs;
    ft_division division;
    ft_method method;                  // the run's, which wraps the study's
    ft_cohort *cohorts[FT_NOBODY + 1]; // by side
    bool in_step;                      // the round being played is one of the method's
    double started;                    // when it began, moved on by time that is no cost
    ft_past past;
    ft_status status; // of reading the past
    ft_error error;
} ft_unlearner;

static inline ft_unlearner *ft_unlearner_of(const ft_departure *departure) {
    return (ft_unlearner *)departure;
}

// The option that every method has, and the hook of one that inserts just so many rounds. The
// option must come first in its struct.
#define FT_RECOVERY_OPTION(options, range, help)                                                   \
    FT_OPTION(options, rounds, FT_INTEGER, "2", range, help)
int64_t ft_recovery_rounds(const void *chosen, int64_t round);

// These amend a workload in which each of the method's rounds counts as one of plain training.
void ft_estimate_reset(const ft_setup *setup, ft_workload *work);
void ft_estimate_federaser(const ft_setup *setup, ft_workload *work);
void ft_estimate_pga(const ft_setup *setup, double forgotten_rows, ft_workload *work);
void ft_estimate_fedosd(const ft_setup *setup, ft_workload *work);

// For `prepare`, and collective: makes the step's turn a round of the original training, and
// returns the model before that round.
const float *ft_visit_past(ft_departure *departure, int64_t round);

// For `train`, before the client has trained: what it sent in the round being visited. It is read
// if it was stored, and else computed again, which counts as no cost.
void ft_recall_update(ft_client *client, const ft_departure *departure, float *update);

// The same as the client's message.
void ft_repeat_update(ft_client *client, const ft_departure *departure);

// Refuses a method that visits the past when that is not kept.
ft_status ft_check_past(const ft_recipe *recipe, ft_error *error);

// Collective. A finished run's final model, unless it diverged.
ft_status ft_load_final(ft_run *run, const ft_parent *stored, float *model, bool *diverged,
                        ft_error *error);

// The suite's `describe` for an audited run.
ft_status ft_audit(ft_unlearner *self, const ft_results *results, ft_error *error);

#endif
