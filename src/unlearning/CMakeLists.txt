ft_library(unlearning
  SOURCES audit.c departure.c gaps.c membership.c options.c relatives.c report.c side_effects.c
          split.c unlearning.c verdict.c methods/federaser.c methods/fedosd.c methods/pga.c methods/recover.c
          methods/reset.c
  USES ft_robustness)
