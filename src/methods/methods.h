// The training methods. Adding one takes a file, and its name here and in study/catalogue.c.
#ifndef FT_METHODS_METHODS_H
#define FT_METHODS_METHODS_H

#include "fedtrial/method.h"

extern const ft_method ft_fedavg, ft_fedprox, ft_scaffold, ft_fedsam, ft_fednova, ft_fedadam,
    ft_qffl, ft_local, ft_central, ft_fedavg_ft, ft_ditto, ft_per_fedavg, ft_pfedme, ft_apfl,
    ft_fedper, ft_fedrep, ft_fedbabu, ft_dp_sgd, ft_mapg_dp, ft_mfep, ft_mfpg;

// Hooks that several methods share.
const float *ft_deploy_kept(ft_client *client); // the first kept vector, or w if never drawn
const float *ft_fine_tune(ft_client *client, int64_t epochs);

// For methods that share the body and keep the head: copy the kept head into y, and back.
const float *ft_load_head(ft_client *client);
void ft_store_head(ft_client *client);

#endif
