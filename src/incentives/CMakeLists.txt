ft_library(incentives
  SOURCES accounts.c attack.c check.c estimation.c findings.c game.c incentives.c own_models.c
          responses.c rewards.c rules.c search.c sgd_game.c simulation.c terms.c
          curves.c report.c
  USES ft_engine ft_report)
