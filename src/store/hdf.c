#include "store/hdf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    char detail[200];
    int last_errno;   // as the failed call left it
    int system_error; // the errno that HDF5's account points to, or 0
} diagnosis;

bool ft_hdf_no_error(const ft_file *file) {
    return file->error.status == FT_OK;
}

static void describe_failure(ft_file *file, const char *problem) {
    if (file->subject)
        ft_error_set(&file->error, FT_FAILED, "", "%s: '%s' %s", file->path, file->subject,
                     problem);
    else
        ft_error_set(&file->error, FT_FAILED, "", "%s: %s", file->path, problem);
}

void ft_hdf_fail(ft_file *file, const char *problem) {
    if (!ft_hdf_no_error(file))
        return;
    describe_failure(file, problem);
    file->error.damaged = !file->draft;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *result) {
    static const char marker[] = "errno = ";
    diagnosis *found = result;
    if (depth > 0 || !entry->desc)
        return 0;
    snprintf(found->detail, sizeof found->detail, "%.*s", (int)strcspn(entry->desc, ":\n"),
             entry->desc);
    if (entry->maj_num == H5E_RESOURCE &&
        (entry->min_num == H5E_NOSPACE || entry->min_num == H5E_CANTALLOC))
        found->system_error = ENOMEM;
    // When lstat or realpath fails in opening a file, HDF5 does not quote the errno.
    if (entry->maj_num == H5E_FILE && entry->min_num == H5E_CANTGET)
        found->system_error = found->last_errno ? found->last_errno : EIO;
    for (const char *at = entry->desc; (at = strstr(at, marker)); at++)
        found->system_error = (int)strtol(at + strlen(marker), NULL, 10);
    return 0;
}

static void record_failure(ft_file *file, int cause) {
    diagnosis found = {.last_errno = cause};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &found);
    // After a failed open, newer releases look for connectors of their own, which overwrites errno.
    if (!file->draft && (file->id < 0 || found.system_error))
        cause = found.system_error;
    if (file->draft)
        ft_error_set(&file->error, FT_FAILED, "", "%s: cannot write: %s", file->path,
                     cause ? strerror(cause) : found.detail);
    else if (cause)
        describe_failure(file, ft_format(file->arena, "cannot be read: %s", strerror(cause)));
    else
        ft_hdf_fail(file, ft_format(file->arena, "is damaged%s (%s)",
                                    file->id < 0 ? ", or is not an HDF5 file" : "", found.detail));
}

bool ft_hdf_ok(ft_file *file, int64_t result) {
    if (result < 0 && ft_hdf_no_error(file))
        record_failure(file, errno);
    errno = 0; // so that what is found there next belongs to the call that failed
    return ft_hdf_no_error(file);
}

hid_t ft_hdf_hold(ft_file *file, hid_t id) {
    ft_hdf_ok(file, id);
    if (id >= 0)
        file->held[file->held_count++] = id;
    return id;
}

bool ft_hdf_begin(ft_file *file, const char *subject) {
    errno = 0;
    file->subject = subject;
    return ft_hdf_no_error(file);
}

bool ft_hdf_end(ft_file *file) {
    while (file->held_count > 0) {
        // Closing a dataset writes, and only H5Dclose gives up the handle when that fails.
        const hid_t id = file->held[--file->held_count];
        ft_hdf_ok(file, H5Iget_type(id) == H5I_DATASET ? H5Dclose(id) : H5Idec_ref(id));
    }
    file->subject = NULL;
    return ft_hdf_no_error(file);
}

hid_t ft_hdf_creation_list(ft_file *file, hid_t list_class) {
    const hid_t list = ft_hdf_hold(file, H5Pcreate(list_class));
    ft_hdf_ok(file, H5Pset_obj_track_times(list, false));
    return list;
}

hid_t ft_hdf_string_type(ft_file *file, size_t size) {
    const hid_t type = ft_hdf_hold(file, H5Tcopy(H5T_C_S1));
    ft_hdf_ok(file, H5Tset_size(type, size));
    ft_hdf_ok(file, H5Tset_strpad(type, H5T_STR_NULLPAD));
    ft_hdf_ok(file, H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
}

hid_t ft_hdf_number_type(ft_type type) {
    switch (type) {
    case FT_UINT8:
        return H5T_NATIVE_UINT8;
    case FT_INT32:
        return H5T_NATIVE_INT32;
    case FT_INT64:
        return H5T_NATIVE_INT64;
    case FT_FLOAT32:
        return H5T_NATIVE_FLOAT;
    case FT_FLOAT64:
        return H5T_NATIVE_DOUBLE;
    default:
        return -1;
    }
}

ft_hdf_rows ft_hdf_select(ft_file *file, hid_t dataset, int64_t first, int64_t count) {
    const hid_t stored = ft_hdf_hold(file, H5Dget_space(dataset));
    const hsize_t start[H5S_MAX_RANK] = {(hsize_t)first};
    hsize_t shape[H5S_MAX_RANK] = {0};
    const int dimensions = H5Sget_simple_extent_dims(stored, shape, NULL);
    shape[0] = (hsize_t)count;
    ft_hdf_ok(file, H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, shape, NULL));
    // With unlike shapes in memory and in the file, HDF5 would map one element at a time.
    return (ft_hdf_rows){ft_hdf_hold(file, H5Screate_simple(dimensions, shape, NULL)), stored};
}
