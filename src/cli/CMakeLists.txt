ft_library(cli SOURCES arguments.c commands.c dispatch.c list.c USES ft_study)

add_executable(fedtrial main.c)
target_link_libraries(fedtrial PRIVATE ft_cli)
# Plug-ins call the functions that the public headers mark with FT_API.
set_target_properties(fedtrial PROPERTIES ENABLE_EXPORTS ON
                                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The same program for Python to load, when a plug-in is written in Python.
add_library(fedtrial_library MODULE library.c)
target_link_libraries(fedtrial_library PRIVATE ft_cli)
target_link_options(fedtrial_library PRIVATE -Wl,-Bsymbolic)
set_target_properties(fedtrial_library PROPERTIES OUTPUT_NAME fedtrial
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fedtrial fedtrial_library)

include(GNUInstallDirs)
file(RELATIVE_PATH installed ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/fedtrial)
target_compile_definitions(fedtrial PRIVATE FT_INSTALLED_LIBRARY="${installed}")
