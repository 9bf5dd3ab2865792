#include "report/fixture.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

// Two arms over two seeds; the second has the label, and the study has it as its name.
static study labelled(ft_arena *arena, const char *label) {
    study s = new_study(arena, 1, "base|x", 2);
    s.manifest.name = s.manifest.arms[1] = label;
    write_arm(&s, 0, 0, (outcome){0});
    write_arm(&s, 0, 1, (outcome){.tail = -1.0 / 3});
    return s;
}

static void csv_is_tidy_and_exact(void **state) {
    const study s = labelled(*state, "a");
    int lines = 0, fields = 0;
    const char **rows = ft_split(*state, report_of(&s, FT_CSV), '\n', &lines);
    assert_int_equal(lines, 1 + 2 * 11 + 1);
    assert_string_equal(rows[0], "setting,arm,metric,n,mean,std,baseline,n_pairs,n_diverged,"
                                 "mean_diff,ci_low,ci_high,p,p_holm,d_z,win_rate,ci_unpaired_low,"
                                 "ci_unpaired_high,ci_rows_low,ci_rows_high");
    for (int row = 1; row < lines - 1; row++) {
        ft_split(*state, rows[row], ',', &fields);
        assert_int_equal(fields, 20);
    }
    const char **tail = ft_split(*state, rows[1 + 11 + 4], ',', &fields);
    const ft_table comparisons = results_table(&s, "comparisons");
    assert_string_equal(tail[2], "client_tail");
    assert_near(strtod(tail[4], NULL), 0.405 - 1.0 / 3, 1e-15);
    assert_near(strtod(tail[9], NULL), ft_table_reals(&comparisons, "mean_diff")[4], 0);
    assert_contains(rows[1], ",,,,,,,,,,,,"); // the baseline has no comparison
}

static void labels_stay_text(void **state) {
    const struct {
        ft_report_format format;
        const char *label, *printed;
    } cases[] = {
        {FT_CSV, "=SUM(1,\"2\")", "\n,\"'=SUM(1,\"\"2\"\")\",loss,"},
        {FT_CSV, "\t@x\r\n", "\n,' @x  ,loss,"},
        {FT_CSV, "-0.5", "\n,-0.5,loss,"},
        {FT_MARKDOWN, "a|<b>*c*\n[d]", "\n| a\\|\\<b\\>\\*c\\* \\[d\\] | 2 |"},
        {FT_MARKDOWN, "1. x", "\n- 1\\. x may hurt"},
        {FT_LATEX, "μ=1 ą", "\n{$\\mu$=1 [U+0105]\\penalty200{}} & $2$ &"},
        {FT_LATEX, "[\\input{a_b}] 5%", "\n{[\\textbackslash{}input\\{a\\_b\\}] 5\\%} & $2$ &"},
        {FT_TEXT, "\033[2Ja\xff\xc2\x9b", "\n?[2Ja??  "},
        {FT_TEXT, "日本語", "\nbase        2  "},
        {FT_TEXT, "日本語", "\n日本語      2  "},
        {FT_TEXT, "Zu\xcc\x88rich", "\nbase        2  "}, // a combining mark takes no room
    };
    for (int c = 0; c < FT_COUNT(cases); c++) {
        const study s = labelled(*state, cases[c].label);
        const char *text = report_of(&s, cases[c].format);
        assert_contains(text, cases[c].printed);
        assert_null(strpbrk(text, "\033\r\t\xff"));
        const ft_table runs = results_table(&s, "runs");
        assert_string_equal(ft_table_texts(&runs, "arm")[2], cases[c].label);
    }
}

static void long_labels_keep_the_page_width(void **state) {
    for (int length = 15; length < 250; length += 23) {
        const study s = labelled(*state, ft_format(*state, "%0*d", length, 0));
        assert_contains(words_of(&s), "0 -3.33 [-3.33, -3.33] -33.33 [-33.33, -33.33]");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(csv_is_tidy_and_exact),
        ARENA_TEST(labels_stay_text),
        ARENA_TEST(long_labels_keep_the_page_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
