// Bounds each record's norm, and adds input noise.
#ifndef FT_PRIVACY_RECORDS_H
#define FT_PRIVACY_RECORDS_H

#include "privacy/terms.h"

// Edits the run's samples. Held-out rows get the bound on their features, and nothing else.
void ft_clip_and_noise_records(ft_declaration *declaration, const ft_terms *terms);

#endif
