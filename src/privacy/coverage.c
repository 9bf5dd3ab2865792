// The runs for which the accounts would be wrong, and which are therefore refused.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "privacy/canary.h"

// What gives the run its accounts.
static const char *private_name(const ft_recipe *recipe) {
    return ft_recipe_privacy(recipe)->protect ? "privacy.protect"
                                              : recipe->sections[FT_METHOD].component->name;
}

static ft_status check_client_options(const ft_recipe *recipe, ft_error *error) {
    const ft_privacy_options *options = ft_recipe_privacy(recipe);
    if (ft_recipe_method(recipe)->budgets)
        return FT_REFUSE(error, "protect",
                         "%s protects records; to protect clients, use fedavg or another method",
                         recipe->sections[FT_METHOD].component->name);
    if (options->noise == FT_INPUT_NOISE)
        return FT_REFUSE(error, "noise", "input noise protects records' features, and not clients");
    if (options->same_epsilon)
        return FT_REFUSE(error, "same_epsilon",
                         "protected clients have the same epsilon already, unless the study names "
                         "a game; leave out same_epsilon and game");
    return FT_OK;
}

static ft_status check_options(const ft_setup *setup, ft_error *error) {
    const ft_privacy_options *options = ft_recipe_privacy(setup->recipe);
    if (options->protect == FT_PROTECT_CLIENTS)
        FT_TRY(check_client_options(setup->recipe, error));
    if (!isnan(options->budget) && !isnan(options->epsilon))
        return FT_REFUSE(error, "epsilon", "give a budget or an epsilon, not both");
    if (options->same_epsilon && (isnan(options->epsilon) || options->observer != FT_SEES_MESSAGES))
        return FT_REFUSE(error, "same_epsilon",
                         "same_epsilon needs an epsilon, against the observer server");
    if (options->retire.count > 0 && options->retire_after == 0)
        return FT_REFUSE(error, "retire", "retire needs retire_after, their last round");
    for (int64_t i = 0; i < options->retire.count; i++)
        FT_TRY(
            ft_check_client("retire", options->retire.values[i], setup->partition->clients, error));
    if (options->noise != FT_INPUT_NOISE)
        return FT_OK;
    if (setup->dataset->samples.vocabulary)
        return FT_REFUSE(error, "noise", "noise cannot be added to tokens; use noise: gradient");
    if (isnan(options->radius))
        return FT_REFUSE(error, "noise", "input noise needs radius, the largest norm of a record");
    if (options->retire_after > 0)
        return FT_REFUSE(error, "retire_after",
                         "input noise is spent once, so retiring records would gain nothing");
    if (ft_choice_is(ft_recipe_section(setup->recipe, "audit"), ft_canary_audit.name))
        return FT_REFUSE(error, "noise", "canaries are gradients, and cannot audit input noise");
    return FT_OK;
}

// The noise covers the sum of the messages, so nothing else may pass from a client to the server,
// or from one client to another. Within that, a client may do anything with its rows.
static void forbid_for_clients(ft_round *round) {
    ft_forbid_facts(round, FT_SHARES_BUFFERS,
                    "noise could make a variance negative; use GroupNorm, or statistics: local");
    ft_forbid_facts(round, FT_PICKS_COHORT,
                    "protect: clients needs each client to join by a secret coin of its own");
    ft_forbid_facts(round, FT_SEES_COHORT,
                    "protect: clients adds noise to the sum of the messages, and to nothing else");
}

// A client's messages keep their epsilon whatever the others and the server do. So attacks, rules
// and departures are refused only where they would use its records in a way that is not charged.
static void forbid_for_records(ft_round *round) {
    ft_declare_facts(round, FT_ADDS_PRIVACY);
    ft_forbid_facts(round, FT_COUPLES_ROWS,
                    "a record would then change the other rows' gradients; in place of BatchNorm, "
                    "use GroupNorm instead");
    ft_forbid_facts(round, FT_READS_RECORDS | FT_READS_LEAVERS | FT_TRAINS_TWICE,
                    "its accounts charge only for the noisy gradients of those who train");
}

static ft_status check_other_stages(ft_declaration *declaration, ft_error *error) {
    const ft_recipe *recipe = declaration->setup.recipe;
    const ft_choice *method = &recipe->sections[FT_METHOD];
    const ft_choice *game = ft_recipe_section(recipe, "game");
    const ft_choice *privacy = ft_recipe_section(recipe, "privacy");
    const ft_privacy_options *options = privacy->common;
    if (!ft_choice_is_default(game) && !ft_choice_is(game, ft_privacy_game.component.name))
        return FT_REFUSE_AT(error, &game->node, "the budgets of %s come from the game privacy",
                            private_name(recipe));
    if (ft_recipe_method(recipe)->pooled)
        return FT_REFUSE_AT(error, &method->node,
                            "%s cannot be private: it pools the clients' rows on the server",
                            method->component->name);
    ft_declare_for(declaration->round, ft_private_choice(recipe), NULL);
    ft_forbid_facts(declaration->round, FT_TRAINS_SERVER, "that copy has no noise");
    // Everything else reads the rows with their input noise, and so may do anything with them.
    if (options->noise == FT_INPUT_NOISE)
        return FT_OK;
    if (options->protect == FT_PROTECT_CLIENTS) {
        forbid_for_clients(declaration->round);
        return FT_OK;
    }
    forbid_for_records(declaration->round);
    if (isnan(options->epsilon) || recipe->inserted_rounds == 0)
        return FT_OK;
    return FT_REFUSE_IN(error, privacy, "epsilon",
                        "training spends all of epsilon, so the rounds of unlearning would "
                        "exceed it; give privacy.budget instead, or retrain");
}

// Refuses whatever reads the records without noise and then influences the run.
static ft_status check_side_channels(ft_arena *arena, const ft_setup *setup, ft_error *error) {
    const ft_choice *data = &setup->recipe->sections[FT_DATA];
    const ft_choice *model = &setup->recipe->sections[FT_MODEL];
    const ft_node data_node = ft_choice_node(arena, data),
                  model_node = ft_choice_node(arena, model);
    const char *name = private_name(setup->recipe), *scale = ft_node_find_text(&data_node, "scale");
    if (scale && strcmp(scale, "standard") == 0)
        return FT_REFUSE_IN(error, data, "scale",
                            "scale: standard reads every record without noise, which the "
                            "accounts of %s do not cover; use unit or symmetric",
                            name);
    if (ft_node_find(&model_node, "weights"))
        return FT_REFUSE_IN(error, model, "weights",
                            "stored weights may have been trained on these records, which "
                            "the accounts of %s do not cover",
                            name);
    return FT_OK;
}

// What decided the rounds up to `round`. Only a target epsilon lets later ones change them.
static const char *past_identity(ft_arena *arena, const ft_recipe *recipe, ft_section section,
                                 int64_t round) {
    ft_choice choice = recipe->sections[section];
    ft_train_options train = *ft_recipe_train(recipe);
    ft_privacy_options privacy = *ft_recipe_privacy(recipe);
    if (isnan(privacy.epsilon)) {
        train.rounds = round;
        privacy.delta = 0;
        if (privacy.retire_after == 0 || privacy.retire_after >= round)
            privacy.retire_after = privacy.retire.count = 0;
    }
    if (section == FT_TRAINING)
        choice.common = &train;
    if (strcmp(choice.kind->name, "privacy") == 0)
        choice.common = &privacy;
    return ft_choice_identity(arena, &choice);
}

// The accounts assume that every round, from the first, was played under the recipe. A run that a
// suite derives, or that unlearns, has a past that follows from its own options.
static ft_status check_ancestors(ft_arena *arena, const ft_recipe *recipe, ft_error *error) {
    if (recipe->parent.is_relative || recipe->inserted_rounds > 0)
        return FT_OK;
    int64_t round = recipe->parent.round;
    for (const ft_recipe *past = recipe->parent.recipe; past && round > 0;
         round = FT_MIN(round, past->parent.round), past = past->parent.recipe)
        for (ft_section section = FT_TRAINING; section < recipe->section_count; section++)
            if (section != FT_EVALUATE && section != FT_CHECKPOINT &&
                strcmp(past_identity(arena, recipe, section, round),
                       past_identity(arena, past, section, round)) != 0)
                return FT_FAIL(error, FT_BAD_INPUT,
                               "%s: rounds 1 to %" PRId64 " had another '%s', so the accounts of "
                               "%s would not hold; replay from round 0",
                               recipe->parent.folder, round, recipe->sections[section].kind->name,
                               private_name(recipe));
    return FT_OK;
}

ft_status ft_check_accountant_covers(ft_declaration *declaration, ft_error *error) {
    const ft_setup *setup = &declaration->setup;
    FT_TRY(check_other_stages(declaration, error));
    FT_TRY(
        ft_blame(check_options(setup, error), ft_recipe_section(setup->recipe, "privacy"), error));
    FT_TRY(check_side_channels(declaration->arena, setup, error));
    return check_ancestors(declaration->arena, setup->recipe, error);
}
