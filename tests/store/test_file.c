#include "support/support.h"

#include <math.h>

#include "base/path.h"
#include "base/text.h"
#include "store/file.h"

static const char *scratch_path(ft_arena *arena) {
    return ft_format(arena, "%s/a.h5", scratch_folder(arena));
}

static ft_file *reopen(ft_arena *arena, ft_file *file, const char *path) {
    ft_error error;
    assert_ok(ft_file_commit(file, path, &error), &error);
    file = ft_file_open(arena, path);
    ft_file_check(file);
    assert_ok(ft_file_status(file, &error), &error);
    return file;
}

static void assert_fails(const ft_file *file, ft_status status, const char *part) {
    ft_error error;
    assert_int_equal(ft_file_status(file, &error), status);
    assert_contains(error.message, part);
}

static void arrays_and_attributes_come_back(void **state) {
    const char *path = scratch_path(*state);
    const int64_t shape[] = {7, 3, 101, 67}, width = 3 * 101 * 67; // several uneven chunks
    int32_t *values = FT_NEW(*state, int32_t, 7 * width);
    for (int i = 0; i < 7 * width; i++)
        values[i] = i - 5;
    ft_file *file = ft_file_create(*state, path);
    ft_put_integer(file, "seed", INT64_MIN);
    ft_put_text(file, "name", "Zürich");
    ft_put_text(file, "blank", "");
    ft_put_array(file, "model/0/weight", FT_INT32, 4, shape, values);
    ft_put_array(file, "model/none", FT_FLOAT32, 2, (int64_t[]){0, 5}, NULL);
    ft_put_array(file, "thin", FT_FLOAT32, 2, (int64_t[]){5, 0}, NULL);
    assert_false(ft_path_exists(path));
    file = reopen(*state, file, path);

    assert_int_equal(ft_get_integer(file, "format_version"), FT_FORMAT_VERSION);
    assert_true(ft_get_integer(file, "seed") == INT64_MIN);
    assert_string_equal(ft_get_text(file, "name"), "Zürich");
    assert_string_equal(ft_get_text(file, "blank"), "");
    assert_true(ft_has(file, "model/0") && ft_has(file, "/model/none"));
    assert_false(ft_has(file, "model/1/weight") || ft_has(file, "thin/x"));
    const ft_array_info info = ft_get_info(file, "model/0/weight");
    assert_true(info.type == FT_INT32 && info.dimensions == 4);
    assert_memory_equal(info.shape, shape, sizeof shape);
    assert_int_equal(ft_get_info(file, "model/none").shape[1], 5);
    double *read = FT_NEW(*state, double, 3 * width);
    ft_get_rows(file, "model/0/weight", FT_FLOAT64, 4, 3, width, read);
    for (int i = 0; i < 3 * width; i++)
        assert_true(read[i] == values[4 * width + i]);
}

static void rows_of_any_width_grow(void **state) {
    const char *path = scratch_path(*state);
    const int64_t widths[] = {0, 1, 7, 1000, 150001}, counts[] = {1500, 3, 200, 5, 16};
    float *ramp = FT_NEW(*state, float, 160000), *read = FT_NEW(*state, float, 160000);
    for (int i = 0; i < 160000; i++)
        ramp[i] = (float)i;
    ft_file *file = ft_file_create(*state, path);
    const char *names[] = {"a", "b", "in/c", "in/d", "e"};
    for (int row = 0; row < counts[0]; row++)
        for (int a = 0; a < FT_COUNT(names); a++)
            if (row < counts[a])
                ft_append_row(file, names[a], FT_FLOAT32, widths[a], ramp + row);
    file = reopen(*state, file, path);
    for (int a = 0; a < FT_COUNT(names); a++) {
        const ft_array_info info = ft_get_info(file, names[a]);
        assert_true(info.shape[0] == counts[a] && info.dimensions == (widths[a] ? 2 : 1));
        const int64_t width = FT_MAX(widths[a], 1);
        for (int row = 0; row < counts[a]; row++) {
            ft_get_rows(file, names[a], FT_FLOAT32, row, 1, width, read);
            assert_memory_equal(read, ramp + row, (size_t)width * sizeof *read);
        }
    }
}

static void tables_keep_their_order_and_stack(void **state) {
    const char *path = scratch_path(*state);
    ft_table parts[] = {
        {.arena = *state, .rows = 2}, {.arena = *state, .rows = 1}, {*state, 0, 0, 0}};
    ft_table_add_texts(&parts[0], "z")[1] = "日本";
    ft_table_add_integers(&parts[0], "always")[1] = INT64_MAX;
    ft_table_add_integers(&parts[0], "sometimes")[0] = 4;
    ft_table_add_reals(&parts[1], "late")[0] = 0.5;
    ft_table_add_integers(&parts[1], "always")[0] = 9;
    ft_table_add_texts(&parts[2], "z");
    ft_file *file = ft_file_create(*state, path);
    ft_put_stack(file, "all", parts, 3);
    ft_put_table(file, "in/empty", &parts[2]);
    file = reopen(*state, file, path);

    const ft_table both[] = {ft_get_table(file, "all", *state), ft_table_stack(*state, parts, 3)};
    for (const ft_table *table = both; table < both + 2; table++) {
        assert_true(table->rows == 3 && table->count == 4);
        assert_string_equal(table->columns[0].name, "z");
        assert_string_equal(table->columns[3].name, "late");
        assert_string_equal(ft_table_texts(table, "z")[1], "日本");
        assert_string_equal(ft_table_texts(table, "z")[2], "");
        assert_memory_equal(ft_table_integers(table, "always"), ((int64_t[]){0, INT64_MAX, 9}), 24);
        const double *sometimes = ft_table_reals(table, "sometimes");
        assert_true(sometimes[0] == 4 && isnan(sometimes[2]));
        assert_null(ft_table_reals(table, "always"));
    }
    const ft_table empty = ft_get_table(file, "in/empty", *state);
    assert_true(empty.rows == 0 && ft_table_texts(&empty, "z"));
}

static void wrong_requests_are_named(void **state) {
    const char *path = scratch_path(*state);
    ft_file *file = ft_file_create(*state, path);
    ft_put_array(file, "g/x", FT_FLOAT64, 2, (int64_t[]){2, 2}, (double[]){1, 2, 3.5, 300});
    reopen(*state, file, path);
    const struct {
        const char *name;
        int64_t first, width;
        const char *message;
    } cases[] = {
        {"g/y", 0, 2, "a.h5: 'g/y' is missing"},
        {"g", 0, 2, "is not an array"},
        {"g/x", 2, 2, "has 2 rows"},
        {"g/x", 0, 1, "rows of 2 numbers, not 1"},
        {"g/x", 1, 2, "not a whole number"},
    };
    for (int c = 0; c < FT_COUNT(cases); c++) {
        uint8_t values[2] = {9, 9};
        file = ft_file_open(*state, path);
        ft_get_rows(file, cases[c].name, FT_UINT8, cases[c].first, 1, cases[c].width, values);
        assert_int_equal(values[0], 0);
        assert_int_equal(ft_get_integer(file, "format_version"), 0);
        assert_fails(file, FT_FAILED, cases[c].message);
    }
    assert_fails(ft_file_open(*state, ft_format(*state, "%s2", path)), FT_FAILED, "No such file");
    assert_fails(ft_file_create(*state, ft_format(*state, "%s/b", path)), FT_FAILED,
                 "cannot write: Not a directory");
}

static void an_abandoned_draft_leaves_nothing(void **state) {
    const char *folder = scratch_folder(*state);
    ft_arena *inner = ft_arena_create();
    ft_append_row(ft_file_create(inner, ft_format(inner, "%s/a.h5", folder)), "x", FT_UINT8, 1, "");
    ft_arena_destroy(inner);
    ft_listing files;
    ft_error error;
    assert_ok(ft_list_folder(*state, folder, "*", &files, &error), &error);
    assert_int_equal(files.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(arrays_and_attributes_come_back),   ARENA_TEST(rows_of_any_width_grow),
        ARENA_TEST(tables_keep_their_order_and_stack), ARENA_TEST(wrong_requests_are_named),
        ARENA_TEST(an_abandoned_draft_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
