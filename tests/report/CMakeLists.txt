foreach(name formats results wording)
  ft_test(report ${name} SOURCES fixture.c USES ft_report)
endforeach()
