// Warnings that a study's numbers may mislead. `plan` and the report apply the same rules.
#ifndef FT_REPORT_CAUTIONS_H
#define FT_REPORT_CAUTIONS_H

#include "base/text.h"
#include "report/analysis.h"

// What a rule sees, and the cautions that have been raised for this setting so far.
typedef struct {
    ft_arena *arena;
    const ft_analysis *analysis;
    const ft_setting_result *setting;
    int arm_count;
    int count;
    struct ft_raised *raised;
} ft_review;

typedef void ft_caution_rule(ft_review *review);

enum { FT_ALL_ARMS = -1 };

// Raises a caution about one arm, or FT_ALL_ARMS. Arms with the same text share one caution. It
// takes effect on that arm's verdict, and from the baseline on every arm's.
void ft_raise_caution(ft_review *review, int arm, ft_caution_effect effect, const char *text);

#define FT_RAISE(review, arm, effect, ...)                                                         \
    ft_raise_caution(review, arm, effect, ft_format((review)->arena, __VA_ARGS__))

// The arm's first run that has a design. If none has, its design is empty.
const ft_stored_run *ft_designed_run(const ft_arm_result *arm);

// The mean over the seeds of a number of the arm's design; NaN if no run has it.
double ft_design_mean(const ft_arm_result *arm, const char *name);

// Whether the arm is clearly ahead of the baseline (side 1) or behind it (-1), in the mean or the
// tail.
bool ft_leads(const ft_review *review, int a, int side);

// The rules for any setting. Each list ends with NULL.
extern ft_caution_rule *const ft_design_rules[], *const ft_outcome_rules[];

// Whether clients' test rows are so uneven among the classes that accuracy can mislead.
bool ft_is_imbalanced(const ft_setting_result *setting);

// Applies those rules and `more`, fills the analysis's cautions, and sets each arm's `doubt`.
void ft_find_cautions(ft_arena *arena, ft_analysis *analysis, ft_caution_rule *const *more);

// The warning that no result could be significant, whatever the data; or NULL.
const char *ft_too_few_seeds(ft_arena *arena, int seeds, int comparisons);

#endif
