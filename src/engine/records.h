// What a stored run recorded of its rounds, finished or not.
#ifndef FT_ENGINE_RECORDS_H
#define FT_ENGINE_RECORDS_H

#include "engine/basis.h"
#include "engine/history.h"
#include "engine/provenance.h"
#include "engine/recipe.h"

typedef struct {
    ft_record *history;
    int64_t last; // recorded round
    ft_provenance provenance;
    ft_basis basis;
} ft_records;

// Up to the given round. Not collective.
ft_status ft_records_read(ft_arena *arena, const ft_parent *stored, ft_records *records,
                          ft_error *error);

#endif
