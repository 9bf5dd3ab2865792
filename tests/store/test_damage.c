#include "support/support.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "store/file.h"

static const float WEIGHTS[] = {1.5F, 0, -2, 3e-9F, 7, 255};
static const char *const NAMES[] = {"done", "diverged"};

#ifdef FEDTRIAL_SANITIZE
#include <sanitizer/lsan_interface.h>

// HDF5 1.10 leaks an object header whose checksum fails.
const char *__lsan_default_suppressions(void) {
    return "leak:libhdf5";
}
#endif

static const char *write_sample(ft_arena *arena) {
    const char *path = ft_format(arena, "%s/a.h5", scratch_folder(arena));
    ft_file *file = ft_file_create(arena, path);
    ft_put_text(file, "name", "skew");
    ft_put_array(file, "model/weight", FT_FLOAT32, 2, (int64_t[]){2, 3}, WEIGHTS);
    ft_put_array(file, "names", FT_STRING, 1, (int64_t[]){2}, NAMES);
    ft_append_row(file, "rounds", FT_FLOAT32, 3, WEIGHTS);
    ft_append_row(file, "rounds", FT_FLOAT32, 3, WEIGHTS + 3);
    ft_error error;
    assert_ok(ft_file_commit(file, path, &error), &error);
    return path;
}

static void assert_unchanged(ft_arena *arena, ft_file *file) {
    float weights[6], rounds[6];
    int64_t count = 0;
    ft_get_rows(file, "model/weight", FT_FLOAT32, 0, 2, 3, weights);
    ft_get_rows(file, "rounds", FT_FLOAT32, 0, 2, 3, rounds);
    const char **names = ft_get_strings(file, "names", arena, &count);
    assert_memory_equal(weights, WEIGHTS, sizeof WEIGHTS);
    assert_memory_equal(rounds, WEIGHTS, sizeof WEIGHTS);
    assert_int_equal(count, 2);
    assert_string_equal(names[0], NAMES[0]);
    assert_string_equal(names[1], NAMES[1]);
    assert_string_equal(ft_get_text(file, "name"), "skew");
}

// True if the check finds damage; if it finds none, there must be none.
static bool is_found_damaged(const char *path) {
    ft_arena *arena = ft_arena_create();
    ft_file *file = ft_file_open(arena, path);
    ft_file_check(file);
    ft_error error;
    const ft_status status = ft_file_status(file, &error);
    if (status == FT_OK) {
        assert_unchanged(arena, file);
    } else {
        assert_int_equal(status, FT_FAILED);
        assert_contains(error.message, path);
        assert_contains(error.message, "is damaged");
        assert_true(error.damaged);
    }
    ft_arena_destroy(arena);
    return status != FT_OK;
}

static void flip(int descriptor, off_t offset, uint8_t mask) {
    uint8_t byte = 0;
    assert_int_equal(pread(descriptor, &byte, 1, offset), 1);
    byte ^= mask;
    assert_int_equal(pwrite(descriptor, &byte, 1, offset), 1);
}

static void every_flipped_byte_is_found_or_harmless(void **state) {
    const char *path = write_sample(*state);
    const int descriptor = open(path, O_RDWR);
    const off_t size = lseek(descriptor, 0, SEEK_END);
    off_t found = 0;
    for (off_t offset = 0; offset < size; offset++) {
        const uint8_t mask = offset % 9 == 8 ? 0xff : 1 << offset % 9;
        flip(descriptor, offset, mask);
        found += is_found_damaged(path);
        flip(descriptor, offset, mask);
    }
    close(descriptor);
    assert_true(found > size / 2); // most of the file is in use
    assert_false(is_found_damaged(path));
}

static void damage_to_any_chunk_is_found(void **state) {
    const char *path = ft_format(*state, "%s/a.h5", scratch_folder(*state));
    ft_file *file = ft_file_create(*state, path);
    ft_put_array(file, "x", FT_FLOAT32, 2, (int64_t[]){2, 150000}, FT_NEW(*state, float, 300000));
    ft_error error;
    assert_ok(ft_file_commit(file, path, &error), &error);
    const int descriptor = open(path, O_RDWR);
    for (off_t offset = 50000; offset < 1200000; offset += 100000) {
        flip(descriptor, offset, 1);
        assert_true(is_found_damaged(path));
        flip(descriptor, offset, 1);
    }
    close(descriptor);
}

static void truncation_is_found(void **state) {
    const char *path = write_sample(*state);
    const int descriptor = open(path, O_RDWR);
    for (off_t size = lseek(descriptor, 0, SEEK_END) - 1; size >= 0; size -= 1 + size / 100) {
        assert_int_equal(ftruncate(descriptor, size), 0);
        assert_true(is_found_damaged(path));
    }
    close(descriptor);
}

static ft_status write_within(const char *path, rlim_t bytes, ft_error *error) {
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max});
    ft_arena *arena = ft_arena_create();
    const float *zeros = FT_NEW(arena, float, 100000);
    ft_file *file = ft_file_create(arena, path);
    ft_put_array(file, "g/x", FT_FLOAT32, 1, (int64_t[]){1000}, zeros);
    for (int round = 0; round < 3; round++) {
        ft_append_row(file, "small", FT_FLOAT32, 0, zeros);
        ft_append_row(file, "large", FT_FLOAT32, 100000, zeros);
    }
    const ft_status status = ft_file_commit(file, path, error);
    ft_arena_destroy(arena);
    setrlimit(RLIMIT_FSIZE, &usual);
    return status;
}

// The limit moves, so that the failure strikes creating, writing, appending and closing in turn.
static void a_failed_write_keeps_the_old_file(void **state) {
    const char *path = write_sample(*state);
    ft_error error;
    for (rlim_t bytes = 0; bytes < 1200000; bytes += 50 + bytes / 8) {
        assert_int_equal(write_within(path, bytes, &error), FT_FAILED);
        assert_contains(error.message, "a.h5: cannot write: File too large");
        assert_false(is_found_damaged(path));
        ft_listing files;
        assert_ok(ft_list_folder(*state, ft_path_folder(*state, path), "*", &files, &error),
                  &error);
        assert_int_equal(files.count, 1);
    }
    assert_ok(write_within(path, 1300000, &error), &error);
}

static void a_full_disk_is_named(void **state) {
    const char *path = ft_format(*state, "%s/a.h5", scratch_folder(*state));
    assert_int_equal(symlink("/dev/full", ft_draft_path(*state, path)), 0);
    ft_error error;
    assert_int_equal(write_within(path, 1300000, &error), FT_FAILED);
    assert_contains(error.message, "a.h5: cannot write: No space left on device");
    assert_false(ft_path_exists(path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_flipped_byte_is_found_or_harmless),
        ARENA_TEST(damage_to_any_chunk_is_found),
        ARENA_TEST(truncation_is_found),
        ARENA_TEST(a_failed_write_keeps_the_old_file),
        ARENA_TEST(a_full_disk_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
