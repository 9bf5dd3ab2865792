// Studies made of run files that the tests write.
#ifndef FT_TESTS_REPORT_FIXTURE_H
#define FT_TESTS_REPORT_FIXTURE_H

#include "support/support.h"

#include "report/report.h"
#include "store/file.h"

enum { CLIENTS = 10 };

#define NO_PARTS ((const ft_report_part *const[]){NULL})

typedef struct {
    ft_arena *arena;
    const char *folder;
    ft_manifest manifest;
} study;

// `arms` are separated by '|'. Several settings sweep "alpha" over 1, 2, ...; seeds start at 100.
study new_study(ft_arena *arena, int settings, const char *arms, int seeds);

// Client c has accuracy 0.4 + 0.05 c + 0.01 seed, plus `tail` for client 0 and `rest` for the
// others. The loss is 1 - the mean accuracy.
typedef struct {
    double tail, rest;
    double flatten; // taken from the 0.05
    int diverged_round;
    bool regression;
    const char *partition; // the seed's own when NULL
    const char *extra;     // a further integer column in every table
} outcome;

const char *run_folder(const study *s, int setting, int arm, int seed); // which it makes
const char *write_run(const study *s, int setting, int arm, int seed, outcome result);
void write_arm(const study *s, int setting, int arm, outcome result);

const char *report_of(const study *s, ft_report_format format);

// The text report, checked for width, with each run of white space as one space.
const char *words_of(const study *s);

ft_table results_table(const study *s, const char *name);

#endif
