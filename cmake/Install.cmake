# What `cmake --install` puts under its prefix. No file names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(shared ${CMAKE_INSTALL_DATADIR}/fedtrial)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/fedtrial)

# Libraries from modules or conda are then found without LD_LIBRARY_PATH.
set_target_properties(fedtrial fedtrial_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# What a plug-in links: only headers and flags, since its calls are bound when it is loaded.
add_library(plugin INTERFACE)
target_compile_features(plugin INTERFACE c_std_11)
target_compile_options(plugin INTERFACE -ffp-contract=off)
target_link_libraries(plugin INTERFACE m)

install(TARGETS fedtrial plugin EXPORT fedtrial INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS fedtrial_library DESTINATION ${CMAKE_INSTALL_LIBDIR}/fedtrial)
install(EXPORT fedtrial NAMESPACE fedtrial:: FILE fedtrialConfig.cmake DESTINATION ${package})
write_basic_package_version_file(fedtrialConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/fedtrialConfigVersion.cmake DESTINATION ${package})
install(DIRECTORY include/fedtrial TYPE INCLUDE)

add_custom_command(OUTPUT fedtrial.1
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:fedtrial> -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=fedtrial.1 -P ${PROJECT_SOURCE_DIR}/cmake/Manual.cmake
  DEPENDS fedtrial cmake/Manual.cmake cmake/fedtrial.1.in VERBATIM)
add_custom_target(manual ALL DEPENDS fedtrial.1)
install(FILES ${PROJECT_BINARY_DIR}/fedtrial.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# The pages keep their places, so that the links between them hold.
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY results TYPE DOC FILES_MATCHING PATTERN *.md REGEX "/results/[^/.]+$" EXCLUDE)

install(DIRECTORY benchmarks/studies examples DESTINATION ${shared}
        FILES_MATCHING REGEX "\\.(yaml|c|py)$" PATTERN CMakeLists.txt
        REGEX "/(build[^/]*|results)$" EXCLUDE)

file(RELATIVE_PATH program ${CMAKE_INSTALL_FULL_DATADIR}/fedtrial/jobs
     ${CMAKE_INSTALL_FULL_BINDIR}/fedtrial)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS jobs/slurm.sh)
file(READ jobs/slurm.sh script)
string(REPLACE ../build/fedtrial ${program} script "${script}")
file(WRITE ${PROJECT_BINARY_DIR}/slurm.sh "${script}")
install(FILES ${PROJECT_BINARY_DIR}/slurm.sh DESTINATION ${shared}/jobs)
install(PROGRAMS jobs/array.sbatch jobs/study.sbatch DESTINATION ${shared}/jobs)
