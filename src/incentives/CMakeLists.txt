ft_library(incentives
  SOURCES accounts.c check.c curves.c estimation.c findings.c game.c incentives.c own_models.c
          report.c responses.c rewards.c search.c sgd_game.c simulation.c terms.c
  USES ft_robustness)
