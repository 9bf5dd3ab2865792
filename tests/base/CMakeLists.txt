foreach(name choice elementary memory random yaml)
  ft_test(base ${name})
endforeach()
