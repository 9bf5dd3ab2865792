// What the report may conclude about unlearning. These are hooks of its part.
#ifndef FT_UNLEARNING_VERDICT_H
#define FT_UNLEARNING_VERDICT_H

#include "report/part.h"

void ft_judge_by_stayers(const ft_analysis *analysis, ft_setting_result *setting);
void ft_caution_of_unlearning(ft_review *review);
const char *ft_forgetting_verdict(ft_arena *arena, const ft_analysis *analysis,
                                  const ft_arm_result *arm);

// What the columns of a list's request start with, counted from 1; NULL if the arm has no such one.
const char *ft_request_prefix(ft_arena *arena, const ft_arm_result *arm, int number);

// "request 2", with the leaver's name if it is one client, and the same on every seed.
const char *ft_request_name(ft_arena *arena, const ft_arm_result *arm, int number);

#endif
