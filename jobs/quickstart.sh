#!/usr/bin/env bash
# Installs what is missing, builds build/fedtrial, and runs a study on this machine's cores.
# Usage: jobs/quickstart.sh [FLAGS OF fedtrial run]
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

has_data() {
    [[ $(find -L ${FEDTRIAL_DATA:+"$FEDTRIAL_DATA/fashion-mnist"} /usr/share/datasets/fashion-mnist \
        -name 'train-images*') ]]
}

need_libraries
need "Fashion-MNIST (its four files may also lie in \$FEDTRIAL_DATA/fashion-mnist)" \
    dataset-fashion-mnist has_data
install_missing
build "$root/build" -DBUILD_TESTING=OFF

# The study has 32 runs, and is too small to gain from more ranks than that.
ranks=$(count_cores)
((ranks <= 32)) || ranks=32

# Open MPI 4 and 5 refuse root, and count cores where nproc counts hardware threads.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
# Containers forbid one process to read another's memory.
export OMPI_MCA_btl_vader_single_copy_mechanism=none
# One machine needs no network. Inside a Slurm job the ranks may land on several.
if [[ -z ${SLURM_JOB_ID:-} ]]; then
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi,uct OMPI_MCA_oob_tcp_if_include=lo
fi
# Docker's /dev/shm has 64 MB, and Open MPI takes 4 for each rank.
shared_megabytes=$(df -Pm /dev/shm 2>/dev/null | awk 'NR == 2 { print $4 }') || true
if ((${shared_megabytes:-0} < 8 * ranks)); then
    export OMPI_MCA_btl_vader_backing_directory=${TMPDIR:-/tmp}
fi

exec mpirun -n "$ranks" --bind-to none "$root/build/fedtrial" run \
    "$root/benchmarks/studies/quickstart.yaml" --out "$root/results/quickstart" "$@" </dev/null
