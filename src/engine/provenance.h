// What computed a run: one record for each job (a launch of the program) that worked on it.
#ifndef FT_ENGINE_PROVENANCE_H
#define FT_ENGINE_PROVENANCE_H

#include <stdbool.h>

#include "store/table.h"

typedef enum {
    FT_TRAIN_PHASE,
    FT_REDUCE_PHASE,
    FT_WAIT_PHASE,
    FT_EVALUATE_PHASE,
    FT_CHECKPOINT_PHASE,
    FT_OTHER_PHASE,
    FT_PHASES
} ft_phase;

extern const char *const ft_phase_names[FT_PHASES];

// The version of the arithmetic. Raise it when a change of rounding alters any result; see
// docs/numerics.md. A stored run that records none has version 1.
enum { FT_NUMERICS = 3 };

enum { FT_FACTS = 9 };

typedef struct {
    const char *facts[FT_FACTS];
    int64_t first_round, last_round, ranks, numerics;
    double seconds[FT_PHASES]; // the mean over the ranks
} ft_job_record;

typedef struct {
    int count;
    ft_job_record *jobs;
} ft_provenance;

const char *ft_version(void); // "0.2.0"
const char *ft_commit(void);

// The record of this job, which starts at `first_round`.
ft_job_record ft_job_record_here(ft_arena *arena, int64_t first_round, int ranks,
                                 uint64_t data_digest);

// How the arithmetic of two jobs differs, in words; NULL when they compute the same bits.
const char *ft_numerics_difference(ft_arena *arena, const ft_job_record *before,
                                   const ft_job_record *now);

// The same, between this process and the jobs that are on record.
const char *ft_provenance_difference(ft_arena *arena, const ft_provenance *provenance);

// The numerics that computed a run, such as "2", or "1 (avx2) then 2" when they changed on the way.
#define FT_NUMERICS_JOINT " then "
const char *ft_provenance_numerics(ft_arena *arena, const ft_provenance *provenance);

// Whether more than one build or kind of CPU took part, even with the same numerics.
bool ft_mixes_builds(const ft_provenance *provenance);

ft_table ft_provenance_table(ft_arena *arena, const ft_provenance *provenance);
ft_provenance ft_provenance_read(ft_arena *arena, const ft_table *table);

#endif
