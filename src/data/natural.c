// The data's own clients.
#include <inttypes.h>

#include "base/text.h"
#include "data/scheme.h"

typedef struct {
    ft_amount clients;
    int64_t min_samples, silos;
} options;

static ft_status assign_natural(ft_assignment *assignment, ft_error *error) {
    const options *chosen = assignment->choice->options;
    const ft_dataset *dataset = assignment->dataset;
    if (!dataset->client)
        return FT_REFUSE(error, "name",
                         "natural needs data that names each row's client, as /train/client does "
                         "in an HDF5 file; this data does not");
    int32_t *sizes = FT_NEW(assignment->scratch, int32_t, dataset->clients);
    for (int64_t row = 0; row < assignment->rows; row++)
        if (dataset->client[row] >= 0)
            sizes[dataset->client[row]]++;
    int32_t *number = FT_NEW(assignment->scratch, int32_t, dataset->clients), eligible = 0;
    for (int64_t own = 0; own < dataset->clients; own++)
        number[own] = sizes[own] >= chosen->min_samples ? eligible++ : -1;
    if (eligible < FT_MAX(chosen->clients.count, 1))
        return FT_REFUSE(error, eligible ? "clients" : "min_samples",
                         "the data has %d client%s of at least %" PRId64 " row%s; lower %s",
                         eligible, ft_plural(eligible), chosen->min_samples,
                         ft_plural(chosen->min_samples), eligible ? "clients" : "min_samples");

    const int64_t kept = ft_amount_of(chosen->clients, eligible);
    if (chosen->silos > kept)
        return FT_REFUSE(error, "silos", "%" PRId64 " clients cannot fill %" PRId64 " silos", kept,
                         chosen->silos);
    assignment->clients = chosen->silos ? chosen->silos : kept;
    assignment->keeps_clients = !chosen->silos;
    assignment->test_only = dataset->test_only_clients;
    assignment->test_is_assigned = dataset->test_has_clients;
    for (int64_t row = 0; row < dataset->train_rows + dataset->test_rows; row++) {
        const int32_t own = dataset->client[row];
        if (own >= 0 && number[own] >= 0 && number[own] < kept)
            assignment->owner[row] = (int32_t)(number[own] % assignment->clients);
    }
    return FT_OK;
}

int64_t ft_natural_number(const ft_choice *partition, const int64_t *sizes, int64_t own) {
    const options *chosen = partition->options;
    int64_t number = 0;
    for (int64_t earlier = 0; earlier < own; earlier++)
        number += sizes[earlier] >= chosen->min_samples;
    return sizes[own] >= chosen->min_samples ? number : -1;
}

static const ft_option table[] = {
    FT_OPTION(options, clients, FT_AMOUNT, "all", "[1, 100000000]",
              "how many of the data's first clients to keep"),
    FT_OPTION(options, min_samples, FT_INTEGER, "1", "[1, 1000000000]",
              "clients with fewer rows are left out"),
    FT_OPTION(options, silos, FT_INTEGER, "0", "[0, 100000000]",
              "pools the kept clients, in turn, into this many; 0 leaves them apart"),
    {0}};

const ft_scheme ft_natural = {
    .component = {.name = "natural",
                  .summary = "the data's own clients",
                  .options = table,
                  .options_size = sizeof(options)},
    .assign = assign_natural,
};
