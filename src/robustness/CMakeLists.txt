ft_library(robustness
  SOURCES report.c
  USES ft_report)
