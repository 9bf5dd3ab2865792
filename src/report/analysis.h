// Every number of the report: each arm summarised over its seeds, and compared with the baseline.
#ifndef FT_REPORT_ANALYSIS_H
#define FT_REPORT_ANALYSIS_H

#include "report/collect.h"
#include "stats/paired.h"

typedef enum {
    FT_LABELLED,   // results.h5 has its label, for figures
    FT_SUMMARISED, // the CSV also has its mean over seeds
    FT_COMPARED,   // each arm is also tested against the baseline
} ft_measure_use;

typedef struct {
    const char *column;  // in results.h5
    const char *label;   // in figures and the HTML report
    const char *heading; // in the printed tables
    ft_measure_use use;
    bool percent; // stored as a fraction, and shown in percent
    int decimals; // 0 for a measure with no natural scale, such as a loss
    bool lower_is_better;
    double (*read)(const ft_stored_run *run); // if set, summaries use it in place of the column
} ft_measure;

// The measures of every study. They index ft_measures, and begin an analysis's own measures.
typedef enum {
    FT_MEASURE_ACCURACY,
    FT_MEASURE_LOSS,
    FT_MEASURE_MEAN,
    FT_MEASURE_P10,
    FT_MEASURE_TAIL,
    FT_MEASURE_WORST,
    FT_MEASURE_STD,
    FT_MEASURE_JAIN,
    FT_MEASURE_GLOBAL,
    FT_MEASURE_GLOBAL_LOSS,
    FT_MEASURE_HARMED,
} ft_measure_id;

extern const ft_measure ft_measures[]; // ends with one that has no column

typedef struct {
    ft_paired paired;
    double p_holm;
} ft_comparison;

// One arm in one setting.
typedef struct {
    const char *name;
    int seeds, done; // how many seeds the study has, and on how many this arm is done
    const ft_stored_run *const *runs; // one for each seed
    double *harmed;     // for each seed, the share of clients who do worse than under the baseline
    int diverged_pairs; // seeds on which this arm or the baseline diverged
    int mismatched_pairs;  // seeds on which their partitions differ though they should not
    ft_moments *moments;   // for each of the analysis's measures
    ft_comparison *versus; // with the baseline, for each measure; only FT_COMPARED ones have pairs
} ft_arm_result;

typedef struct {
    const char *name;
    ft_arm_result *arms;
    bool by_loss;           // runs are done, and none has an accuracy
    bool verdicts_withheld; // by a suite that some run of this setting uses
} ft_setting_result;

typedef struct {
    const ft_manifest *manifest;
    const ft_collection *collection;
    int measure_count;
    const ft_measure *measures;
    ft_setting_result *settings;
} ft_analysis;

// `measures` begin with ft_measures.
ft_analysis ft_analyse(ft_arena *arena, const ft_collection *collection, const ft_measure *measures,
                       int measure_count);

// Its place among the analysis's measures, or -1.
int ft_measure_index(const ft_analysis *analysis, const char *column);

// The mean and deviation of a column of the runs' summaries, over the seeds with a finite value.
ft_moments ft_over_seeds(const ft_arm_result *arm, const char *column);

// Like ft_over_seeds, but if the column is a measure with a `read` function, uses that function.
ft_moments ft_summary_of(const ft_analysis *analysis, const ft_arm_result *arm, const char *column);

// A text in the summary that is the same on all of an arm's seeds; NULL if no run has it.
const char *ft_arm_text(const ft_arm_result *arm, const char *column);

bool ft_is_significant(const ft_comparison *comparison);

#endif
