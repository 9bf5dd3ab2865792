// Clients that stamp a trigger on some of their images, and relabel them.
#ifndef FT_ROBUSTNESS_BACKDOOR_H
#define FT_ROBUSTNESS_BACKDOOR_H

#include "engine/predictions.h"

#define FT_BACKDOOR_SUCCESS "backdoor_success"

// The context of the suite "backdoor".
typedef struct ft_backdoor ft_backdoor;

const bool *ft_backdoor_stamps(const ft_backdoor *backdoor); // a flag for each row of the data

// Collective. Stamps the trigger on the test images of all other classes, and returns the share
// that are then classified as the target. A method without a global model uses personal ones.
double ft_backdoor_success(ft_backdoor *backdoor, ft_models models);

#endif
