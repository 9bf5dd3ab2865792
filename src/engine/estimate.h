// What a run will cost, from its shapes alone. The engine and the suites count their work, and
// estimate.c alone knows how long each unit of it takes.
#ifndef FT_ENGINE_ESTIMATE_H
#define FT_ENGINE_ESTIMATE_H

#include "engine/recipe.h"
#include "nn/model.h"

typedef enum {
    FT_TRAINED_ROWS,     // through the model and back, in the study's batches
    FT_CURVATURE_ROWS,   // the same, with all of a client's rows in one batch
    FT_SCORED_ROWS,      // forward only
    FT_CLIPPED_ROWS,     // what clipping a row's gradient adds
    FT_STREAMED_FLOATS,  // in a pass over a vector
    FT_DOTTED_FLOATS,    // in an inner product
    FT_NOISED_FLOATS,    // given Gaussian noise
    FT_COMPARED_FLOATS,  // in a sorting network
    FT_SCALAR_CALLS,     // of exp or log, a random draw, or an exact addition
    FT_EIGEN_CUBES,      // n^3 for the eigenvectors of an n by n matrix
    FT_DRAWN_CLIENTS,    // into a cohort
    FT_TRAINED_CLIENTS,  // what training a client costs besides its rows
    FT_SCORED_CLIENTS,   // the same for scoring
    FT_PARTITIONED_ROWS, // dealt to the clients
    FT_GENERATED_BYTES,  // of synthetic data
    FT_WRITTEN_BYTES,
    FT_COMMITTED_FILES,
    FT_OPENED_FILES,
    FT_LISTED_FILES,
    FT_ARRAY_ACCESSES, // a row appended to a stored array, or read from it
    FT_INDEX_ENTRIES,  // read in bulk, to find such a row
    FT_WORK_UNITS
} ft_work_unit;

// The engine fills this in for plain training, and then each suite amends it.
typedef struct {
    double rounds, evaluations; // of this run, without its parent's
    double clients, cohort, parameters;
    double train_rows, test_rows; // of all clients
    double pass_rows;             // that one client trains on in a round

    double units[FT_WORK_UNITS];
    double server_floats, client_floats; // of the method's state
    double ledger_numbers;               // in each snapshot
    double table_cells;                  // of the results
    double rank_bytes, spread_bytes;     // as in ft_estimate
} ft_workload;

typedef struct {
    double seconds;      // on one core
    double operations;   // a measure of size that is the same on every machine
    double rank_bytes;   // memory that each rank needs
    double spread_bytes; // memory that the run's ranks share out
    double disk_bytes;
    double segments; // the files that its rounds are committed in
    int64_t cohort;  // the most ranks that can train at once
} ft_estimate;

ft_estimate ft_estimate_run(const ft_setup *setup);

#endif
