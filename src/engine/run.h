// A run in memory. Only the engine and the suites see this. Every function here is collective.
#ifndef FT_ENGINE_RUN_H
#define FT_ENGINE_RUN_H

#include "engine/cohort.h"
#include "engine/engine.h"
#include "engine/history.h"
#include "engine/messages.h"
#include "engine/provenance.h"
#include "engine/state.h"
#include "engine/suite.h"

typedef struct ft_scores ft_scores;
typedef struct ft_journal ft_journal;

struct ft_run {
    // Fixed for the run's life.
    ft_arena *arena;
    const ft_comm *comm;
    bool leads; // rank 0 of the group, which alone touches files
    const ft_request *request;
    ft_dataset dataset;
    ft_samples plain; // the data set's samples, as no suite has edited them
    ft_partition partition;
    const ft_model *model;
    uint64_t plugin_files;   // their digest when the run was opened, on the leader
    size_t size, parameters; // floats in the flat and the portable layout
    ft_worker *worker;
    ft_scores *scores;
    int64_t *sums;       // the update, then the change, in fixed point
    float *means;        // the same as floats
    bool *newcomers;     // for each member of the cohort
    double *losses;      // of w, by client, for the members that this rank trains
    double largest_loss; // in the whole cohort

    // The rules in force: a replay follows its parent's up to the branch.
    const ft_recipe *recipe;
    const ft_method *method;
    ft_holdings training; // the rows that train; the partition's, unless a suite changes them
    ft_cohort *cohort;
    ft_role roles[FT_MAX_SUITES];
    bool keeps_messages;
    struct {
        const ft_recipe *recipe; // that they were solved for
        int64_t count;
        double numbers[FT_MAX_SOLVED];
    } solved; // see ft_keep_solved

    // The round being played.
    int64_t turn; // the round whose cohort, batches and rate it uses; its own, but in unlearning
    const ft_member *members;
    int64_t member_count;
    ft_messages messages;  // under `keeps_messages`, from the aggregation on
    int64_t extra_samples; // rows whose gradient a suite took on this rank, outside any client

    // The state after `round`.
    int64_t round;
    bool diverged; // in the round after that
    float *global;
    float *portable; // `global` in the portable layout, on the leader
    ft_state state;
    ft_record *history;

    ft_provenance provenance; // on the leader
    double seconds[FT_PHASES], phase_start;
    ft_phase phase;
    bool warned_of_files; // that a plug-in's have changed
};

// Loads what the run needs. It has no state until it is restored or initialised.
ft_status ft_run_open(ft_run *run, ft_arena *arena, const ft_comm *comm, const ft_request *request,
                      ft_error *error);

// The request's own run, after its last round. Not collective.
ft_parent ft_request_place(const ft_request *request);

// Not collective.
ft_setup ft_run_setup(const ft_run *run);

// Puts a recipe in force. The method's state is kept unless the method changes.
void ft_run_adopt(ft_run *run, const ft_recipe *recipe);

// The state before round 1.
void ft_run_initialise(ft_run *run);

// The optimiser and the server as a method sees them in a round. Not collective.
ft_step ft_run_step(const ft_run *run, int64_t round);
ft_server ft_run_server(const ft_run *run, int64_t round);

// Charges the time from now on to a phase. Not collective.
void ft_run_enter(ft_run *run, ft_phase phase);

// Brings the last entry of the provenance up to date.
void ft_run_note_progress(ft_run *run);

#endif
