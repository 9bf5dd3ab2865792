// The program's commands. `run`, `replay` and `solve` are collective; the others get a group of
// one.
#ifndef FT_CLI_COMMANDS_H
#define FT_CLI_COMMANDS_H

#include "cli/arguments.h"

typedef ft_status ft_command(ft_arena *arena, const ft_comm *world, const ft_arguments *arguments,
                             ft_error *error);

ft_command ft_run_command, ft_plan_command, ft_report_command, ft_replay_command, ft_solve_command,
    ft_verify_command, ft_predict_command, ft_list_command;

#endif
