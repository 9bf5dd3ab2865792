#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "support/support.h"

// `files` are pairs of a path under /sys/fs/cgroup and its text, then NULL.
static double limit_with(ft_arena *arena, const char *groups, const char *const *files) {
    const char *root = scratch_folder(arena);
    ft_error error;
    assert_ok(ft_make_folder(ft_format(arena, "%s/proc/self", root), &error), &error);
    assert_ok(ft_write_text(ft_format(arena, "%s/proc/self/cgroup", root), groups, &error), &error);
    for (; *files; files += 2) {
        const char *path = ft_format(arena, "%s/sys/fs/cgroup/%s", root, files[0]);
        assert_ok(ft_make_folder(ft_path_folder(arena, path), &error), &error);
        assert_ok(ft_write_text(path, files[1], &error), &error);
    }
    return ft_memory_limit(root);
}

static void version_2_gives_the_least_limit_above_the_task(void **state) {
    const char *files[] = {"slurm/memory.max",
                           "9000\n",
                           "slurm/job/memory.max",
                           "5000\n",
                           "slurm/job/step/memory.max",
                           "7000\n",
                           "slurm/job/step/task/memory.max",
                           "max\n",
                           "slurm/other/memory.max",
                           "10\n",
                           NULL};
    assert_near(limit_with(*state, "0::/slurm/job/step/task\n", files), 5000, 0);
}

static void version_1_follows_the_memory_controller(void **state) {
    const char *files[] = {"memory/job/memory.limit_in_bytes",
                           "6000\n",
                           "memory/job/step/memory.limit_in_bytes",
                           "9223372036854771712\n",
                           "memory/other/memory.limit_in_bytes",
                           "10\n",
                           NULL};
    const char *groups = "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/\n";
    assert_near(limit_with(*state, groups, files), 6000, 0);
}

static void a_container_sees_its_group_at_the_top(void **state) {
    const char *files[] = {"memory/memory.limit_in_bytes", "3000\n", "memory.max", "4000\n", NULL};
    assert_near(limit_with(*state, "4:memory:/docker/a:b\n", files), 3000, 0);
    assert_near(limit_with(*state, "0::/\n", files), 4000, 0);
}

static void without_a_limit_all_memory_counts(void **state) {
    const double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const char *files[] = {"user/memory.max", "max\n", NULL};
    assert_near(limit_with(*state, "no group\n0::/user\n", files), installed, 0);
    assert_near(ft_memory_limit(scratch_folder(*state)), installed, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {ARENA_TEST(version_2_gives_the_least_limit_above_the_task),
                                       ARENA_TEST(version_1_follows_the_memory_controller),
                                       ARENA_TEST(a_container_sees_its_group_at_the_top),
                                       ARENA_TEST(without_a_limit_all_memory_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
