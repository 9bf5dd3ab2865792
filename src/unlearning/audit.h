// Compares an unlearned model with the original and the retrained ones, and adds the columns.
#ifndef FT_UNLEARNING_AUDIT_H
#define FT_UNLEARNING_AUDIT_H

#include "unlearning/departure.h"

// Collective.
ft_status ft_audit(const ft_unlearner *self, const ft_results *results, ft_error *error);

#endif
