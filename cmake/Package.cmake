# `cpack` makes the .deb, and `cpack --config CPackSourceConfig.cmake` the source archives.
set(CPACK_PACKAGE_CONTACT "The fedtrial developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "paired-seed studies of federated learning on CPU clusters")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "An MPI-parallel benchmark suite whose results have the same bits on any\nnumber of ranks.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenblas0")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS dataset-fashion-mnist)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, gcc")

# An archive holds what Git tracks, since builds and runs may lie anywhere in a checkout.
set(CPACK_SOURCE_GENERATOR TGZ ZIP)
set(CPACK_SOURCE_PACKAGE_FILE_NAME fedtrial-${PROJECT_VERSION})
set(CPACK_SOURCE_INSTALLED_DIRECTORIES "")
set(CPACK_FEDTRIAL_SOURCE ${PROJECT_SOURCE_DIR})
set(CPACK_INSTALL_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/Archive.cmake)
include(CPack)
