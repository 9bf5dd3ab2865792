#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "data/fixtures.h"
#include "data/reader.h"

static const char *mnist_at(ft_arena *arena, const char *folder, const char *more) {
    return ft_format(arena, "{name: mnist, path: '%s', %s}", folder, more);
}

static const char *sound_folder(ft_arena *arena, const char *suffix) {
    const char *folder = scratch_folder(arena);
    write_mnist(arena, folder, '-', suffix, 0);
    return folder;
}

static void rows_are_what_the_files_hold(void **state) {
    const ft_dataset data = load(*state, mnist_at(*state, sound_folder(*state, ""), ""));
    assert_true(data.train_rows == 12 && data.test_rows == 5 && data.samples.outputs == 10);
    assert_memory_equal(&data.samples.shape, (&(ft_shape){2, 3, 1}), sizeof(ft_shape));
    assert_true(!data.samples.values && !data.samples.targets && !data.client);
    for (int i = 0; i < 17 * 6; i++)
        assert_int_equal(data.samples.pixels[i], i < 72 ? i : i - 72 + 100);
    for (int row = 0; row < 17; row++)
        assert_int_equal(data.samples.labels[row], row < 12 ? row % 10 : row - 12 + 3);
}

static void digest_follows_contents_alone(void **state) {
    ft_arena *arena = *state;
    const uint64_t digest = load(arena, mnist_at(arena, sound_folder(arena, ""), "")).digest;
    const char *const subfolders[] = {".", "raw", "MNIST/raw"};
    for (int variant = 0; variant < 12; variant++) {
        const char *folder = scratch_folder(arena);
        write_mnist(arena, ft_format(arena, "%s/%s", folder, subfolders[variant % 3]),
                    variant / 6 ? '.' : '-', variant % 2 ? ".gz" : "", 0);
        assert_int_equal(load(arena, mnist_at(arena, folder, "")).digest, digest);
    }
    const char *other = scratch_folder(arena);
    write_mnist(arena, other, '-', "", 1);
    assert_int_not_equal(load(arena, mnist_at(arena, other, "")).digest, digest);
}

// As in Kaggle's archive, where the usual name is a folder beside the dotted file.
static void a_folder_is_not_taken_for_a_file(void **state) {
    const char *folder = scratch_folder(*state);
    ft_error error;
    write_mnist(*state, folder, '.', "", 0);
    assert_ok(ft_make_folder(ft_format(*state, "%s/train-images-idx3-ubyte", folder), &error),
              &error);
    assert_int_equal(load(*state, mnist_at(*state, folder, "")).train_rows, 12);
}

static void limit_keeps_the_first_training_rows(void **state) {
    const char *folder = sound_folder(*state, ".gz");
    const ft_dataset all = load(*state, mnist_at(*state, folder, "limit: 1000"));
    const ft_dataset few = load(*state, mnist_at(*state, folder, "limit: 4"));
    assert_true(all.train_rows == 12 && few.train_rows == 4 && few.test_rows == 5);
    assert_memory_equal(few.samples.pixels, all.samples.pixels, 4 * 6);
    assert_memory_equal(few.samples.pixels + 4 * 6, all.samples.pixels + 12 * 6, 5 * 6);
    assert_memory_equal(few.samples.labels + 4, all.samples.labels + 12, 5 * sizeof(int32_t));
    assert_int_not_equal(few.digest, all.digest);
}

static void scales_match_their_definitions(void **state) {
    const char *folder = sound_folder(*state, "");
    // The 72 training pixels are 0 .. 71; the test pixels are larger, and must not count.
    const double deviation = sqrt((72 * 72 - 1) / 12.0);
    const struct {
        const char *option;
        double gain, offset;
    } cases[] = {{"", 1 / 255.0, 0},
                 {"scale: symmetric", 2 / 255.0, -1},
                 {"scale: standard", 1 / deviation, -35.5 / deviation}};
    for (int i = 0; i < FT_COUNT(cases); i++) {
        const ft_dataset data = load(*state, mnist_at(*state, folder, cases[i].option));
        assert_near(data.samples.gain[0], cases[i].gain, 1e-8);
        assert_near(data.samples.offset[0], cases[i].offset, 1e-6);
    }
}

static void search_goes_by_path_then_environment(void **state) {
    ft_arena *arena = *state;
    const char *shelf = scratch_folder(arena), *empty = scratch_folder(arena);
    write_mnist(arena, ft_format(arena, "%s/fashion-mnist", shelf), '-', "", 7);
    setenv("FEDTRIAL_DATA", shelf, 1);
    assert_int_equal(load(arena, "fashion-mnist").samples.pixels[0], 7);
    const char *given = ft_format(arena, "{fashion-mnist: '%s'}", sound_folder(arena, ""));
    assert_int_equal(load(arena, given).samples.pixels[0], 0);

    const char *message = load_refusal(arena, ft_format(arena, "{fashion-mnist: '%s'}", empty));
    assert_contains(message, empty);
    assert_contains(message, "python -m fedtrial fetch fashion-mnist");
    assert_contains(message, "dataset-fashion-mnist");
    if (!ft_path_exists("/usr/share/datasets/mnist"))
        assert_contains(load_refusal(arena, "mnist"),
                        ft_format(arena, "%s/mnist or /usr/share/datasets/mnist", shelf));
    unsetenv("FEDTRIAL_DATA");
}

static void a_missing_file_is_named(void **state) {
    const char *folder = sound_folder(*state, "");
    const char *path = ft_format(*state, "%s/t10k-labels-idx1-ubyte", folder);
    assert_contains(load_refusal(*state, mnist_at(*state, path, "")), "is a file; give the folder");
    unlink(path);
    assert_contains(load_refusal(*state, mnist_at(*state, folder, "")),
                    ft_format(*state, "%s: is missing", path));
}

static void unsound_files_are_refused(void **state) {
    ft_arena *arena = *state;
    const char *const images = "train-images-idx3-ubyte", *const labels = "train-labels-idx1-ubyte";
    const struct {
        const char *name;
        int dimensions;
        uint32_t shape[3];
        size_t size;
        const char *problem;
    } cases[] = {
        {images, 3, {12, 2, 3}, 45, "declares 12 rows, but ends at row 7"},
        {images, 3, {12, 2, 3}, 73, "holds more than the 12 rows"},
        {images, 3, {11, 2, 3}, 66, "declares 11 images, but"},
        {images, 3, {12, 0, 3}, 0, "a row has 0 features"},
        {images, 3, {12, UINT32_MAX, UINT32_MAX}, 72, "must have from 1 to 16777216"},
        {images, 1, {12}, 12, "is not an IDX file of images"},
        {images, 1, {12}, 0, "ends inside its header"},
        {"t10k-images-idx3-ubyte",
         3,
         {5, 3, 2},
         30,
         "are 3 x 2, but the training images are 2 x 3"},
        {labels, 1, {12}, 9, "ends at row 9"},
        {labels, 1, {12}, 12, "row 10 has the label 10"},
    };
    for (int i = 0; i < 2 * FT_COUNT(cases); i++) {
        const char *suffix = i % 2 ? ".gz" : "", *folder = sound_folder(arena, suffix);
        const char *path = ft_format(arena, "%s/%s%s", folder, cases[i / 2].name, suffix);
        write_idx(arena, path, cases[i / 2].dimensions, cases[i / 2].shape, cases[i / 2].size, 0,
                  256);
        // What lies past the limit is checked too.
        const char *message = load_refusal(arena, mnist_at(arena, folder, "limit: 2"));
        assert_contains(message, path);
        assert_contains(message, cases[i / 2].problem);
    }
}

// Room for what these headers claim would be 16 TB, so the message shows that none was asked for.
static void a_huge_claim_is_refused_before_allocating(void **state) {
    ft_arena *arena = *state;
    for (int packed = 0; packed < 2; packed++) {
        const char *suffix = packed ? ".gz" : "", *folder = sound_folder(arena, suffix);
        const char *images = ft_format(arena, "%s/train-images-idx3-ubyte%s", folder, suffix);
        const char *labels = ft_format(arena, "%s/train-labels-idx1-ubyte%s", folder, suffix);
        const uint32_t many[] = {1000000, 4000, 4000}, too_many[] = {UINT32_MAX, 2, 3};
        write_idx(arena, images, 3, many, 72, 0, 256);
        write_idx(arena, labels, 1, many, many[0], 0, 10);
        assert_contains(load_refusal(arena, mnist_at(arena, folder, "")), "ends at row 0");
        write_idx(arena, images, 3, too_many, 72, 0, 256);
        write_idx(arena, labels, 1, too_many, 12, 0, 10);
        assert_contains(load_refusal(arena, mnist_at(arena, folder, "")), "past the limit");
    }
}

static void every_cut_or_flip_of_a_gzip_file_is_refused(void **state) {
    ft_arena *arena = *state;
    const char *folder = sound_folder(arena, ".gz"), *yaml = mnist_at(arena, folder, "limit: 1");
    const char *path = ft_format(arena, "%s/train-images-idx3-ubyte.gz", folder);
    int64_t size = 0;
    ft_error sizing;
    assert_ok(ft_file_size(path, &size, &sizing), &sizing);
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    // The first ten bytes are gzip's own header, which has no checksum.
    for (int64_t at = 10; at < size; at++)
        for (int undo = 0; undo < 2; undo++) {
            fseek(file, at, SEEK_SET);
            const int byte = fgetc(file);
            fseek(file, at, SEEK_SET);
            fputc(byte ^ 1, file);
            fflush(file);
            if (!undo)
                assert_contains(load_refusal(arena, yaml), path);
        }
    fclose(file);
    assert_int_equal(load(arena, yaml).train_rows, 1);
    for (int64_t length = size - 1; length >= 0; length--) {
        assert_int_equal(truncate(path, length), 0);
        assert_contains(load_refusal(arena, yaml), ft_format(arena, "%s: is truncated", path));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(rows_are_what_the_files_hold),
        ARENA_TEST(digest_follows_contents_alone),
        ARENA_TEST(a_folder_is_not_taken_for_a_file),
        ARENA_TEST(limit_keeps_the_first_training_rows),
        ARENA_TEST(scales_match_their_definitions),
        ARENA_TEST(search_goes_by_path_then_environment),
        ARENA_TEST(a_missing_file_is_named),
        ARENA_TEST(unsound_files_are_refused),
        ARENA_TEST(a_huge_claim_is_refused_before_allocating),
        ARENA_TEST(every_cut_or_flip_of_a_gzip_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
