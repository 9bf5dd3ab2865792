ft_library(robustness SOURCES aggregate.c attack.c backdoor.c report.c rules/coordinates.c USES ft_report ft_engine)
