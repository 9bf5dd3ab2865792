add_custom_target(ft_version
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          "-DCOMPILER=${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
          -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/version.h -P ${PROJECT_SOURCE_DIR}/cmake/Version.cmake
  BYPRODUCTS version.h VERBATIM)

ft_library(engine
  SOURCES basis.c chain.c cohort.c estimate.c evaluate.c execute.c game.c history.c journal.c
          messages.c pass.c provenance.c recipe.c recompute.c records.c restore.c result.c round.c
          run.c snapshot.c state.c suite.c worker.c
  USES ft_data ft_nn ft_stats ft_store ft_comm)
target_include_directories(ft_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(ft_engine ft_version)
