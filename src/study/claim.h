// Keeping two jobs from computing one run at once.
#ifndef FT_STUDY_CLAIM_H
#define FT_STUDY_CLAIM_H

#include "base/arena.h"
#include "base/error.h"

typedef enum { FT_CLAIMED, FT_BUSY, FT_FINISHED } ft_claim;

// Makes the run's folder and locks it until the arena is destroyed or the process dies. On a file
// system without locks every claim succeeds: work may then be done twice, but files stay whole.
// The lock is the process's, so it keeps out other processes only.
ft_status ft_claim_run(ft_arena *arena, const char *folder, ft_claim *claim, ft_error *error);

#endif
