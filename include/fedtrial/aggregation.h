// An aggregation rule takes the place of the weighted mean of the cohort's messages.
#ifndef FEDTRIAL_AGGREGATION_H
#define FEDTRIAL_AGGREGATION_H

#include "fedtrial/component.h"
#include "fedtrial/messages.h"
#include "fedtrial/stage.h"

// A rule that treats each coordinate alone fills `combine`. One that needs whole messages, as Krum
// does, gives a stage whose `aggregate` hook sets the round's update.
//
// While a rule runs, the round's members are those whose messages were not discarded, or the
// mixtures that `aggregate.before` made of them, and the update starts as their weighted mean. In
// the stage's `declare` hook, `members` and `tolerate` are those of a full round.
typedef struct {
    ft_component component;
    ft_block_rule *combine;
    const ft_stage *stage;
} ft_aggregation;

// For `aggregate`; the caller declares FT_READS_RECORDS and FT_TRAINS_SERVER. The server trains w
// by the study's plain optimiser, for as many steps as a client of mean size takes, and sets
// `update` to the change in the tensors that messages carry. It trains on `rows` of the clients'
// training rows, drawn once by the seed and free of any poison. False, and nothing is done, in a
// round in which only rows that are being forgotten train.
FT_API bool ft_train_on_server(ft_round *round, int64_t rows, float *update);

#endif
