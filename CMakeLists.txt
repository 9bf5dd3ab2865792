cmake_minimum_required(VERSION 3.18)
project(fedtrial VERSION 0.2.0 LANGUAGES C)

option(FEDTRIAL_WERROR "Treat compiler warnings as errors" OFF)
option(FEDTRIAL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FEDTRIAL_FUZZ "Build the libFuzzer targets, with the sanitizers; needs Clang" OFF)
set(FEDTRIAL_MPI ON CACHE STRING "Use MPI: ON, OFF, or AUTO for where it is installed")
option(BUILD_TESTING "Build the tests, which need cmocka" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_XOPEN_SOURCE=700 _DEFAULT_SOURCE)
# Only the kernels may fuse a multiply and an add, so that other code has one result everywhere.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
if(FEDTRIAL_WERROR)
  add_compile_options(-Werror)
endif()
if(FEDTRIAL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(FEDTRIAL_SANITIZE OR FEDTRIAL_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(FEDTRIAL_SANITIZE)
endif()

include(cmake/Dependencies.cmake)

# One static library for each folder of src/.
function(ft_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  add_library(ft_${name} STATIC ${ARG_SOURCES})
  target_include_directories(ft_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ft_${name} PUBLIC ${ARG_USES})
endfunction()

set(FEDTRIAL_FOLDERS base comm store stats nn data engine methods report robustness system
                     unlearning privacy incentives study cli)
foreach(folder IN LISTS FEDTRIAL_FOLDERS)
  add_subdirectory(src/${folder})
endforeach()

if(SKBUILD)
  include(cmake/Wheel.cmake)
  return()
endif()

add_subdirectory(benchmarks/speed)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
