#include "report/fixture.h"

#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

static void each_arm_gets_the_verdict_its_intervals_support(void **state) {
    const study s = new_study(*state, 1, "base|good|trade|unsure|level|same|hint", 8);
    write_arm(&s, 0, 0, (outcome){0});
    write_arm(&s, 0, 1, (outcome){.tail = 0.04, .rest = 0.01});
    write_arm(&s, 0, 2, (outcome){.tail = 0.02, .rest = -0.02});
    write_arm(&s, 0, 5, (outcome){0});
    for (int seed = 0; seed < 8; seed++) {
        write_run(&s, 0, 3, seed, (outcome){.tail = 0.01, .rest = seed % 2 ? 0.02 : -0.02});
        write_run(&s, 0, 4, seed, (outcome){.tail = -0.01, .flatten = 0.04});
        write_run(&s, 0, 6, seed, (outcome){.tail = seed < 2 ? -0.001 : 0.02, .rest = 0.01});
    }
    const char *words = words_of(&s);
    assert_contains(words, "good 8 67.30 (2.45) 47.50 (2.45) 0.9589 0.0");
    assert_contains(words, "good +1.30 [+1.30, +1.30]* +4.00 [+4.00, +4.00]*");
    assert_contains(words, "good helps the tail without hurting the mean.");
    assert_contains(words, "trade helps the tail, but lowers the mean.");
    // 0.1 - t(7) 1.8 sqrt(8 / 7) / sqrt(8) = -1.509
    assert_contains(words, "unsure helps the tail; a fall in the mean of up to 1.51 points is not");
    assert_contains(words, "level hurts the tail, and lowers the mean.");
    assert_contains(words, "level may be levelling down: on average Jain's index rose");
    assert_null(strstr(words, "trade may be levelling"));
    assert_contains(words, "same leaves the tail and the mean unchanged");
    assert_contains(words, "hint may help the tail without hurting the mean.");
    assert_contains(words, "(80% power): about 9 for hint."); // by SciPy's noncentral t
    assert_null(strstr(words, "Too few"));
}

static void too_few_seeds_are_named(void **state) {
    study s = new_study(*state, 1, "base|a|b", 6);
    assert_contains(words_of(&s), "with 6 paired seeds and 2 comparisons, no difference can reach "
                                  "an adjusted p below 0.05. That takes at least 7 seeds.");
    s.manifest.arm_count = 2;
    assert_null(strstr(words_of(&s), "Too few"));
    write_arm(&s, 0, 0, (outcome){0});
    write_arm(&s, 0, 1, (outcome){.tail = 0.01});
    write_run(&s, 0, 1, 2, (outcome){.diverged_round = 17});
    const char *words = words_of(&s);
    assert_contains(words, "with 5 paired seeds and 1 comparison");
    assert_contains(words, "1 of 12 runs diverged");
    assert_contains(words, "a: 1 diverged (seed 102 in round 17).");
    assert_contains(words, "a, judged only on the 5 pairs in which neither run diverged, may help");
}

static void settings_are_counted_as_wins_ties_and_losses(void **state) {
    const study s = new_study(*state, 5, "base|a", 6);
    const outcome outcomes[] = {
        {.tail = 0.01}, {.tail = 0.01, .rest = -0.02}, {.tail = 0}, {.tail = -0.1}, {.tail = 0.01}};
    for (int setting = 0; setting < 5; setting++) {
        write_arm(&s, setting, 0, (outcome){0});
        write_arm(&s, setting, 1, outcomes[setting]);
    }
    write_run(&s, 4, 1, 0, (outcome){.diverged_round = 1});
    assert_contains(words_of(&s), "(divergence) a 1 / 1 / 2 2 / 1 / 1 1 ");
}

static void regression_is_judged_by_loss(void **state) {
    const study s = new_study(*state, 1, "base|a", 6);
    write_arm(&s, 0, 0, (outcome){.regression = true});
    write_arm(&s, 0, 1, (outcome){.tail = 0.05, .regression = true});
    const char *words = words_of(&s);
    assert_contains(words, "a 6 0.3450 (0.0187)");
    assert_contains(words, "a lowers the loss.");
    assert_null(strstr(words, "tail"));
}

static void one_arm_or_one_seed_claims_nothing(void **state) {
    study s = new_study(*state, 1, "base|a", 1);
    write_arm(&s, 0, 0, (outcome){0});
    write_arm(&s, 0, 1, (outcome){.tail = 0.03});
    const char *words = words_of(&s);
    assert_contains(words, "no verdict): arm mean tail a +0.30 +3.00 ");
    assert_null(strstr(words, "help"));
    s.manifest.arm_count = 1;
    words = words_of(&s);
    assert_contains(words, "base 1 62.50 40.00 0.9498");
    assert_true(!strstr(words, "Paired") && !strstr(words, "Too few") && !strstr(words, "harmed"));
}

static void a_running_study_says_what_is_missing(void **state) {
    const study s = new_study(*state, 1, "base|a", 4);
    write_arm(&s, 0, 0, (outcome){0});
    write_run(&s, 0, 1, 0, (outcome){0});
    const char *damaged = write_run(&s, 0, 1, 1, (outcome){0});
    assert_int_equal(truncate(damaged, 1000), 0);
    const char *segments[] = {"000001-000009.h5", "000010-000012.h5", "000013-000020.h5.x.1.draft"};
    ft_error error;
    for (int i = 0; i < FT_COUNT(segments); i++)
        ft_write_text(ft_format(*state, "%s/rounds-%s", run_folder(&s, 0, 1, 2), segments[i]), "",
                      &error);
    const char *words = words_of(&s);
    assert_contains(words,
                    "5 of 8 runs finished. Missing: 1 not started, 1 in progress, 1 damaged");
    assert_contains(words, "a: 1 damaged (seed 101); 1 in progress (seed 102 after round 12); 1 "
                           "not started (seed 103).");
    assert_contains(words, "run5/run.h5: is damaged");
    assert_contains(words, "Run the study again");
    assert_int_equal(results_table(&s, "runs").rows, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_arm_gets_the_verdict_its_intervals_support),
        ARENA_TEST(too_few_seeds_are_named),
        ARENA_TEST(settings_are_counted_as_wins_ties_and_losses),
        ARENA_TEST(regression_is_judged_by_loss),
        ARENA_TEST(one_arm_or_one_seed_claims_nothing),
        ARENA_TEST(a_running_study_says_what_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
