add_executable(fedtrial arguments.c commands.c list.c main.c)
target_link_libraries(fedtrial PRIVATE ft_study)
# Plug-ins call the functions that the public headers mark with FT_API.
set_target_properties(fedtrial PROPERTIES ENABLE_EXPORTS ON
                                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
