ft_library(methods
  SOURCES apfl.c central.c ditto.c fedadam.c fedavg.c fedavg_ft.c fedbabu.c fednova.c
          fedper.c fedprox.c fedrep.c fedsam.c local.c per_fedavg.c pfedme.c private.c qffl.c
          scaffold.c
  USES ft_engine)
