#include <string.h>

#include "base/text.h"
#include "base/yaml.h"
#include "support/support.h"

static ft_status parse(ft_arena *arena, const char *text, ft_node *root, ft_error *error) {
    return ft_yaml_parse(arena, text, strlen(text), (ft_place){"s.yaml", ".", 1, 1}, root, error);
}

static void assert_refused(ft_arena *arena, const char *text, const char *message) {
    ft_node root;
    ft_error error;
    assert_int_equal(parse(arena, text, &root, &error), FT_BAD_INPUT);
    assert_contains(error.message, message);
}

static void faults_have_their_place(void **state) {
    assert_refused(*state, "a: 1\nb: 2\nA: 3\n",
                   "s.yaml:3:1: duplicate key 'A', first given on line 1");
    assert_refused(*state, "a:\n\tb: 1\n", "s.yaml:2:1: a tab");
    assert_refused(*state, "a: {lr: 0,05}\n", "s.yaml:1:5: '0,05' is not a number");
    assert_refused(*state, "a: [0,1, 0,5]\n", "s.yaml:1:5: '0,1' is not a number");
    assert_refused(*state, "a: [1, 2\nb: 3\n", "starts on line 1");
    assert_refused(*state, "a: 1\n---\nb: 2\n", "s.yaml:3:1: a second YAML document");
    assert_refused(*state, "a: 1\nb:\xc2\xa0x\nc: 2\n", "a non-breaking space");
    assert_refused(*state, "a:\n\xc2\xa0\xc2\xa0x: 1\n", "s.yaml:2:1: a non-breaking space");
    assert_refused(*state, "```yaml\na: 1\n```\n", "s.yaml:1:1: a backquote");
    assert_refused(*state, "a: *b\n", "no anchor &b");
    assert_refused(*state, "a: caf\xe9\n", "UTF-8");
}

static void aliases_and_nesting_are_bounded(void **state) {
    const char *laughs = "k0: &k0 [x, x, x, x, x, x, x, x, x, x]\n", *deep = "";
    for (int i = 1; i < 12; i++) {
        const char *row = ft_format(*state, "*k%d, *k%d, *k%d, *k%d", i - 1, i - 1, i - 1, i - 1);
        laughs = ft_format(*state, "%sk%d: &k%d [%s, %s]\n", laughs, i, i, row, row);
    }
    assert_refused(*state, laughs, "past the limit");
    for (int i = 0; i < 2 * FT_YAML_MAX_DEPTH; i++)
        deep = ft_format(*state, "[%s]", deep);
    assert_refused(*state, deep, "nested more than");
}

static void a_merge_fills_what_a_map_does_not_set(void **state) {
    ft_node root;
    ft_error error;
    assert_ok(parse(*state, "a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n", &root, &error),
              &error);
    assert_string_equal(ft_node_find_text(ft_node_find(&root, "b"), "x"), "1");
    assert_string_equal(ft_node_find_text(ft_node_find(&root, "b"), "y"), "3");
}

static void of_several_merged_maps_the_first_wins(void **state) {
    ft_node root;
    ft_error error;
    const char *text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\n";
    assert_ok(parse(*state, text, &root, &error), &error);
    const ft_node *merged = ft_node_find(&root, "c");
    assert_int_equal(merged->count, 3);
    assert_string_equal(ft_node_find_text(merged, "x"), "3");
    assert_string_equal(ft_node_find_text(merged, "y"), "1");
    assert_string_equal(ft_node_find_text(merged, "z"), "2");
    assert_refused(*state, "a: &a {x: 1}\n<<: [*a, 2]\n", "s.yaml:2:1: '<<' takes a map, or");
    const char *many = "{k0: 0}";
    for (int i = 1; i <= FT_YAML_MAX_KEYS; i++)
        many = ft_format(*state, "%s, {k%d: 0}", many, i);
    assert_refused(*state, ft_format(*state, "<<: [%s]", many), "keys in one map");
}

static void any_text_survives_writing(void **state) {
    const char *const texts[] = {"",     "null",   "~",        "a: b",   "# c", "[x",   " lead",
                                 "x\ny", "'q' \"", "\xc3\xa9", "- item", "*a",  "1, 2", "\x1b[0m"};
    ft_node list = FT_EMPTY_LIST, read;
    for (int i = 0; i < FT_COUNT(texts); i++)
        ft_node_append(*state, &list, ft_node_text(texts[i]));
    ft_node root = FT_EMPTY_MAP;
    ft_node_put(*state, &root, "texts", list);
    ft_error error;
    assert_ok(parse(*state, ft_yaml_text(*state, &root), &read, &error), &error);
    assert_int_equal(read.items->count, FT_COUNT(texts));
    for (int i = 0; i < FT_COUNT(texts); i++)
        assert_string_equal(read.items->items[i].text, texts[i]);
}

static void a_comma_with_a_space_separates(void **state) {
    ft_node root;
    ft_error error;
    assert_ok(parse(*state, "{a: 0, 5: 1}", &root, &error), &error);
    assert_string_equal(ft_node_find_text(&root, "5"), "1");
}

int main(void) {
    const struct CMUnitTest tests[] = {ARENA_TEST(faults_have_their_place),
                                       ARENA_TEST(aliases_and_nesting_are_bounded),
                                       ARENA_TEST(a_merge_fills_what_a_map_does_not_set),
                                       ARENA_TEST(of_several_merged_maps_the_first_wins),
                                       ARENA_TEST(any_text_survives_writing),
                                       ARENA_TEST(a_comma_with_a_space_separates)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
