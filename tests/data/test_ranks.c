// Loading on several ranks. The linker sends ft_comm_node here, so that one machine can stand in
// for two nodes.
#include "data/fixtures.h"
#include "store/file.h"

static const ft_comm *world;
static int nodes = 1;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
const ft_comm *__wrap_ft_comm_node(ft_arena *arena, const ft_comm *comm);
const ft_comm *__wrap_ft_comm_node(ft_arena *arena, const ft_comm *comm) {
    return ft_comm_split(arena, comm, ft_comm_rank(comm) % nodes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static ft_status load_together(ft_arena *arena, const char *yaml, ft_dataset *dataset,
                               ft_error *error) {
    const ft_choice data = choose(arena, &ft_data_kind, yaml);
    return ft_dataset_load(arena, world, &data, 0, dataset, error);
}

// Each rank has a folder of its own. A negative `first` leaves it empty.
static const char *own_mnist(ft_arena *arena, int first) {
    const char *folder = scratch_folder(arena);
    if (first >= 0)
        write_mnist(arena, folder, '-', ".gz", first);
    return ft_format(arena, "{mnist: '%s', scale: standard}", folder);
}

static void generated_rows_do_not_depend_on_the_ranks(void **state) {
    const char *sets[] = {"{synthetic: 2001, features: 7, test_samples: 300}",
                          "{linear: 2001, features: 7, test_samples: 300}",
                          "{gaussian: 2001, dimension: 1, heterogeneity: 1, test_samples: 300}"};
    for (int i = 0; i < FT_COUNT(sets); i++) {
        const ft_samples alone = load(*state, sets[i]).samples;
        for (nodes = 1; nodes <= 2; nodes++) {
            ft_dataset shared;
            ft_error error;
            assert_ok(load_together(*state, sets[i], &shared, &error), &error);
            assert_memory_equal(shared.samples.values, alone.values,
                                sizeof(float) * 2301 * alone.shape.channels);
            if (alone.labels)
                assert_memory_equal(shared.samples.labels, alone.labels, sizeof(int32_t) * 2301);
            else
                assert_memory_equal(shared.samples.targets, alone.targets, sizeof(float) * 2301);
        }
    }
}

static void every_rank_sees_the_groups(void **state) {
    const char *path = ft_format(*state, "%s/data.h5", scratch_folder(*state));
    const int32_t column[] = {1, 0, 4};
    ft_file *file = ft_file_create(*state, path);
    const char *names[] = {"train/features", "train/labels", "train/groups/region"};
    for (int i = 0; i < FT_COUNT(names); i++)
        ft_put_array(file, names[i], FT_INT32, 1, (int64_t[]){3}, column);
    ft_error error;
    assert_ok(ft_file_commit(file, path, &error), &error);
    for (nodes = 1; nodes <= 2; nodes++) {
        ft_dataset shared;
        assert_ok(load_together(*state, ft_format(*state, "{file: '%s'}", path), &shared, &error),
                  &error);
        assert_true(shared.group_count == 1 && shared.groups[0].values == 5);
        assert_string_equal(shared.groups[0].name, "region");
        assert_memory_equal(shared.groups[0].of_row, column, sizeof column);
    }
}

static void only_a_nodes_first_rank_reads(void **state) {
    const ft_dataset alone = load(*state, own_mnist(*state, 0));
    for (nodes = 1; nodes <= 2; nodes++) {
        const char *yaml = own_mnist(*state, ft_comm_rank(world) < nodes ? 0 : -1);
        ft_dataset shared;
        ft_error error;
        assert_ok(load_together(*state, yaml, &shared, &error), &error);
        assert_int_equal(shared.digest, alone.digest);
        assert_memory_equal(shared.samples.pixels, alone.samples.pixels, 17 * 6);
        assert_true(shared.samples.offset[0] == alone.samples.offset[0]);
    }
}

static void one_nodes_trouble_stops_every_rank(void **state) {
    nodes = 2;
    const bool odd = ft_comm_rank(world) % 2;
    ft_dataset dataset;
    ft_error error;
    assert_int_equal(load_together(*state, own_mnist(*state, odd), &dataset, &error), FT_BAD_INPUT);
    assert_contains(error.message, "the nodes see different files");
    assert_int_equal(load_together(*state, own_mnist(*state, -odd), &dataset, &error),
                     FT_BAD_INPUT);
    assert_contains(error.message, "study.yaml:1:2: cannot find mnist");
}

int main(void) {
    ft_arena *arena = ft_arena_create();
    world = ft_comm_world(arena, 1);
    const struct CMUnitTest tests[] = {
        ARENA_TEST(generated_rows_do_not_depend_on_the_ranks),
        ARENA_TEST(every_rank_sees_the_groups),
        ARENA_TEST(only_a_nodes_first_rank_reads),
        ARENA_TEST(one_nodes_trouble_stops_every_rank),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ft_arena_destroy(arena);
    return failures;
}
