add_library(ft_test_nn STATIC fixture.c reference.c)
target_link_libraries(ft_test_nn PUBLIC ft_nn ft_test_support)

foreach(name model start)
  ft_test(nn ${name} USES ft_test_nn LAUNCHER ${CMAKE_CROSSCOMPILING_EMULATOR})
endforeach()

ft_test(nn cpu USES ft_nn LAUNCHER ${CMAKE_CROSSCOMPILING_EMULATOR})

# For jobs/check-arm.sh, which builds no other tests.
add_custom_target(nn_tests DEPENDS test_nn_cpu test_nn_model test_nn_start)

# ft_kernel_tests(layers avx2 blas) runs test_layers.c as nn.layers.avx2 and nn.layers.blas. A set
# that this machine cannot run is reported as skipped.
function(ft_kernel_tests name)
  add_executable(test_nn_${name} test_${name}.c)
  target_link_libraries(test_nn_${name} PRIVATE ft_test_nn)
  add_dependencies(nn_tests test_nn_${name})
  foreach(set IN LISTS ARGN)
    add_test(NAME nn.${name}.${set} COMMAND test_nn_${name} ${set})
    set_tests_properties(nn.${name}.${set} PROPERTIES LABELS c SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

set(sets portable)
if(TARGET ft_kernels_avx2)
  list(APPEND sets avx2 avx512)
  set(slow_sets no_fma)
elseif(TARGET ft_kernels_neon)
  list(APPEND sets neon)
endif()
foreach(name graphs layers per_row steps)
  ft_kernel_tests(${name} ${sets} blas)
endforeach()
ft_kernel_tests(vector ${sets})
ft_kernel_tests(same_bits ${sets} ${slow_sets})

# The AVX-512 kernels on any CPU with AVX2. A program that is linked with these objects takes them
# in place of the library's own, and accepts FEDTRIAL_KERNELS=avx512.
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(TARGET ft_kernels_avx512 AND SIMDE_INCLUDE_DIR)
  ft_kernel_objects(ft_emulated_avx512 avx512 512 -mavx2 -mfma -O1 -Wno-psabi)
  target_sources(ft_emulated_avx512 PRIVATE ${PROJECT_SOURCE_DIR}/src/nn/cpu.c)
  target_compile_definitions(ft_emulated_avx512 PRIVATE FT_EMULATE_AVX512 FT_NO_UNROLL)
  target_include_directories(ft_emulated_avx512 PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(ft_emulated_avx512 SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})

  add_executable(test_nn_emulated_avx512 test_same_bits.c $<TARGET_OBJECTS:ft_emulated_avx512>)
  target_link_libraries(test_nn_emulated_avx512 PRIVATE ft_test_nn)
  add_test(NAME nn.same_bits.emulated_avx512 COMMAND test_nn_emulated_avx512 avx512)
  set_tests_properties(nn.same_bits.emulated_avx512 PROPERTIES LABELS c SKIP_RETURN_CODE 77)

  get_target_property(sources fedtrial SOURCES)
  get_target_property(libraries fedtrial LINK_LIBRARIES)
  get_target_property(definitions fedtrial COMPILE_DEFINITIONS)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/cli/)
  add_executable(fedtrial_emulated_avx512 ${sources} $<TARGET_OBJECTS:ft_emulated_avx512>)
  target_link_libraries(fedtrial_emulated_avx512 PRIVATE ${libraries})
  target_compile_definitions(fedtrial_emulated_avx512 PRIVATE ${definitions})
elseif(TARGET ft_kernels_avx512)
  add_test(NAME nn.same_bits.emulated_avx512 COMMAND ${CMAKE_COMMAND} -E echo "SIMDe is missing")
  set_tests_properties(nn.same_bits.emulated_avx512 PROPERTIES LABELS c
                       SKIP_REGULAR_EXPRESSION "SIMDe is missing")
endif()
