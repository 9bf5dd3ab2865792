// The schemes that choose the clients' sizes and ignore the labels.
#include <gsl/gsl_randist.h>
#include <math.h>

#include "base/random.h"
#include "data/scheme.h"
#include "fedtrial/elementary.h"

static void shuffle_owners(ft_deal *deal) {
    ft_stream stream = ft_stream_at(deal->seed, "partition rows", 0, 0);
    ft_shuffle(&stream, deal->owner, deal->rows);
}

static ft_status deal_iid(ft_deal *deal, ft_error *error) {
    FT_TRY(ft_deal_start(deal, error));
    for (int32_t row = 0; row < deal->rows; row++)
        deal->owner[row] = row % (int32_t)deal->clients;
    shuffle_owners(deal);
    return FT_OK;
}

// The multinomial is drawn as a chain of binomials, from the last client down, so that each chance
// is a weight over a sum that includes it: at most 1, and exactly 1 at the end.
static ft_status deal_quantity(ft_deal *deal, ft_error *error) {
    FT_TRY(ft_deal_start(deal, error));
    const ft_scheme_options *options = deal->choice->options;
    ft_stream stream = ft_stream_at(deal->seed, "quantity", 0, 0);
    const gsl_rng generator = ft_stream_gsl(&stream);
    double *chances = FT_NEW(deal->scratch, double, deal->clients), total = 0;
    for (int64_t client = 0; client < deal->clients; client++) {
        const double weight = ft_exp(options->sigma * ft_random_normal(&stream));
        total += weight;
        chances[client] = weight / total;
    }
    int64_t spare = deal->rows - deal->clients * options->min_samples;
    int32_t *owner = deal->owner;
    for (int32_t client = (int32_t)deal->clients - 1; client >= 0; client--) {
        const int64_t extra = gsl_ran_binomial(&generator, chances[client], (unsigned)spare);
        spare -= extra;
        for (int64_t i = 0; i < options->min_samples + extra; i++)
            *owner++ = client;
    }
    shuffle_owners(deal);
    return FT_OK;
}

const ft_scheme ft_iid = {
    .component = {.name = "iid",
                  .summary = "equal shares of shuffled rows",
                  .options = (const ft_option[]){FT_CLIENTS_OPTIONS, {0}},
                  .options_size = sizeof(ft_scheme_options)},
    .deal = deal_iid,
};

static const ft_option quantity_options[] = {
    FT_OPTION(ft_scheme_options, sigma, FT_REAL, "1", "[0, 20]",
              "deviation of the logarithm of a client's weight"),
    FT_CLIENTS_OPTIONS,
    {0}};

const ft_scheme ft_quantity = {
    .component = {.name = "quantity",
                  .summary = "shuffled rows in shares of lognormal size",
                  .options = quantity_options,
                  .options_size = sizeof(ft_scheme_options)},
    .deal = deal_quantity,
};
