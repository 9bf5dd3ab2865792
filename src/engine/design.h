// The facts of a run that decide whether it can fairly be compared with another. They are known
// before it trains, so `plan` and the report draw the same cautions from them.
#ifndef FT_ENGINE_DESIGN_H
#define FT_ENGINE_DESIGN_H

#include "engine/pipeline.h"

// Adds the engine's columns and the suites' to a table of one row.
void ft_describe_design(const ft_pipeline *pipeline, ft_table *design);

// The same for a run that is only planned.
ft_status ft_plan_design(const ft_setup *setup, ft_table *design, ft_error *error);

#endif
