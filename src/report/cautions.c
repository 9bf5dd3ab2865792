#include "report/cautions.h"

#include <math.h>
#include <string.h>

#include "engine/provenance.h"

struct ft_raised {
    const char *text, *arms; // the second is NULL when the text needs no arms before it
    int arm_count;
    ft_caution_effect effect;
};

void ft_raise_caution(ft_review *review, int arm, ft_caution_effect effect, const char *text) {
    ft_arm_result *arms = review->setting->arms;
    for (int a = 0; a < review->arm_count; a++)
        if (arm <= 0 || a == arm)
            arms[a].doubt = FT_MAX(arms[a].doubt, effect);
    int place = 0;
    while (place < review->count && strcmp(review->raised[place].text, text) != 0)
        place++;
    if (place == review->count)
        FT_APPEND(review->arena, review->raised, review->count, (struct ft_raised){.text = text});
    struct ft_raised *same = &review->raised[place];
    same->effect = FT_MAX(same->effect, effect);
    if (arm == FT_ALL_ARMS)
        return;
    same->arms = ft_extend(review->arena, same->arms, ", ", arms[arm].name);
    same->arm_count++;
}

const ft_stored_run *ft_designed_run(const ft_arm_result *arm) {
    for (int seed = 0; seed < arm->seeds; seed++)
        if (arm->runs[seed]->design.rows > 0)
            return arm->runs[seed];
    return arm->runs[0];
}

bool ft_leads(const ft_review *review, int a, int side) {
    const ft_setting_result *setting = review->setting;
    return ft_lead_of(review->analysis, &setting->arms[a], setting->judged.mean) == side ||
           ft_lead_of(review->analysis, &setting->arms[a], setting->judged.tail) == side;
}

double ft_design_mean(const ft_arm_result *arm, const char *name) {
    double total = 0, count = 0;
    for (int seed = 0; seed < arm->seeds; seed++) {
        const double value = ft_design_number(arm->runs[seed], name);
        if (!isnan(value))
            total += value, count++;
    }
    return count > 0 ? total / count : NAN;
}

const char *ft_too_few_seeds(ft_arena *arena, int seeds, int comparisons) {
    const int fewest = ft_fewest_seeds(comparisons);
    if (comparisons == 0 || seeds >= fewest)
        return NULL;
    return ft_format(
        arena,
        "Too few seeds: with %d paired seed%s and %d comparison%s, no difference can reach an "
        "adjusted p below 0.05. That takes at least %d seeds.",
        seeds, ft_plural(seeds), comparisons, ft_plural(comparisons), fewest);
}

static const char *mixed_numerics(ft_arena *arena, const ft_collection *collection) {
    const char **kinds = FT_NEW(arena, const char *, collection->run_count);
    int *runs = FT_NEW(arena, int, collection->run_count), count = 0;
    for (int64_t r = 0; r < collection->run_count; r++) {
        const char *const *own = ft_table_texts(&collection->runs[r].summary, "numerics");
        if (!own)
            continue;
        int k = 0;
        while (k < count && strcmp(kinds[k], *own) != 0)
            k++;
        kinds[k] = *own;
        count += runs[k]++ == 0;
    }
    if (count == 0 || (count == 1 && !strstr(kinds[0], FT_NUMERICS_JOINT)))
        return NULL;
    for (int k = 0; k < count; k++)
        kinds[k] =
            ft_format(arena, "%d run%s with version %s", runs[k], ft_plural(runs[k]), kinds[k]);
    return ft_format(
        arena,
        "Mixed numerics: %s. Rounding alone can make such runs differ, even significantly. To "
        "compare like with like, run the study into a new folder.",
        ft_join(arena, kinds, count, "; "));
}

static const char *divergence(ft_arena *arena, const ft_collection *collection) {
    long long diverged = 0;
    for (int64_t r = 0; r < collection->run_count; r++)
        diverged += collection->runs[r].state == FT_RUN_DIVERGED;
    if (diverged == 0)
        return NULL;
    return ft_format(arena,
                     "%lld of %lld run%s diverged. Means and pairs leave those out, which flatters "
                     "an arm that diverges.",
                     diverged, (long long)collection->run_count, ft_plural(collection->run_count));
}

static void add(ft_arena *arena, ft_analysis *analysis, int setting, ft_caution_effect effect,
                const char *text) {
    const ft_caution caution = {setting, effect, text};
    if (text)
        FT_APPEND(arena, analysis->cautions, analysis->caution_count, caution);
}

static void review_study(ft_arena *arena, ft_analysis *analysis) {
    const ft_manifest *manifest = analysis->manifest;
    add(arena, analysis, -1, FT_NOTES, divergence(arena, analysis->collection));
    add(arena, analysis, -1, FT_NOTES, mixed_numerics(arena, analysis->collection));
    add(arena, analysis, -1, FT_NOTES,
        ft_too_few_seeds(arena, manifest->seed_count, manifest->arm_count - 1));
    for (int a = 1; a < manifest->arm_count; a++)
        if (manifest->paired_by_seed_alone[a])
            add(arena, analysis, -1, FT_NOTES,
                ft_format(
                    arena,
                    "%s is paired by seed alone: its data or partition is not the baseline's.",
                    manifest->arms[a]));
}

static const char *whole_text(const ft_review *review, const struct ft_raised *raised) {
    if (!raised->arms || raised->arm_count == review->arm_count)
        return raised->text;
    return ft_format(review->arena, "%s: %s", raised->arms, raised->text);
}

// A caution that every setting has is said once, for the whole study.
static void merge_settings(ft_analysis *analysis) {
    ft_caution *all = analysis->cautions;
    for (int i = 0; i < analysis->caution_count; i++) {
        int settings = 0;
        for (int j = i; all[i].text && all[i].setting == 0 && j < analysis->caution_count; j++)
            settings += all[j].text && strcmp(all[j].text, all[i].text) == 0;
        if (!all[i].text || settings < analysis->manifest->setting_count)
            continue;
        for (int j = i + 1; j < analysis->caution_count; j++)
            if (all[j].text && strcmp(all[j].text, all[i].text) == 0) {
                all[i].effect = FT_MAX(all[i].effect, all[j].effect);
                all[j].text = NULL;
            }
        all[i].setting = -1;
    }
    int kept = 0;
    for (int i = 0; i < analysis->caution_count; i++)
        if (all[i].text)
            all[kept++] = all[i];
    analysis->caution_count = kept;
}

void ft_find_cautions(ft_arena *arena, ft_analysis *analysis, ft_caution_rule *const *more) {
    const ft_manifest *manifest = analysis->manifest;
    ft_caution_rule *const *const lists[] = {more, ft_design_rules, ft_outcome_rules};
    review_study(arena, analysis);
    for (int s = 0; s < manifest->setting_count; s++) {
        ft_review review = {arena, analysis, &analysis->settings[s],
                            .arm_count = manifest->arm_count};
        for (int i = 0; i < FT_COUNT(lists); i++)
            for (ft_caution_rule *const *rule = lists[i]; *rule; rule++)
                (*rule)(&review);
        for (int i = 0; i < review.count; i++)
            add(arena, analysis, s, review.raised[i].effect,
                whole_text(&review, &review.raised[i]));
    }
    merge_settings(analysis);
}
