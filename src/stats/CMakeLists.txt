ft_library(stats
  SOURCES bracket.c normal.c paired.c pseudo_inverse.c roc.c roots.c scores.c sign_flip.c tail.c
  USES ft_base)
