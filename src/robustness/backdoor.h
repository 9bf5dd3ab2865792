// Clients that stamp a trigger on some of their images, and relabel them.
#ifndef FT_ROBUSTNESS_BACKDOOR_H
#define FT_ROBUSTNESS_BACKDOOR_H

#include "engine/predictions.h"

#define FT_BACKDOOR_SUCCESS "backdoor_success"

// The context of the suite "backdoor".
typedef struct ft_backdoor ft_backdoor;

const bool *ft_backdoor_stamps(const ft_backdoor *backdoor); // a flag for each row of the data

// Collective. The share of stamped test images of other classes that are given to the target: by
// the global model, or where a method has none, by those that the images' clients deploy.
double ft_backdoor_success(ft_backdoor *backdoor, ft_models models);

#endif
