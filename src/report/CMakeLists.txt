ft_library(report
  SOURCES absent.c analysis.c cautions.c collect.c compose.c document.c manifest.c new_clients.c print_csv.c
          print_latex.c print_markdown.c print_text.c report.c results.c row.c setting_tables.c
          verdict.c
  USES ft_engine ft_stats ft_store)
