# What `pip install .` puts inside the Python package.
set_target_properties(fedtrial fedtrial_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS fedtrial fedtrial_library DESTINATION fedtrial/bin)
install(DIRECTORY include/fedtrial DESTINATION fedtrial/include)
