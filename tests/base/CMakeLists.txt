foreach(name choice elementary random yaml)
  ft_test(base ${name})
endforeach()
