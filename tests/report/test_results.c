#include "report/fixture.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

enum { METRICS = 9, LOSS = 1, TAIL = 4, NOBODY = 65534 };

static void comparisons_pair_by_seed_and_adjust_across_arms(void **state) {
    const study s = new_study(*state, 1, "base|noisy|steady", 6);
    const double d[] = {0.03, 0.01, -0.01, 0.04, 0.02, 0.05};
    write_arm(&s, 0, 0, (outcome){0});
    for (int seed = 0; seed < 6; seed++)
        write_run(&s, 0, 1, seed, (outcome){.tail = d[seed], .rest = d[seed]});
    write_arm(&s, 0, 2, (outcome){.tail = 0.02});
    report_of(&s, FT_TEXT);
    const ft_table t = results_table(&s, "comparisons");
    assert_int_equal(t.rows, 2 * METRICS);
    assert_string_equal(ft_table_texts(&t, "metric")[TAIL], "client_tail");
    assert_string_equal(ft_table_texts(&t, "arm")[TAIL], "noisy");
    assert_string_equal(ft_table_texts(&t, "baseline")[TAIL], "base");
    assert_int_equal(ft_table_integers(&t, "n")[TAIL], 6);
    assert_near(ft_table_reals(&t, "ci_low")[TAIL], 0.0006629325, 1e-9); // SciPy's
    assert_near(ft_table_reals(&t, "d_z")[TAIL], 1.0801234, 1e-7);
    assert_near(ft_table_reals(&t, "p")[TAIL], 6.0 / 64, 0);
    assert_near(ft_table_reals(&t, "p_holm")[TAIL], 6.0 / 64, 0);
    assert_near(ft_table_reals(&t, "p_holm")[METRICS + TAIL], 2 * 2.0 / 64, 0);
    assert_true(ft_table_reals(&t, "ci_unpaired_low")[TAIL] < 0);
    assert_true(ft_table_reals(&t, "mean_diff")[LOSS] < 0);
    assert_near(ft_table_reals(&t, "win_rate")[LOSS], 5.0 / 6, 1e-15);
    assert_int_equal(ft_table_integers(&t, "n")[METRICS - 1], 0); // no global model
}

static void pairs_need_two_finished_runs_on_one_partition(void **state) {
    const study s = new_study(*state, 1, "base|other", 5);
    write_arm(&s, 0, 0, (outcome){0});
    write_run(&s, 0, 1, 0, (outcome){.tail = -0.1});
    write_run(&s, 0, 1, 1, (outcome){.tail = 0.1, .rest = -0.1});
    write_run(&s, 0, 1, 2, (outcome){.partition = "another"});
    write_run(&s, 0, 1, 3, (outcome){.diverged_round = 4});
    assert_contains(words_of(&s), "other: 1 seed left unpaired");
    ft_table t = results_table(&s, "comparisons");
    assert_int_equal(ft_table_integers(&t, "n")[TAIL], 2);
    assert_int_equal(ft_table_integers(&t, "n_diverged")[TAIL], 1);
    const ft_table runs = results_table(&s, "runs");
    assert_int_equal(runs.rows, 9);
    const double *harmed = ft_table_reals(&runs, "harmed");
    assert_true(harmed[5] == 0.1 && harmed[6] == 0.9);
    assert_true(isnan(harmed[0]) && isnan(harmed[7]) && isnan(harmed[8]));
    assert_string_equal(ft_table_texts(&runs, "status")[8], "diverged");

    s.manifest.paired_by_seed_alone[1] = true;
    assert_contains(words_of(&s), "other is paired by seed alone");
    t = results_table(&s, "comparisons");
    assert_int_equal(ft_table_integers(&t, "n")[TAIL], 3);
}

static void columns_pass_through_and_shared_runs_stand_once(void **state) {
    const study s = new_study(*state, 2, "base|other", 1);
    s.manifest.runs[2] = s.manifest.runs[0];
    write_arm(&s, 0, 0, (outcome){0});
    write_arm(&s, 0, 1, (outcome){.extra = "payment"});
    write_arm(&s, 1, 1, (outcome){0});
    report_of(&s, FT_TEXT);
    ft_table runs = results_table(&s, "runs");
    assert_int_equal(runs.rows, 4);
    assert_string_equal(ft_table_texts(&runs, "run")[2], "run0");
    assert_string_equal(ft_table_texts(&runs, "setting")[2], "alpha=2");
    assert_int_equal(ft_table_integers(&runs, "seed")[2], 100);
    assert_near(ft_table_reals(&runs, "alpha")[2], 2, 0);
    assert_true(isnan(ft_table_reals(&runs, "payment")[0]));
    assert_near(ft_table_reals(&runs, "payment")[1], 7, 0);
    const ft_table clients = results_table(&s, "clients");
    assert_int_equal(clients.rows, 3 * CLIENTS);
    assert_string_equal(ft_table_texts(&clients, "run")[2 * CLIENTS], "run3");
    assert_near(ft_table_reals(&clients, "payment")[CLIENTS], 7, 0);
    assert_int_equal(results_table(&s, "rounds").rows, 3 * 2);

    s.manifest.keys[0] = "loss";
    s.manifest.settings[1].values[0] = "squared";
    report_of(&s, FT_TEXT);
    runs = results_table(&s, "runs");
    assert_string_equal(ft_table_texts(&runs, "sweep.loss")[0], "1");
    assert_near(ft_table_reals(&runs, "loss")[0], 0.375, 1e-15);
}

static void a_study_with_no_runs_has_empty_tables(void **state) {
    const study s = new_study(*state, 1, "base", 2);
    assert_contains(words_of(&s), "0 of 2 runs finished");
    const char *tables[][2] = {
        {"runs", "status"}, {"rounds", "round"}, {"clients", "run"}, {"comparisons", "p_holm"}};
    for (int i = 0; i < FT_COUNT(tables); i++) {
        const ft_table table = results_table(&s, tables[i][0]);
        assert_true(table.rows == 0 && ft_table_find(&table, tables[i][1]));
    }
}

static void a_read_only_folder_still_reports(void **state) {
    const study s = new_study(*state, 1, "base", 1);
    const mode_t usual = umask(022);
    write_arm(&s, 0, 0, (outcome){0});
    umask(usual);
    assert_int_equal(chmod(s.folder, 0555), 0);
    const bool root = getuid() == 0; // who may write anywhere
    if (root && setreuid(NOBODY, (uid_t)-1) != 0)
        skip();
    const char *words = words_of(&s);
    assert_true(!root || setreuid(0, (uid_t)-1) == 0);
    chmod(s.folder, 0755);
    assert_contains(words, "base 1 62.50");
    assert_false(ft_path_exists(ft_format(*state, "%s/results.h5", s.folder)));
}

static void a_failed_output_is_a_failure(void **state) {
    const study s = new_study(*state, 1, "base", 1);
    FILE *full = fopen("/dev/full", "w");
    ft_error error;
    assert_int_equal(ft_report(s.folder, &s.manifest, NO_PARTS,
                               (ft_report_style){.format = FT_TEXT}, full, &error),
                     FT_FAILED);
    fclose(full);
    assert_contains(error.message, "cannot write the report: No space left");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(comparisons_pair_by_seed_and_adjust_across_arms),
        ARENA_TEST(pairs_need_two_finished_runs_on_one_partition),
        ARENA_TEST(columns_pass_through_and_shared_runs_stand_once),
        ARENA_TEST(a_study_with_no_runs_has_empty_tables),
        ARENA_TEST(a_read_only_folder_still_reports),
        ARENA_TEST(a_failed_output_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
