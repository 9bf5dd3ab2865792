// An aggregation rule takes the place of the weighted mean of the cohort's messages.
#ifndef FEDTRIAL_AGGREGATION_H
#define FEDTRIAL_AGGREGATION_H

#include "fedtrial/component.h"
#include "fedtrial/messages.h"
#include "fedtrial/stage.h"

// A rule that treats each coordinate alone fills `combine`. One that needs whole messages, as Krum
// does, gives a stage whose `aggregate` hook sets the round's update.
typedef struct {
    ft_component component;
    ft_block_rule *combine;
    const ft_stage *stage;
} ft_aggregation;

#endif
