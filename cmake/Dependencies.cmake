find_package(PkgConfig REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)

add_library(ft_hdf5 INTERFACE)
target_include_directories(ft_hdf5 SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS})
target_link_libraries(ft_hdf5 INTERFACE ${HDF5_C_LIBRARIES})

# GSL gets its own plain CBLAS, which starts no threads and does not choose its code by the CPU.
find_package(GSL REQUIRED)
add_library(ft_gsl INTERFACE)
target_include_directories(ft_gsl SYSTEM INTERFACE ${GSL_INCLUDE_DIRS})
target_link_libraries(ft_gsl INTERFACE ${GSL_LIBRARY} ${GSL_CBLAS_LIBRARY} m)
