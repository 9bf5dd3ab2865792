// Runs on several ranks.
#include <math.h>

#include "base/random.h"
#include "comm/wide.h"
#include "support/support.h"

static const ft_comm *world;

static void a_wide_sum_is_the_same_however_it_is_shared_out(void **state) {
    enum { SUMS = 3000, TERMS = 20 };
    ft_wide *alone = FT_NEW(*state, ft_wide, SUMS), *shared = FT_NEW(*state, ft_wide, SUMS);
    ft_stream stream = ft_stream_at(3, "test", 0, 0);
    for (int i = 0; i < SUMS; i++) {
        long double reference = 0, magnitude = 0;
        for (int term = 0; term < TERMS; term++) {
            const double value = ldexp(ft_random_normal(&stream), i % 90 - 50);
            reference += value;
            magnitude += fabs(value);
            assert_true(ft_wide_add(&alone[i], value));
            if (term % ft_comm_size(world) == ft_comm_rank(world))
                ft_wide_add(&shared[i], value);
        }
        assert_near(ft_wide_value(alone[i]), (double)reference,
                    TERMS * 0x1p-53 + (double)magnitude * 1e-15);
    }
    ft_comm_sum_wide(world, shared, SUMS);
    assert_memory_equal(alone, shared, SUMS * sizeof *alone);
}

static void a_wide_sum_refuses_what_it_cannot_hold(void **state) {
    (void)state;
    ft_wide sum = 0;
    assert_false(ft_wide_add(&sum, NAN) || ft_wide_add(&sum, -INFINITY) ||
                 ft_wide_add(&sum, 0x1p44));
    assert_true(sum == 0);
}

static void every_rank_learns_the_worst_failure(void **state) {
    (void)state;
    const int rank = ft_comm_rank(world);
    ft_error error;
    assert_int_equal(ft_comm_agree(world, FT_OK, &error), FT_OK);
    const ft_status mine = rank == 0 ? FT_FAIL(&error, FT_STOPPED, "stopped")
                                     : FT_FAIL(&error, FT_FAILED, "rank %d", rank);
    assert_int_equal(ft_comm_agree(world, mine, &error), FT_FAILED);
    assert_string_equal(error.message, "rank 1");
}

static void a_node_shares_one_block(void **state) {
    const ft_comm *node = ft_comm_node(*state, world);
    void *shared = NULL;
    ft_error error;
    assert_ok(ft_comm_share(*state, node, ft_comm_size(node) * sizeof(int), &shared, &error),
              &error);
    int *block = shared;
    block[ft_comm_rank(node)] += 1 + ft_comm_rank(node);
    ft_comm_barrier(node);
    for (int rank = 0; rank < ft_comm_size(node); rank++)
        assert_int_equal(block[rank], 1 + rank);
}

static void every_rank_learns_that_a_block_is_too_large(void **state) {
    void *block = NULL;
    ft_error error;
    const ft_comm *node = ft_comm_node(*state, world);
    assert_int_equal(ft_comm_share(*state, node, (size_t)1 << 62, &block, &error), FT_FAILED);
    assert_contains(error.message, "ipcs -lm");
}

int main(void) {
    ft_arena *arena = ft_arena_create();
    world = ft_comm_world(arena, 1);
    const struct CMUnitTest tests[] = {ARENA_TEST(a_wide_sum_is_the_same_however_it_is_shared_out),
                                       ARENA_TEST(a_wide_sum_refuses_what_it_cannot_hold),
                                       ARENA_TEST(every_rank_learns_the_worst_failure),
                                       ARENA_TEST(a_node_shares_one_block),
                                       ARENA_TEST(every_rank_learns_that_a_block_is_too_large)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ft_arena_destroy(arena);
    return failures;
}
