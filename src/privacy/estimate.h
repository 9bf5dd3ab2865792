// What privacy adds to a run's cost. With small models, most of it is the accounting.
#ifndef FT_PRIVACY_ESTIMATE_H
#define FT_PRIVACY_ESTIMATE_H

#include "privacy/terms.h"

void ft_estimate_privacy(const ft_terms *terms, int64_t canaries, ft_workload *work);

#endif
