// The key `aggregate`, and the stage that applies its rule.
#include "engine/hook.h"
#include "fedtrial/aggregation.h"
#include "fedtrial/elementary.h"
#include "robustness/robustness.h"

extern const ft_aggregation ft_mean, ft_median, ft_trimmed_mean;

static const ft_component *const rules[] = {&ft_mean.component, &ft_median.component,
                                            &ft_trimmed_mean.component, NULL};

const ft_kind ft_aggregate_kind = {.name = "aggregate",
                                   .summary = "how the server combines the cohort's messages",
                                   .components = rules,
                                   .fallback = "mean"};

static const ft_aggregation *rule_of(const ft_choice *choice) {
    return (const ft_aggregation *)choice->component;
}

static bool applies(const ft_recipe *recipe) {
    return !ft_choice_is_default(ft_recipe_section(recipe, "aggregate"));
}

static void estimate(void *context, ft_workload *work) {
    const double sent = work->rounds * work->cohort * work->parameters;
    const double depth = ft_log(work->cohort) / ft_log(2);
    work->units[FT_COMPARED_FLOATS] += rule_of(context)->combine ? sent * depth * depth / 4 : 0;
    work->units[FT_STREAMED_FLOATS] += sent * 3;
    work->keeps_messages = true;
}

static void plan(void *context, ft_round *round) {
    (void)context;
    round->keeps_messages = true;
}

static void aggregate(void *context, ft_round *round) {
    const ft_choice *choice = context;
    if (rule_of(choice)->combine && round->members > 0)
        FT_CALL_HOOK(
            choice, "combine", NULL,
            ft_combine_blocks(round, rule_of(choice)->combine, choice->options, round->update));
}

static ft_status declare(ft_declaration *declaration, void **context, ft_error *error) {
    (void)error;
    static const ft_stage stage =
        FT_STAGE(.estimate = estimate, .plan = plan, .aggregate = aggregate);
    ft_choice *choice = *context = ft_recipe_section(declaration->setup.recipe, "aggregate");
    ft_add_stage(declaration->round, choice, &stage, choice);
    ft_declare_facts(declaration->round, FT_ALTERS_MEAN);
    ft_add_stage(declaration->round, choice, rule_of(choice)->stage, (void *)choice->options);
    return FT_OK;
}

// A plug-in's rule may read the weights; the built-in robust rules give each message one vote.
static void design(void *context, const ft_setup *setup, ft_table *table) {
    (void)setup;
    const ft_aggregation *rule = rule_of(context);
    if (!rule->component.plugin && (rule->combine || rule->stage))
        ft_ignore_sizes(table);
}

const ft_suite ft_aggregate_suite = {
    .name = "aggregate", .applies = applies, .declare = declare, .design = design};
