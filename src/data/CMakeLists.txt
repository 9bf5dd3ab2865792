ft_library(data
  SOURCES by_label.c by_size.c cifar.c client_names.c dataset.c gaussian.c heterogeneity.c holdings.c idx.c
          linear.c matched.c natural.c new_clients.c partition.c reader.c source.c synthetic.c user_file.c
          user_groups.c user_rows.c user_tokens.c
  USES ft_comm ft_store ft_nn ZLIB::ZLIB)
