#include "unlearning/relatives.h"

#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/hook.h"
#include "unlearning/methods/methods.h"

enum { MOST_ROUNDS = 999999 }; // a segment's name has six digits for each

typedef struct {
    ft_arena *arena;
    ft_error *error;
    const ft_recipe *recipe; // whose relatives these are
} family;

static ft_status set_option(const family *f, ft_variant *variant, const char *section,
                            const char *option, const char *text) {
    return ft_choice_set(f->arena, ft_recipe_section(&variant->recipe, section), option,
                         ft_node_text(text), f->error);
}

static ft_status reset_section(const family *f, ft_variant *variant, const char *section) {
    ft_choice *choice = ft_recipe_section(&variant->recipe, section);
    return ft_choice_read(f->arena, choice->kind, &FT_EMPTY_MAP, choice, f->error);
}

// The same options, trained from the start and not audited, up to the choice of `unlearn`.
static ft_status copy_variant(const family *f, const char *title, const ft_unlearning *method,
                              ft_variant **made) {
    ft_variant *variant = *made = FT_NEW(f->arena, ft_variant, 1);
    *variant = (ft_variant){.recipe = *f->recipe, .title = title};
    variant->recipe.parent = (ft_parent){0};
    if (ft_recipe_shadows(f->recipe) > 0)
        FT_TRY(reset_section(f, variant, "audit"));
    FT_TRY(set_option(f, variant, "forget", "audited", "false"));
    if (method->rounds)
        return FT_OK;
    variant->recipe.inserted_rounds = 0;
    FT_TRY(set_option(f, variant, "forget", "round", "all"));
    FT_TRY(reset_section(f, variant, "unlearn"));
    return set_option(f, variant, "unlearn", "name", method->component.name);
}

static void branch(ft_variant *variant, ft_variant *source, int64_t round) {
    variant->source = source;
    variant->recipe.parent =
        (ft_parent){.recipe = &source->recipe, .round = round, .is_relative = true};
}

// Others branch from an original, and read its rounds.
static ft_status keep_rounds(const family *f, ft_variant *variant) {
    const bool keeps = ft_recipe_checkpoint(&variant->recipe)->keep != FT_KEEP_LAST;
    return keeps ? FT_OK : set_option(f, variant, "checkpoint", "keep", "models");
}

// The same training in another batch order.
static ft_status vary_batch_order(const family *f, ft_variant *variant, int64_t by,
                                  bool is_original) {
    const int64_t replicate = (ft_recipe_train(f->recipe)->replicate + by) % 1000000000;
    FT_TRY(
        set_option(f, variant, "train", "replicate", ft_format(f->arena, "%" PRId64, replicate)));
    FT_TRY(set_option(f, variant, "evaluate", "every", "0"));
    return is_original ? keep_rounds(f, variant)
                       : set_option(f, variant, "checkpoint", "keep", "last");
}

static ft_status make_shadow(const family *f, int number, const ft_unlearning *method,
                             ft_variant **made) {
    const char *title = ft_format(f->arena, "shadow %d under %s", number, method->component.name);
    FT_TRY(copy_variant(f, title, method, made));
    FT_TRY(set_option(f, *made, "forget", "shadow", ft_format(f->arena, "%d", number)));
    return vary_batch_order(f, *made, 1 + number, ft_ignores_request(method));
}

// The stored run that a replay goes back to, when it was trained with all the data. It is a copy,
// since the recipe may yet get another parent.
static const ft_parent *stored_original(const family *f) {
    ft_parent *parent = FT_NEW(f->arena, ft_parent, 1);
    *parent = f->recipe->parent;
    while (parent->recipe && parent->recipe->parent.recipe)
        *parent = parent->recipe->parent;
    return parent->recipe && !ft_recipe_forgets(parent->recipe) ? parent : NULL;
}

static ft_status make_original(const family *f, ft_variant **made) {
    FT_TRY(copy_variant(f, "the original", &ft_no_unlearning, made));
    (*made)->stored = stored_original(f);
    if ((*made)->stored)
        (*made)->recipe = *(*made)->stored->recipe;
    else
        FT_TRY(keep_rounds(f, *made));
    if (ft_recipe_forget(f->recipe)->shadow)
        return FT_OK;
    FT_TRY(reset_section(f, *made, "forget"));
    return reset_section(f, *made, "unlearn");
}

static ft_status make_references(const family *f, ft_variant *original, ft_variant *variant) {
    const int shadows = ft_recipe_shadows(f->recipe);
    const ft_unlearning *method = ft_recipe_unlearning(f->recipe);
    variant->reference_count = FT_FIRST_SHADOW + 2 * shadows;
    ft_variant **all = variant->references =
        FT_NEW(f->arena, ft_variant *, variant->reference_count);
    all[FT_ORIGINAL] = original;
    FT_TRY(copy_variant(f, "the retraining", &ft_retrain, &all[FT_RETRAINED]));
    FT_TRY(copy_variant(f, "a second retraining", &ft_retrain, &all[FT_RETRAINED_AGAIN]));
    FT_TRY(vary_batch_order(f, all[FT_RETRAINED_AGAIN], 1, false));
    for (int i = 0; i < shadows; i++) {
        ft_variant **pair = &all[FT_FIRST_SHADOW + 2 * i];
        FT_TRY(make_shadow(f, i + 1, &ft_no_unlearning, &pair[0]));
        FT_TRY(make_shadow(f, i + 1, method, &pair[1]));
        if (method->rounds)
            branch(pair[1], pair[0], ft_recipe_departure(f->recipe));
    }
    return FT_OK;
}

// Retraining must be able to repeat the stored run's whole history without the data.
static ft_status check_history(const family *f, bool continues) {
    const ft_recipe *recipe = f->recipe, *parent = recipe->parent.recipe;
    const char *result = ft_format(f->arena, "%s/" FT_RESULT_FILE, recipe->parent.folder);
    ft_error *error = f->error;
    const ft_node *at = &ft_recipe_section(recipe, "forget")->node;
    if (!ft_recipe_forgets(parent) && parent->parent.recipe)
        return FT_REFUSE_AT(error, at, "the stored run is a replay; unlearn the run it came from");
    ft_path_kind kind = FT_PATH_FILE;
    if (!ft_recipe_forgets(parent))
        FT_TRY(ft_path_find(result, &kind, error));
    if (kind == FT_PATH_ABSENT)
        return FT_REFUSE_AT(error, at, "the stored run has not finished, so it gives no original");
    for (ft_section section = FT_TRAINING; section < recipe->section_count; section++) {
        const char *name = recipe->sections[section].kind->name;
        const bool is_request = strcmp(name, "forget") == 0 || strcmp(name, "unlearn") == 0;
        const bool free = section == FT_EVALUATE || section == FT_CHECKPOINT ||
                          strcmp(name, "audit") == 0 || (is_request && !continues);
        if (!free && !ft_same_section(recipe, parent, section))
            return FT_REFUSE_AT(error, at,
                                continues
                                    ? "a replay cannot change %s in a run that has unlearned; "
                                      "replay its original"
                                    : "a replay that forgets cannot also change %s",
                                name);
    }
    return FT_OK;
}

// A replay either goes on with a stored unlearning, or starts one after its `from`.
static ft_status resolve_replay(const family *f, ft_variant *variant) {
    const ft_parent *parent = &f->recipe->parent;
    const bool continues = ft_recipe_forgets(parent->recipe) &&
                           (!ft_ignores_request(ft_recipe_unlearning(parent->recipe)) ||
                            ft_ignores_request(ft_recipe_unlearning(f->recipe)));
    FT_TRY(check_history(f, continues));
    if (continues || ft_recipe_departure(f->recipe) == parent->round)
        return FT_OK;
    const ft_choice *forget = ft_recipe_section(f->recipe, "forget");
    if (parent->round == 0 || ft_node_find(&forget->node, "round"))
        return ft_blame(FT_REFUSE(f->error, "round",
                                  "in a replay, data leaves after the round of --from, which must "
                                  "be 1 or later; leave out forget.round"),
                        forget, f->error);
    return set_option(f, variant, "forget", "round",
                      ft_format(f->arena, "%" PRId64, parent->round));
}

// Such a run stores no rounds, so a replay that unlearns from it must train an original of its own.
static bool only_copies_original(const ft_recipe *recipe) {
    return ft_ignores_request(ft_recipe_unlearning(recipe)) && ft_recipe_forget(recipe)->audited;
}

static ft_status insert_rounds(ft_recipe *recipe, int64_t after, ft_error *error) {
    const ft_choice *choice = ft_recipe_section(recipe, "unlearn");
    int64_t rounds = 0;
    FT_CALL_HOOK(choice, "rounds", NULL,
                 rounds = ft_recipe_unlearning(recipe)->rounds(choice->options, after));
    if (rounds > MOST_ROUNDS - ft_recipe_train(recipe)->rounds)
        return FT_REFUSE_AT(error, &choice->node, "with unlearning there are more than %d rounds",
                            MOST_ROUNDS);
    recipe->inserted_after = after;
    recipe->inserted_rounds = FT_MAX(rounds, 1);
    return FT_OK;
}

ft_status ft_derive_relatives(ft_arena *arena, ft_variant *variant, ft_error *error) {
    ft_recipe *recipe = &variant->recipe;
    const family f = {arena, error, recipe};
    FT_TRY(ft_unlearning_check(recipe, error));
    if (!ft_recipe_forgets(recipe))
        return FT_OK;
    if (recipe->parent.recipe)
        FT_TRY(resolve_replay(&f, variant));
    if (recipe->parent.recipe && only_copies_original(recipe->parent.recipe))
        recipe->parent = (ft_parent){0};
    const ft_unlearning *method = ft_recipe_unlearning(recipe);
    const int64_t departure = ft_recipe_departure(recipe);
    if (method->rounds)
        FT_TRY(insert_rounds(recipe, departure, error));
    ft_variant *original = NULL;
    FT_TRY(make_original(&f, &original));
    const bool audited = ft_recipe_forget(recipe)->audited;
    if (audited)
        FT_TRY(make_references(&f, original, variant));
    if (method->rounds && !recipe->parent.recipe)
        branch(variant, original, departure);
    // Ignoring the request and retraining give the same models as two of the references. So an
    // audited run branches from the end of its reference, and plays no round.
    if (!method->rounds && audited)
        branch(variant, variant->references[method->retrains ? FT_RETRAINED : FT_ORIGINAL],
               ft_recipe_rounds(recipe));
    if (!method->rounds && !audited)
        recipe->parent = (ft_parent){0};
    return FT_OK;
}
