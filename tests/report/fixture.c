#include "report/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "stats/tail.h"

study new_study(ft_arena *arena, int settings, const char *arms, int seeds) {
    ft_manifest m = {.name = "trial", .setting_count = settings, .seed_count = seeds};
    m.arms = ft_split(arena, arms, '|', &m.arm_count);
    if (settings > 1)
        m.keys = ft_split(arena, "alpha", '|', &m.key_count);
    m.settings = FT_NEW(arena, ft_setting, settings);
    for (int s = 0; s < settings; s++) {
        m.settings[s].name = settings > 1 ? ft_format(arena, "alpha=%d", s + 1) : "";
        m.settings[s].values = FT_NEW(arena, const char *, 1);
        m.settings[s].values[0] = ft_format(arena, "%d", s + 1);
    }
    m.seeds = FT_NEW(arena, int64_t, seeds);
    for (int s = 0; s < seeds; s++)
        m.seeds[s] = 100 + s;
    m.runs = FT_NEW(arena, const char *, settings *m.arm_count *seeds);
    for (int r = 0; r < settings * m.arm_count * seeds; r++)
        m.runs[r] = ft_format(arena, "run%d", r);
    m.paired_by_seed_alone = FT_NEW(arena, bool, m.arm_count);
    return (study){arena, scratch_folder(arena), m};
}

const char *run_folder(const study *s, int setting, int arm, int seed) {
    const ft_manifest *m = &s->manifest;
    const char *folder = ft_format(s->arena, "%s/runs/%s", s->folder,
                                   m->runs[(setting * m->arm_count + arm) * m->seed_count + seed]);
    ft_error error;
    assert_ok(ft_make_folder(folder, &error), &error);
    return folder;
}

static void add_metrics(ft_table *summary, double *accuracies, outcome result) {
    const ft_spread spread = ft_spread_of(accuracies, CLIENTS);
    const char *names[] = {"accuracy", "client_mean", "client_tail", "client_worst", "jain"};
    const double values[] = {spread.mean, spread.mean, spread.tail, spread.worst, spread.jain};
    for (int m = 0; m < FT_COUNT(names); m++)
        *ft_table_add_reals(summary, names[m]) =
            result.diverged_round || result.regression ? NAN : values[m];
    *ft_table_add_reals(summary, "loss") = result.diverged_round ? NAN : 1 - spread.mean;
}

const char *write_run(const study *s, int setting, int arm, int seed, outcome result) {
    ft_arena *arena = ft_arena_create();
    ft_table summary = {.arena = arena, .rows = 1}, rounds = {.arena = arena, .rows = 2};
    ft_table clients = {.arena = arena, .rows = result.diverged_round ? 0 : CLIENTS};
    int64_t *ids = ft_table_add_integers(&clients, "client");
    double *scores = ft_table_add_reals(&clients, "accuracy"), accuracies[CLIENTS];
    for (int c = 0; c < CLIENTS; c++)
        accuracies[c] =
            0.4 + (0.05 - result.flatten) * c + 0.01 * seed + (c == 0 ? result.tail : result.rest);
    for (int c = 0; c < clients.rows; c++) {
        ids[c] = c;
        scores[c] = result.regression ? NAN : accuracies[c];
    }
    ft_table_add_integers(&rounds, "round")[1] = 1;
    *ft_table_add_texts(&summary, "run") =
        ft_path_name(s->arena, run_folder(s, setting, arm, seed));
    *ft_table_add_texts(&summary, "status") = result.diverged_round ? "diverged" : "done";
    *ft_table_add_texts(&summary, "partition_digest") =
        result.partition ? result.partition : ft_format(arena, "p%d", seed);
    *ft_table_add_integers(&summary, "diverged_round") = result.diverged_round;
    add_metrics(&summary, accuracies, result);

    const char *path = ft_format(s->arena, "%s/run.h5", run_folder(s, setting, arm, seed));
    ft_file *file = ft_file_create(arena, path);
    ft_table *tables[] = {&summary, &rounds, &clients};
    const char *names[] = {"summary", "rounds", "clients"};
    for (int t = 0; t < FT_COUNT(tables); t++) {
        if (result.extra)
            ft_table_add_integers(tables[t], result.extra)[0] = 7;
        ft_put_table(file, names[t], tables[t]);
    }
    ft_error error;
    assert_ok(ft_file_commit(file, path, &error), &error);
    ft_arena_destroy(arena);
    return path;
}

void write_arm(const study *s, int setting, int arm, outcome result) {
    for (int seed = 0; seed < s->manifest.seed_count; seed++)
        write_run(s, setting, arm, seed, result);
}

const char *report_of(const study *s, ft_report_format format) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    ft_error error;
    assert_ok(ft_report(s->folder, &s->manifest, NO_PARTS, (ft_report_style){.format = format}, out,
                        &error),
              &error);
    fclose(out);
    ft_arena_defer(s->arena, free, text);
    return text;
}

const char *words_of(const study *s) {
    const char *text = report_of(s, FT_TEXT);
    char *words = FT_NEW(s->arena, char, strlen(text) + 1), *end = words;
    for (int column = 0; *text; text++) {
        column = *text == '\n' ? 0 : column + 1;
        assert_true(column <= 100);
        if (!strchr(" \n", *text))
            *end++ = *text;
        else if (end > words && end[-1] != ' ')
            *end++ = ' ';
    }
    assert_null(strstr(words, "nan"));
    return words;
}

ft_table results_table(const study *s, const char *name) {
    ft_file *file = ft_file_open(s->arena, ft_format(s->arena, "%s/results.h5", s->folder));
    const ft_table table = ft_get_table(file, name, s->arena);
    ft_error error;
    assert_ok(ft_file_status(file, &error), &error);
    assert_string_equal(ft_get_text(file, "name"), s->manifest.name);
    return table;
}
