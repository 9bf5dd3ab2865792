// Reading a whole file for the sake of its checksums.
#include "store/file.h"
#include "store/hdf.h"

// HDF5 verifies an attribute as it loads it, which listing does.
static herr_t pass_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data) {
    (void)object, (void)name, (void)info, (void)data;
    return 0;
}

static void check_attributes(ft_file *file, hid_t object) {
    ft_hdf_ok(file, H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, pass_attribute, NULL));
}

// Reading one item of a chunk verifies all of it. False after the last chunk.
static bool next_chunk(int dimensions, const hsize_t *shape, const hsize_t *chunk, hsize_t *at) {
    for (int d = dimensions - 1; d >= 0; d--) {
        at[d] += chunk[d];
        if (at[d] < shape[d])
            return true;
        at[d] = 0;
    }
    return false;
}

static void check_chunks(ft_file *file, hid_t dataset) {
    const hid_t creation = ft_hdf_hold(file, H5Dget_create_plist(dataset));
    const hid_t type = ft_hdf_hold(file, H5Dget_type(dataset));
    const hid_t stored = ft_hdf_hold(file, H5Dget_space(dataset));
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Sget_simple_extent_npoints(stored) <= 0 ||
        H5Tis_variable_str(type) > 0)
        return; // nothing here has a checksum
    ft_hdf_require_filters(file, dataset);
    hsize_t shape[H5S_MAX_RANK], chunk[H5S_MAX_RANK], one[H5S_MAX_RANK], at[H5S_MAX_RANK] = {0};
    const int dimensions = H5Sget_simple_extent_dims(stored, shape, NULL);
    if (!ft_hdf_ok(file, H5Pget_chunk(creation, H5S_MAX_RANK, chunk)))
        return;
    for (int d = 0; d < dimensions; d++)
        one[d] = 1;
    const hid_t memory = ft_hdf_hold(file, H5Screate_simple(dimensions, one, NULL));
    void *item = ft_alloc(file->arena, 1, H5Tget_size(type));
    do {
        ft_hdf_ok(file, H5Sselect_hyperslab(stored, H5S_SELECT_SET, at, NULL, one, NULL));
    } while (ft_hdf_ok(file, H5Dread(dataset, type, memory, stored, H5P_DEFAULT, item)) &&
             next_chunk(dimensions, shape, chunk, at));
}

static herr_t check_object(hid_t root, const char *name, const H5L_info_t *link, void *data) {
    ft_file *file = data;
    if (link->type != H5L_TYPE_HARD || !ft_hdf_begin(file, name))
        return 0;
    const hid_t object = ft_hdf_hold(file, H5Oopen(root, name, H5P_DEFAULT));
    check_attributes(file, object);
    if (H5Iget_type(object) == H5I_DATASET)
        check_chunks(file, object);
    return ft_hdf_end(file) ? 0 : 1; // 1 stops the visit
}

void ft_file_check(ft_file *file) {
    if (!ft_hdf_begin(file, NULL))
        return;
    check_attributes(file, file->id);
    ft_hdf_ok(file, H5Lvisit(file->id, H5_INDEX_NAME, H5_ITER_INC, check_object, file));
}
