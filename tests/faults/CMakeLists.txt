add_library(fault_shim MODULE shim.c)
target_compile_definitions(fault_shim PRIVATE _GNU_SOURCE) # for RTLD_NEXT
set_target_properties(fault_shim PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})
# It is loaded into mpirun as well, and stands in for functions that fortified headers define.
target_compile_options(fault_shim PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(fault_shim PRIVATE -fno-sanitize=all)
