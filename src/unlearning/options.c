#include "unlearning/options.h"

#include <inttypes.h>

#include "engine/clients.h"
#include "unlearning/methods/methods.h"

#define FORGET(...) FT_OPTION(ft_forget_options, __VA_ARGS__)

static const ft_option forget_options[] = {
    FORGET(client, FT_INTEGERS, "", FT_CLIENT_RANGE, "the clients whose rows leave"),
    FORGET(class, FT_INTEGERS, "", "[0, inf)", "the classes whose rows leave"),
    FORGET(samples, FT_INTEGERS, "", "[0, inf)", "the rows that leave, by number in the data"),
    FORGET(share, FT_REAL, "1", "(0, 1]", "a random share of the rows that meet all of the above"),
    FORGET(round, FT_AMOUNT, "all", "[1, inf)", "rounds of training before they leave"),
    FORGET(audited, FT_FLAG, "true", NULL, "train the references, and compare the run with them"),
    FORGET(shadow, FT_INTEGER, "0", "[0, 1000]", "the audit sets this for its shadow models"),
    {0}};

const ft_kind ft_forget_kind = {.name = "forget",
                                .summary = "which training rows leave, and when",
                                .common = forget_options,
                                .common_size = sizeof(ft_forget_options)};

static const ft_component *const methods[] = {&ft_retrain.component,
                                              &ft_no_unlearning.component,
                                              &ft_continue.component,
                                              &ft_finetune.component,
                                              &ft_reset.component,
                                              &ft_random_reset.component,
                                              &ft_federaser.component,
                                              &ft_pga.component,
                                              &ft_fedosd.component,
                                              &ft_negate.component,
                                              NULL};

const ft_kind ft_unlearn_kind = {.name = "unlearn",
                                 .summary = "how the model forgets what `forget` names",
                                 .components = methods,
                                 .fallback = "retrain"};

typedef struct {
    int64_t shadows;
} lira_options;

static const ft_option lira_table[] = {FT_OPTION(lira_options, shadows, FT_INTEGER, "16",
                                                 "[4, 256]", "models trained and unlearned; even"),
                                       {0}};

const ft_component ft_u_lira = {.name = "u-lira",
                                .summary = "membership of forgotten rows, from shadow models",
                                .paper = "Hayes et al., 2024",
                                .options = lira_table,
                                .options_size = sizeof(lira_options)};

const ft_forget_options *ft_recipe_forget(const ft_recipe *recipe) {
    return ft_recipe_section(recipe, "forget")->common;
}

const ft_unlearning *ft_recipe_unlearning(const ft_recipe *recipe) {
    return (const ft_unlearning *)ft_recipe_section(recipe, "unlearn")->component;
}

bool ft_recipe_forgets(const ft_recipe *recipe) {
    return !ft_choice_is_default(ft_recipe_section(recipe, "forget"));
}

int64_t ft_recipe_departure(const ft_recipe *recipe) {
    return ft_amount_of(ft_recipe_forget(recipe)->round, ft_recipe_train(recipe)->rounds);
}

int ft_recipe_shadows(const ft_recipe *recipe) {
    const ft_choice *audit = ft_recipe_section(recipe, "audit");
    return ft_choice_is(audit, ft_u_lira.name)
               ? (int)((const lira_options *)audit->options)->shadows
               : 0;
}

static ft_status check_request(const ft_recipe *recipe, ft_error *error) {
    const ft_forget_options *forget = ft_recipe_forget(recipe);
    if (forget->client.count + forget->class.count + forget->samples.count == 0 &&
        forget->share == 1)
        return FT_REFUSE(error, "", "say what to forget: a client, a class, samples or a share");
    if (forget->round.count > ft_recipe_train(recipe)->rounds)
        return FT_REFUSE(error, "round",
                         "data cannot leave after round %" PRId64 ": training ends after %" PRId64,
                         forget->round.count, ft_recipe_train(recipe)->rounds);
    if (forget->shadow && forget->audited)
        return FT_REFUSE(error, "shadow", "a shadow trains on test rows, so it cannot be audited");
    if (ft_recipe_shadows(recipe) > 0 && !forget->audited)
        return FT_REFUSE(error, "audited", "u-lira needs a run that is audited");
    return FT_OK;
}

ft_status ft_unlearning_check(const ft_recipe *recipe, ft_error *error) {
    const ft_choice *unlearn = ft_recipe_section(recipe, "unlearn");
    const ft_choice *audit = ft_recipe_section(recipe, "audit");
    if (ft_recipe_shadows(recipe) % 2)
        return ft_blame(FT_REFUSE(error, "shadows", "shadows come in pairs; give an even number"),
                        audit, error);
    if (ft_recipe_forgets(recipe))
        return ft_blame(check_request(recipe, error), ft_recipe_section(recipe, "forget"), error);
    const ft_choice *idle = !ft_choice_is_default(unlearn) ? unlearn
                            : ft_recipe_shadows(recipe)    ? audit
                                                           : NULL;
    if (idle)
        return FT_REFUSE_AT(error, &idle->node,
                            "%s needs something to forget; add 'forget: {client: 0}'",
                            idle->component->name);
    return FT_OK;
}
