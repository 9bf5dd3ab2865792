#include <string.h>

#include "engine/run.h"

bool ft_suites_apply(const ft_recipe *recipe) {
    for (const ft_suite *const *suite = recipe->suites; suite && *suite; suite++)
        if ((*suite)->applies(recipe))
            return true;
    return false;
}

ft_status ft_suites_check(ft_arena *scratch, const ft_setup *setup, ft_error *error) {
    for (const ft_suite *const *suite = setup->recipe->suites; suite && *suite; suite++)
        if ((*suite)->applies(setup->recipe) && (*suite)->check)
            FT_TRY((*suite)->check(scratch, setup, error));
    return FT_OK;
}

void ft_suites_adopt(ft_run *run) {
    const ft_suite *const *suites = run->recipe->suites;
    for (int i = 0; suites && suites[i]; i++) {
        ft_role *role = &run->roles[i];
        if (!suites[i]->applies(run->recipe)) {
            *role = (ft_role){0};
            continue;
        }
        role->suite = suites[i];
        if (role->suite->adopt)
            role->suite->adopt(run, role);
    }
}

ft_role *ft_role_of(ft_run *run, const ft_suite *suite) {
    int i = 0;
    while (i < FT_MAX_SUITES - 1 && run->roles[i].suite != suite)
        i++;
    return &run->roles[i];
}

void ft_keep_ledger(ft_run *run, ft_role *role, int64_t size) {
    if (role->ledger_size != size)
        role->ledger = FT_NEW(run->arena, double, size);
    role->ledger_size = size;
}

void ft_keep_solved(ft_run *run, double *numbers, int64_t count) {
    if (run->solved.recipe != run->recipe || run->solved.count != count)
        memcpy(run->solved.numbers, numbers, count * sizeof *numbers);
    memcpy(numbers, run->solved.numbers, count * sizeof *numbers);
    run->solved.recipe = run->recipe;
    run->solved.count = count;
}

int64_t ft_ledger_numbers(const ft_run *run) {
    int64_t numbers = 0;
    for (int i = 0; i < FT_MAX_SUITES; i++)
        numbers += run->roles[i].ledger_size;
    return numbers;
}
