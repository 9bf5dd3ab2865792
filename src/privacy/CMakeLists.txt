ft_library(privacy
  SOURCES accountant.c budgets.c canary.c certificate.c coverage.c crowd.c describe.c estimate.c
          game.c mean_field.c methods.c nash.c privacy.c records.c spending.c terms.c
          report.c
  USES ft_methods ft_report)
