# shellcheck shell=bash
# The set-up that quickstart.sh, test.sh and .ci/run share. They source it, name what they need,
# and call install_missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
pytorch=$root/build/pytorch
missing=()  # in words
packages=() # the same, as Debian and Ubuntu name them

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# quietly TITLE COMMAND... prints the title, and the command's output only if it fails.
quietly() {
    local output
    echo "$1" >&2
    output=$("${@:2}" 2>&1 </dev/null) || fail "$output" "Failed: ${*:2}"
}

# The processors that this process may use. A container's quota can be far below those it sees.
count_cores() {
    local cores quota=max period=1 group=/sys/fs/cgroup
    cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
    if [[ -r $group/cpu.max ]]; then
        read -r quota period <$group/cpu.max
    elif [[ -r $group/cpu/cpu.cfs_quota_us ]]; then
        quota=$(<$group/cpu/cpu.cfs_quota_us) period=$(<$group/cpu/cpu.cfs_period_us)
    fi
    if [[ $quota == [1-9]* ]] && ((quota < cores * period)); then
        cores=$(((quota + period - 1) / period))
    fi
    echo "$cores"
}

# need WHAT "PACKAGE..." PROBE... notes WHAT as missing unless the probe succeeds.
need() {
    "${@:3}" &>/dev/null && return
    local names
    read -ra names <<<"$2"
    missing+=("$1")
    packages+=("${names[@]}")
}

compiles() {
    local compiler
    read -ra compiler <<<"${CC:-cc}"
    "${compiler[@]}" -E -include "$1" - </dev/null
}

has_hdf5() {
    has h5cc || has h5pcc || pkg-config --exists hdf5
}

cmake_finds_libraries() {
    local scratch status=0
    scratch=$(mktemp -d)
    cmake -S "$root" -B "$scratch" -DBUILD_TESTING=OFF &>/dev/null || status=$?
    rm -rf "$scratch"
    return $status
}

need_libraries() {
    need "a C compiler" "gcc libc6-dev" compiles stdio.h
    need make make has make
    need CMake cmake has cmake
    need pkg-config pkg-config has pkg-config
    need MPI libopenmpi-dev has mpicc
    need HDF5 libhdf5-dev has_hdf5
    need OpenBLAS libopenblas-dev pkg-config --exists openblas
    need GSL libgsl-dev pkg-config --exists gsl
    need libyaml libyaml-dev pkg-config --exists yaml-0.1
    need "xxHash 0.8" libxxhash-dev pkg-config --atleast-version=0.8 libxxhash
    need zlib zlib1g-dev compiles zlib.h
    # Modules and conda put libraries where these probes miss them and CMake does not.
    if ((${#missing[@]})) && cmake_finds_libraries; then
        missing=() packages=()
    fi
    need mpirun openmpi-bin has mpirun
}

need_python() {
    need "Python 3.10 or later, with venv" "python3 python3-venv ca-certificates" \
        python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))'
}

need_test_tools() {
    need cmocka libcmocka-dev pkg-config --exists cmocka
    need Git git has git
    need_python
    # Nobody's own machine should get Slurm's daemons unasked: there its tests are skipped.
    if [[ ${CI:-} == true ]]; then
        local PATH=$PATH:/usr/sbin
        need Fashion-MNIST dataset-fashion-mnist test -d /usr/share/datasets/fashion-mnist
        need ip iproute2 has ip
        need slurmctld slurmctld has slurmctld
        need slurmd slurmd has slurmd
        need sbatch slurm-client has sbatch
        need MUNGE munge has munged
        need PMIx libpmix-dev dpkg --status libpmix-dev
        need dpkg-shlibdeps dpkg-dev has dpkg-shlibdeps
        need file file has file
        need pdflatex "texlive-latex-base texlive-latex-recommended" kpsewhich booktabs.sty
        need Chromium "chromium fonts-dejavu-core" has chromium
    fi
}

# Runs as root. The policy file keeps the packages from starting their services.
apt_install() (
    policy=/usr/sbin/policy-rc.d
    if [[ ! -e $policy ]]; then
        trap 'rm -f $policy' EXIT
        printf '#!/bin/sh\nexit 101\n' >$policy
        chmod +x $policy
    fi
    # One broken source in the user's list fails the update, yet seldom the installation.
    apt-get update || true
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends --no-upgrade \
        -o DPkg::Lock::Timeout=300 "$@"
)

install_missing() {
    ((${#missing[@]})) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! has apt-get || ! "${as_root[@]}" true; then
        fail "Installing needs apt-get, and root or sudo. These were not found:" \
            "${missing[@]/#/  }" \
            "Load their modules, or on Debian or Ubuntu have root run:" \
            "  apt-get install ${packages[*]}"
    fi
    quietly "Installing ${packages[*]}" \
        "${as_root[@]}" bash -c "$(declare -f apt_install); apt_install \"\$@\"" - "${packages[@]}"
    missing=() packages=()
}

# install_python EXTRA puts the analysis package, with that extra, and the tests' needs in $venv.
# It needs the network only when their lists have changed.
install_python() {
    local stamp=$venv/installed-$1 requirements=$root/tests/requirements.txt wanted
    wanted=$(cksum "$root/analysis/pyproject.toml" "$requirements")
    "$venv/bin/python" -m pip --version &>/dev/null ||
        quietly "Making $venv" python3 -m venv --clear "$venv"
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
    quietly "Installing Python packages ($1)" "$venv/bin/python" -m pip install \
        --requirement "$requirements" --editable "$root/analysis[$1]"
    echo "$wanted" >"$stamp"
}

# Makes $pytorch a second Python, with PyTorch besides the tests' needs. conda-forge's build is far
# smaller than PyPI's, which brings CUDA.
install_pytorch() {
    local venv=$pytorch
    if ! "$venv/bin/python" -c 'import torch' &>/dev/null; then
        rm -rf "$venv"
        if has micromamba; then
            quietly "Installing PyTorch" micromamba create --yes --prefix "$venv" \
                --channel conda-forge pytorch-cpu nomkl pip
        else
            quietly "Making $venv" python3 -m venv "$venv"
            quietly "Installing PyTorch" "$venv/bin/python" -m pip install torch
        fi
    fi
    install_python test
}

# build FOLDER [CMAKE OPTION]...
build() {
    quietly "Configuring $1" cmake -S "$root" -B "$@"
    quietly "Building" cmake --build "$1" --parallel "$(count_cores)"
}

# CTest says "Passed" of a file that skipped only some of its tests. Its log has pytest's and
# cmocka's own words.
list_skipped() {
    awk '/^[0-9]+\/[0-9]+ Test: / { name = $3 }
         /^SKIPPED |^\[  SKIPPED \] [^ ]+$/ && !seen[name, $0]++ {
             if (!count++) print "\nSkipped, in whole or in part:"
             print "  " name ": " $0
         }' "$1"
}

# mpirun listens on every interface whatever it is told, so where this user may, the command gets a
# network that has only loopback.
on_loopback() {
    local alone=(unshare --net sh -c 'ip link set lo up && exec "$@"' -)
    "${alone[@]}" true &>/dev/null || alone=()
    "${alone[@]}" "$@"
}

# run_tests FOLDER [CTEST OPTION]... runs one test more than there are cores, as many wait on MPI.
run_tests() (
    cd "$1" || exit
    local status=0
    on_loopback ctest --output-on-failure --no-tests=error --parallel $(($(count_cores) + 1)) \
        "${@:2}" || status=$?
    list_skipped Testing/Temporary/LastTest.log
    return $status
)
