ft_library(comm SOURCES comm.c launcher.c wide.c USES ft_base MPI::MPI_C)
