// The files are written with HDF5 itself, as another program would write them.
#include <hdf5.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "data/fixtures.h"
#include "data/user_file.h"

typedef enum { F32, F64, U8, I64, TEXT } stored_type;
typedef enum { WHOLE, DEFLATED, UNWRITTEN, FIRST_CHUNK_ONLY } storage;

typedef struct {
    const char *name;
    stored_type type;
    int dimensions; // 0 leaves the array out
    hsize_t shape[4];
    const double *values; // NULL counts up from 0
    storage how;
} spec;

#define VALUES(...) ((const double[]){__VA_ARGS__})
#define SPECS(...) ((const spec[]){__VA_ARGS__, {0}})

static void put(ft_arena *arena, hid_t file, const spec *array) {
    const hid_t text = H5Tcopy(H5T_C_S1), links = H5Pcreate(H5P_LINK_CREATE);
    const hid_t types[] = {H5T_IEEE_F32LE, H5T_IEEE_F64BE, H5T_STD_U8LE, H5T_STD_I64LE, text};
    const hid_t space = H5Screate_simple(array->dimensions, array->shape, NULL);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    const hsize_t origin[4] = {0},
                  chunk[4] = {2, array->shape[1], array->shape[2], array->shape[3]};
    H5Pset_create_intermediate_group(links, 1);
    if (array->how == DEFLATED || array->how == FIRST_CHUNK_ONLY) {
        H5Pset_chunk(creation, array->dimensions, chunk);
        H5Pset_deflate(creation, 1);
    }
    const hid_t dataset =
        H5Dcreate2(file, array->name, types[array->type], space, links, creation, H5P_DEFAULT);
    assert_true(dataset >= 0);
    if (array->how == FIRST_CHUNK_ONLY)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, origin, NULL, chunk, NULL);
    const hsize_t count = array->how == UNWRITTEN ? 0 : H5Sget_select_npoints(space);
    double *values = FT_NEW(arena, double, count);
    for (hsize_t i = 0; i < count; i++)
        values[i] = array->values ? array->values[i] : (double)i;
    const hid_t memory = H5Screate_simple(1, &count, NULL);
    if (count)
        assert_true(H5Dwrite(dataset, array->type == TEXT ? text : H5T_NATIVE_DOUBLE, memory, space,
                             H5P_DEFAULT, values) >= 0);
    const hid_t handles[] = {memory, dataset, creation, space, links, text};
    for (int i = 0; i < FT_COUNT(handles); i++)
        H5Idec_ref(handles[i]);
}

// A sound table of 4 + 2 rows, in which `changes` replace, add or leave out arrays.
static const char *write_file(ft_arena *arena, const spec *changes) {
    const spec sound[] = {{"train/features", F32, 2, {4, 3}, NULL, WHOLE},
                          {"train/labels", I64, 1, {4}, VALUES(1, 0, 2, 1), WHOLE},
                          {"test/features", F32, 2, {2, 3}, NULL, WHOLE},
                          {"test/labels", I64, 1, {2}, VALUES(3, 0), WHOLE}};
    const char *path = ft_format(arena, "%s/data.h5", scratch_folder(arena));
    const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    for (int i = 0; i < FT_COUNT(sound); i++) {
        bool changed = false;
        for (const spec *change = changes; change && change->name; change++)
            changed |= strcmp(change->name, sound[i].name) == 0;
        if (!changed)
            put(arena, file, &sound[i]);
    }
    for (const spec *change = changes; change && change->name; change++)
        if (change->dimensions)
            put(arena, file, change);
    assert_true(H5Fclose(file) >= 0);
    return path;
}

static const char *study(ft_arena *arena, const spec *changes, const char *more) {
    return ft_format(arena, "{file: '%s', %s}", write_file(arena, changes), more);
}

static void a_table_is_read_as_it_is(void **state) {
    const ft_dataset data = load(*state, study(*state, NULL, ""));
    assert_true(data.train_rows == 4 && data.test_rows == 2 && data.samples.outputs == 4);
    assert_memory_equal(&data.samples.shape, (&(ft_shape){1, 1, 3}), sizeof(ft_shape));
    assert_true(!data.samples.pixels && !data.client && data.clients == 0);
    for (int i = 0; i < 18; i++)
        assert_true(data.samples.values[i] == i % 12);
    assert_memory_equal(data.samples.labels, ((int32_t[]){1, 0, 2, 1, 3, 0}), 6 * sizeof(int32_t));
}

static void storage_does_not_change_the_digest(void **state) {
    const uint64_t digest = load(*state, study(*state, NULL, "")).digest;
    const spec *same[] = {
        SPECS({"train/features", F64, 2, {4, 3}, NULL, DEFLATED}),
        SPECS({"train/features", U8, 2, {4, 3}, NULL, WHOLE}),
        SPECS({"train/labels", U8, 2, {4, 1}, VALUES(1, 0, 2, 1), WHOLE}),
        SPECS({"train/labels", F32, 1, {4}, VALUES(1, 0, 2, 1), DEFLATED}),
    };
    for (int i = 0; i < FT_COUNT(same); i++)
        assert_int_equal(load(*state, study(*state, same[i], "")).digest, digest);
    const spec *other = SPECS({"test/labels", I64, 1, {2}, VALUES(3, 1), WHOLE});
    assert_int_not_equal(load(*state, study(*state, other, "")).digest, digest);
}

static void images_become_channels_last(void **state) {
    for (int bytes = 0; bytes < 2; bytes++) {
        const stored_type type = bytes ? U8 : F32;
        const spec *images = SPECS({"train/features", type, 4, {4, 2, 5, 3}, NULL, DEFLATED},
                                   {"test/features", type, 4, {2, 2, 5, 3}, NULL, WHOLE});
        const ft_samples samples = load(*state, study(*state, images, "")).samples;
        assert_memory_equal(&samples.shape, (&(ft_shape){5, 3, 2}), sizeof(ft_shape));
        for (int i = 0; i < 6 * 30; i++) {
            const int row = i / 30 % 4, channel = i % 2, place = i % 30 / 2;
            assert_true((bytes ? samples.pixels[i] : samples.values[i]) ==
                        row * 30 + channel * 15 + place);
        }
    }
    const spec *grey = SPECS({"train/features", U8, 3, {4, 5, 2}, NULL, WHOLE},
                             {"test/features", U8, 3, {2, 5, 2}, NULL, WHOLE});
    const ft_samples samples = load(*state, study(*state, grey, "scale: symmetric")).samples;
    assert_memory_equal(&samples.shape, (&(ft_shape){5, 2, 1}), sizeof(ft_shape));
    assert_near(samples.offset[0], -1, 0);
}

static void rows_are_read_across_blocks(void **state) {
    const hsize_t side = 1500; // three rows to a block
    assert_int_equal(FT_USER_BLOCK / (side * side), 3);
    const spec *large = SPECS({"train/features", F32, 3, {4, side, side}, NULL, WHOLE},
                              {.name = "test/features"}, {.name = "test/labels"});
    const ft_dataset data = load(*state, study(*state, large, ""));
    for (hsize_t i = 0; i < 4 * side * side; i += 1009)
        assert_true(data.samples.values[i] == i);
}

static void classes_follow_the_names_and_ignore_the_limit(void **state) {
    const spec *named = SPECS({"class_names", TEXT, 1, {7}, NULL, WHOLE});
    assert_int_equal(load(*state, study(*state, named, "")).samples.outputs, 7);
    const spec *late = SPECS({"train/labels", I64, 1, {4}, VALUES(0, 0, 0, 8), WHOLE});
    const ft_dataset few = load(*state, study(*state, late, "limit: 1"));
    assert_true(few.samples.outputs == 9 && few.train_rows == 1 && few.samples.labels[1] == 3);
}

static void targets_make_a_regression(void **state) {
    const spec *real = SPECS({.name = "train/labels"}, {.name = "test/labels"},
                             {"train/targets", F64, 2, {4, 2}, NULL, WHOLE},
                             {"test/targets", F32, 2, {2, 2}, VALUES(-1.5, 0, 0, 9), WHOLE});
    const ft_samples samples = load(*state, study(*state, real, "")).samples;
    assert_true(!samples.labels && samples.outputs == 2);
    assert_true(samples.targets[7] == 7 && samples.targets[8] == -1.5 && samples.targets[11] == 9);
}

static void without_test_rows_a_local_test_is_needed(void **state) {
    const spec *none = SPECS({.name = "test/features"}, {.name = "test/labels"});
    const ft_dataset data = load(*state, study(*state, none, ""));
    assert_contains(deal_refusal(*state, &data, "{iid: 1, min_samples: 1}"), "`test: local`");
    const ft_partition local = deal(*state, &data, "{iid: 1, min_samples: 1, test: local}", 0);
    assert_int_equal(ft_rows_held(&local.splits[FT_TEST], 0), 1);
}

static void clients_are_numbered_by_ascending_id(void **state) {
    const spec train = {"train/client", I64, 1, {4}, VALUES(9e15, 7, 9e15, 0), WHOLE};
    const spec test = {"test/client", I64, 1, {2}, VALUES(8, 9e15), WHOLE};
    const spec nobody = {"test/client", I64, 1, {2}, VALUES(0, -1), WHOLE};
    const struct {
        const spec *arrays;
        const char *more;
        int clients;
        int32_t client[6];
    } cases[] = {{SPECS(train), "", 3, {2, 1, 2, 0, -1, -1}},
                 {SPECS(train, test), "", 3, {2, 1, 2, 0, -1, 2}},
                 {SPECS(train, nobody), "", 3, {2, 1, 2, 0, 0, -1}},
                 {SPECS(train, nobody), "limit: 3", 2, {1, 0, 1, -1, -1}}};
    for (int i = 0; i < FT_COUNT(cases); i++) {
        const ft_dataset data = load(*state, study(*state, cases[i].arrays, cases[i].more));
        assert_int_equal(data.clients, cases[i].clients);
        assert_int_equal(data.test_has_clients, i > 0);
        assert_memory_equal(data.client, cases[i].client, (data.train_rows + 2) * sizeof(int32_t));
    }
}

static void groups_are_read_in_order_of_name(void **state) {
    const spec *columns = SPECS({"train/groups/sex", I64, 1, {4}, VALUES(1, -1, 0, 1), DEFLATED},
                                {"test/groups/sex", F32, 2, {2, 1}, VALUES(0, 2), WHOLE},
                                {"test/groups/age", U8, 1, {2}, NULL, WHOLE},
                                {"group_names/age", TEXT, 1, {9}, NULL, WHOLE});
    const ft_dataset data = load(*state, study(*state, columns, "limit: 3"));
    assert_int_equal(data.group_count, 2);
    assert_string_equal(data.groups[0].name, "age");
    assert_string_equal(data.groups[1].name, "sex");
    assert_true(data.groups[0].values == 9 && data.groups[1].values == 3);
    assert_memory_equal(data.groups[0].of_row, ((int32_t[]){-1, -1, -1, 0, 1}),
                        5 * sizeof(int32_t));
    assert_memory_equal(data.groups[1].of_row, ((int32_t[]){1, -1, 0, 0, 2}), 5 * sizeof(int32_t));
    assert_int_equal(load(*state, study(*state, NULL, "")).group_count, 0);
}

static void groups_are_part_of_the_digest(void **state) {
    const spec *files[] = {NULL, SPECS({"train/groups/sex", I64, 1, {4}, NULL, WHOLE}),
                           SPECS({"train/groups/age", I64, 1, {4}, NULL, WHOLE}),
                           SPECS({"train/groups/sex", I64, 1, {4}, VALUES(1, 0, 2, 3), WHOLE})};
    uint64_t digests[FT_COUNT(files)];
    for (int i = 0; i < FT_COUNT(files); i++) {
        digests[i] = load(*state, study(*state, files[i], "")).digest;
        assert_int_equal(load(*state, study(*state, files[i], "")).digest, digests[i]);
        for (int other = 0; other < i; other++)
            assert_int_not_equal(digests[i], digests[other]);
    }
}

typedef struct {
    const spec *changes;
    const char *problem;
} bad_file;

static void check_refusals(ft_arena *arena, const bad_file *cases, int count) {
    for (int i = 0; i < count; i++) {
        const char *message = load_refusal(arena, study(arena, cases[i].changes, ""));
        assert_contains(message, "/data.h5: ");
        assert_contains(message, cases[i].problem);
    }
}

static void wrong_shapes_are_refused(void **state) {
    const bad_file cases[] = {
        {SPECS({.name = "train/features"}), "/train/features is missing"},
        {SPECS({.name = "train/features"}, {.name = "train/labels"}), "'train' is missing"},
        {SPECS({.name = "test/features"}, {.name = "test/labels"},
               {"test", F32, 2, {2, 3}, NULL, WHOLE}),
         "'test' is not a group"},
        {SPECS({.name = "test/labels"}),
         "/test must have either labels or targets, and has neither"},
        {SPECS({"train/targets", F32, 1, {4}, NULL, WHOLE}), "and has both"},
        {SPECS({"train/labels", I64, 1, {3}, NULL, WHOLE}), "has 3 rows, but the features have 4"},
        {SPECS({"train/labels", I64, 2, {4, 2}, NULL, WHOLE}), "has 2 numbers in a row, not 1"},
        {SPECS({"train/labels", I64, 3, {4, 1, 1}, NULL, WHOLE}), "has 3 dimensions"},
        {SPECS({"train/labels", TEXT, 1, {4}, NULL, WHOLE}), "/train/labels: holds text"},
        {SPECS({"train/features", F32, 2, {4, 0}, NULL, WHOLE}), "a row has 0 numbers"},
        {SPECS({"test/features", F32, 2, {2, 4}, NULL, WHOLE}),
         "/train is 3 values with a label, but a row of /test is 4 values with a label"},
        {SPECS({.name = "test/labels"}, {"test/targets", F32, 1, {2}, NULL, WHOLE}),
         "with 1 target"},
        {SPECS({"train/features", U8, 4, {4, 8, 8, 3}, NULL, WHOLE},
               {"test/features", U8, 4, {2, 8, 8, 3}, NULL, WHOLE}),
         "looks like channels last"},
        {SPECS({"train/features", F32, 2, {0, 3}, NULL, WHOLE},
               {"train/labels", I64, 1, {0}, NULL, WHOLE}),
         "no training rows"},
        {SPECS({"test/client", I64, 1, {2}, NULL, WHOLE}), "/test has client, but /train does not"},
        {SPECS({"class_names", TEXT, 1, {1}, NULL, WHOLE}), "/class_names has 1 name,"},
        {SPECS({"train/features", F32, 2, {900000000, 1000}, NULL, UNWRITTEN}),
         "'train/features' declares more than the file holds"},
        {SPECS({"train/features", F32, 2, {900000000, 1000}, NULL, FIRST_CHUNK_ONLY}),
         "'train/features' declares more than the file holds"},
        {SPECS({"test/labels", I64, 1, {2}, NULL, UNWRITTEN}), "never written"},
    };
    check_refusals(*state, cases, FT_COUNT(cases));
    assert_contains(load_refusal(*state, study(*state, NULL, "scale: standard")),
                    "scale is for pixels");
}

static void wrong_values_are_refused(void **state) {
    const bad_file cases[] = {
        {SPECS({"test/features", F32, 2, {2, 3}, VALUES(0, 0, 0, 0, 0, NAN), WHOLE}),
         "/test/features: row 1, column 2 is NaN"},
        {SPECS({"test/features", F64, 2, {2, 3}, VALUES(0, -1e300, 0, 0, 0, 0), WHOLE}),
         "row 0, column 1 is infinite, or too large"},
        {SPECS({.name = "train/labels"}, {.name = "test/labels"},
               {"train/targets", F32, 1, {4}, VALUES(0, 0, INFINITY, 0), WHOLE},
               {"test/targets", F32, 1, {2}, NULL, WHOLE}),
         "/train/targets: row 2, column 0 is infinite"},
        {SPECS({"test/labels", I64, 1, {2}, VALUES(1, -1), WHOLE}), "row 1 has the label -1"},
        {SPECS({"test/labels", F32, 1, {2}, VALUES(0.5, 1), WHOLE}), "row 0 has the label 0.5"},
        {SPECS({"test/labels", I64, 1, {2}, VALUES(1e5, 1), WHOLE}), "from 0 to 99999"},
        {SPECS({"class_names", TEXT, 1, {3}, NULL, WHOLE}), "/test/labels: row 0 has the label 3"},
        {SPECS({"train/labels", I64, 1, {4}, VALUES(0, 0, 0, 0), WHOLE},
               {"test/labels", I64, 1, {2}, VALUES(0, 0), WHOLE}),
         "every label is 0"},
        {SPECS({"train/client", I64, 1, {4}, VALUES(0, 1, -1, 0), WHOLE}),
         "/train/client: row 2 has the client -1"},
        {SPECS({"train/client", F64, 1, {4}, VALUES(0, 1.5, 1, 0), WHOLE}), "not a whole number"},
    };
    check_refusals(*state, cases, FT_COUNT(cases));
}

static void wrong_groups_are_refused(void **state) {
    spec many[FT_MAX_GROUPS + 2] = {0};
    for (int i = 0; i <= FT_MAX_GROUPS; i++)
        many[i] = (spec){ft_format(*state, "test/groups/%d", i), I64, 1, {2}, NULL, WHOLE};
    const bad_file cases[] = {
        {many, "more group columns than the limit of 100"},
        {SPECS({ft_format(*state, "test/groups/%0256d", 0), I64, 1, {2}, NULL, WHOLE}),
         "limit of 255 bytes"},
        {SPECS({"train/groups", I64, 1, {4}, NULL, WHOLE}), "'train/groups' is not a group"},
        {SPECS({"train/groups/a/b", I64, 1, {4}, NULL, WHOLE}), "'train/groups/a' is not an array"},
        {SPECS({"train/groups/a", TEXT, 1, {4}, NULL, WHOLE}), "/train/groups/a: holds text"},
        {SPECS({"test/groups/a", I64, 1, {4}, NULL, WHOLE}), "has 4 rows, but the features have 2"},
        {SPECS({"test/groups/a", I64, 1, {2}, NULL, UNWRITTEN}), "never written"},
        {SPECS({"test/groups/a", F32, 1, {2}, VALUES(0, 0.5), WHOLE}), "not a whole number"},
        {SPECS({"test/groups/a", I64, 1, {2}, VALUES(0, -2), WHOLE}),
         "/test/groups/a: row 1 has the group -2"},
        {SPECS({"test/groups/a", I64, 1, {2}, VALUES(1e6, 0), WHOLE}), "from 0 to 999999"},
        {SPECS({"train/groups/a", I64, 1, {4}, NULL, WHOLE},
               {"group_names/a", TEXT, 1, {3}, NULL, WHOLE}),
         "row 3 has the group 3; groups run from 0 to 2"},
    };
    check_refusals(*state, cases, FT_COUNT(cases));
}

static void unreadable_files_are_bad_input(void **state) {
    ft_arena *arena = *state;
    const char *path = write_file(arena, NULL), *yaml = ft_format(arena, "{file: '%s'}", path);
    int64_t size = 0;
    ft_error sizing;
    assert_ok(ft_file_size(path, &size, &sizing), &sizing);
    assert_int_equal(truncate(path, size - 8), 0);
    assert_contains(load_refusal(arena, yaml), "data.h5: is damaged");
    write_bytes(arena, path, "a,b\n1,2\n", 8);
    assert_contains(load_refusal(arena, yaml), "python -m fedtrial import");
    unlink(path);
    assert_contains(load_refusal(arena, yaml), "data.h5: cannot be read");
}

int main(void) {
    // The store prepares HDF5 when it is first used, which must come before the calls here.
    ft_arena *arena = ft_arena_create();
    ft_store_library(arena);
    ft_arena_destroy(arena);
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_table_is_read_as_it_is),
        ARENA_TEST(storage_does_not_change_the_digest),
        ARENA_TEST(images_become_channels_last),
        ARENA_TEST(rows_are_read_across_blocks),
        ARENA_TEST(classes_follow_the_names_and_ignore_the_limit),
        ARENA_TEST(targets_make_a_regression),
        ARENA_TEST(without_test_rows_a_local_test_is_needed),
        ARENA_TEST(clients_are_numbered_by_ascending_id),
        ARENA_TEST(groups_are_read_in_order_of_name),
        ARENA_TEST(groups_are_part_of_the_digest),
        ARENA_TEST(wrong_groups_are_refused),
        ARENA_TEST(wrong_shapes_are_refused),
        ARENA_TEST(wrong_values_are_refused),
        ARENA_TEST(unreadable_files_are_bad_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
