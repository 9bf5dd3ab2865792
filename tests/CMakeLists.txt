pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(ft_test_support STATIC support/support.c)
target_include_directories(ft_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ft_test_support PUBLIC ft_base PkgConfig::CMOCKA)

# For LeakSanitizer. Open MPI keeps no frame pointers, so only the slow unwinder can tell its leaks
# from ours.
string(JOIN : FT_IGNORE_MPI_LEAKS "LSAN_OPTIONS=fast_unwind_on_malloc=0" print_suppressions=0
       "suppressions='${PROJECT_SOURCE_DIR}/.ci/open-mpi.supp'")

# ft_test(nn dense USES ft_nn) builds nn/test_dense.c as the test nn.dense.
function(ft_test folder name)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" "SOURCES;USES;LAUNCHER")
  set(target test_${folder}_${name})
  add_executable(${target} test_${name}.c ${ARG_SOURCES})
  target_link_libraries(${target} PRIVATE ft_test_support ${ARG_USES})
  add_test(NAME ${folder}.${name} COMMAND ${ARG_LAUNCHER} $<TARGET_FILE:${target}>)
  set_tests_properties(${folder}.${name} PROPERTIES LABELS c)
endfunction()

# ft_mpi_test(data ranks RANKS 3 USES ft_data) is ft_test under mpirun. Open MPI 4 and 5 must be
# allowed root and more ranks than cores; naming the transports keeps the test off the network.
function(ft_mpi_test folder name)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "RANKS" "")
  ft_test(${folder} ${name} ${ARG_UNPARSED_ARGUMENTS}
          LAUNCHER ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ARG_RANKS})
  set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_pml=ob1
    OMPI_MCA_btl=^tcp,openib,ofi,uct OMPI_MCA_oob_tcp_if_include=lo
    OMPI_MCA_odls_base_sigkill_timeout=0 ${FT_IGNORE_MPI_LEAKS})
  set_tests_properties(${folder}.${name} PROPERTIES TIMEOUT 120 ENVIRONMENT "${environment}")
endfunction()

foreach(folder base comm store stats nn data engine report unlearning privacy robustness)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(faults)
add_subdirectory(fuzz)

set(FEDTRIAL_PYTHON "" CACHE FILEPATH "The Python for the tests; by default python3, if it suits")
set(FEDTRIAL_PYTORCH_PYTHON "" CACHE FILEPATH
    "The Python for test_*pytorch*.py; when it is named, those tests fail rather than skip")

# Makes a test of each test_*.py under `folder`: engine/test_resume.py is LABEL.engine.resume.
# A Python that was not named must have the MODULES, or these tests are left out.
function(ft_python_tests label folder)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" "MODULES")
  set(python ${FEDTRIAL_PYTHON})
  if(NOT python)
    set(python python3)
    list(JOIN ARG_MODULES ", " modules)
    execute_process(COMMAND ${python} -c "import ${modules}" RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
      message(STATUS "Leaving out the ${label} tests, which need python3 with ${modules}")
      return()
    endif()
  endif()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/test_*.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE "test_([^/]*)\\.py$" "\\1" name ${label}/${file})
    string(REPLACE / . name ${name})
    set(runner ${python})
    set(skipping SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
    if(FEDTRIAL_PYTORCH_PYTHON AND name MATCHES pytorch)
      set(runner ${FEDTRIAL_PYTORCH_PYTHON})
      set(skipping FAIL_REGULAR_EXPRESSION "\nSKIPPED ")
    endif()
    add_test(NAME ${name} COMMAND ${runner} -m pytest -q -ra -p no:cacheprovider ${folder}/${file})
    set_tests_properties(${name} PROPERTIES
      LABELS ${label} TIMEOUT 600 ${skipping}
      ENVIRONMENT "FEDTRIAL_PROGRAM=$<TARGET_FILE:fedtrial>;${FT_IGNORE_MPI_LEAKS}")
  endforeach()
endfunction()

ft_python_tests(program ${CMAKE_CURRENT_SOURCE_DIR} MODULES h5py numpy pandas pytest scipy yaml)
ft_python_tests(analysis ${PROJECT_SOURCE_DIR}/analysis/tests
                MODULES cloudpickle h5py matplotlib nbclient numpy pandas pooch pyarrow pytest scipy tqdm yaml)

# It mostly waits for Slurm, so it starts first.
if(TEST program.jobs.slurm)
  set_tests_properties(program.jobs.slurm PROPERTIES COST 1000)
endif()
