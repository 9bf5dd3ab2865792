// Paths, folders and atomic files.
#ifndef FT_BASE_PATH_H
#define FT_BASE_PATH_H

#include "base/arena.h"
#include "base/error.h"

// An absolute path. A relative one starts at `folder`, and "~/" at the user's home.
const char *ft_path_from(ft_arena *arena, const char *folder, const char *path);
const char *ft_path_folder(ft_arena *arena, const char *path);
const char *ft_path_name(ft_arena *arena, const char *path);

// Finds what is at a path. When the system cannot tell, as after EIO or EACCES, this fails: only
// a file that is known to be absent may be computed again.
typedef enum { FT_PATH_ABSENT, FT_PATH_FILE, FT_PATH_FOLDER } ft_path_kind;
ft_status ft_path_find(const char *path, ft_path_kind *kind, ft_error *error);

// False also when the system cannot tell, so nothing that is stored may depend on the answer.
bool ft_path_exists(const char *path);

// Whether both lead to one file, by whatever links or spellings.
bool ft_same_file(const char *first, const char *second);

// Why a file that the user named could not be read. A wrong name is bad input, blamed on `option`
// unless that is empty; any other cause is the system's failure.
ft_status ft_cannot_read(const char *path, int cause, const char *option, ft_error *error);

// Makes the folder and those above it.
ft_status ft_make_folder(const char *path, ft_error *error);

typedef struct {
    int count;
    const char **names;
} ft_listing;

// The names in a folder that match a shell pattern, sorted; none when there is no such folder.
ft_status ft_list_folder(ft_arena *arena, const char *folder, const char *pattern,
                         ft_listing *found, ft_error *error);

// Renames a file to PATH.SUFFIX, if it is still there.
ft_status ft_set_aside(const char *path, const char *suffix, ft_error *error);

// For an atomic write, a file is written under a temporary name (a draft) beside its final path,
// and then renamed by ft_publish. No two processes get the same draft name.
#define FT_DRAFT_PATTERN "*.draft"
const char *ft_draft_path(ft_arena *arena, const char *path);

// Syncs the closed draft, renames it and syncs the folder. On failure the draft is removed.
ft_status ft_publish(const char *draft, const char *path, ft_error *error);

ft_status ft_write_text(const char *path, const char *text, ft_error *error);

#endif
