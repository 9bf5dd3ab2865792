ft_test(store damage USES ft_store)
ft_test(store file USES ft_store)
ft_test(store foreign USES ft_store)
set_tests_properties(store.damage PROPERTIES ENVIRONMENT
  "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/hdf5.supp'")
