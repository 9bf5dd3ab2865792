ft_library(privacy
  SOURCES accountant.c budgets.c canary.c certificate.c coverage.c describe.c estimate.c
          game.c mean_field.c mechanism.c nash.c population.c privacy.c records.c report.c spending.c terms.c
  USES ft_report ft_engine)
