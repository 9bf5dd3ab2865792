// Scoring the clients that took no part in training, apart from those that did.
#ifndef FT_ENGINE_NEW_CLIENTS_H
#define FT_ENGINE_NEW_CLIENTS_H

#include "engine/run.h"

// Collective, after the last round. Adds the new_ columns to the summary, and returns a row for
// each new client. Without new clients it adds nothing, and the table has no columns.
ft_table ft_score_new_clients(ft_run *run, ft_table *summary);

#endif
