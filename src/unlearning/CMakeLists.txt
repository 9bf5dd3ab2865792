ft_library(unlearning
  SOURCES audit.c backdoor.c division.c gaps.c information.c leavers.c marks.c membership.c options.c
          past.c side_effects.c unlearning.c methods/federaser.c methods/fedosd.c methods/pga.c
          methods/recover.c methods/reset.c
          report.c
  USES ft_methods ft_report)
