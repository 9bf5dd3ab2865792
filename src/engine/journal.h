// Writing checkpoints. Records stream into an open segment, so memory does not grow with it. A
// snapshot is a round whose state is whole: its model, the server's state, and the state of each
// client that changed since the snapshot before. Every function is collective.
#ifndef FT_ENGINE_JOURNAL_H
#define FT_ENGINE_JOURNAL_H

#include "engine/run.h"

typedef struct ft_journal ft_journal;

// A replay of its parent's rounds starts from a state in another folder, so it keeps one segment
// that stands alone.
ft_journal *ft_journal_create(ft_run *run, bool replays_parent);

// A client's update in the round being played. `model` is read on the member's rank.
void ft_journal_update(ft_journal *journal, const ft_member *member, const float *model);

// Whether this rank's clock says that it is time to commit. Not collective.
bool ft_journal_is_due(const ft_journal *journal);

// Records the round just played, and with `commit` publishes the segment. After a round that
// diverged it publishes the rounds before.
ft_status ft_journal_round(ft_journal *journal, bool commit, ft_error *error);

#endif
