#!/usr/bin/env bash
# Installs fedtrial into fresh environments outside the checkout, and runs a study in each.
# Usage: jobs/check-installs.sh [wheel] [source] [git] [analysis]
# `git` installs the last commit, and `analysis` needs the program in FEDTRIAL_PROGRAM or on PATH.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Neither the program nor its library may load one of these from the system.
check_wheel_stands_alone() {
    local loaded
    loaded=$(ldd "$1"/lib/python*/site-packages/fedtrial/bin/* | grep -E 'mpi|hdf5|gsl|blas')
    echo "$loaded"
    ! grep -v 'site-packages/.*fedtrial\.libs/' <<<"$loaded" || fail "The wheel needs the system's."
}

check_install() (
    local target=$root environment=$scratch/$1
    case $1 in
    wheel) target=$("$root/jobs/build-wheel.sh" | tail -1) ;;
    git) target=git+file://$root ;;
    analysis) target=$root/analysis ;;
    source) ;;
    *) fail "There is no installation called '$1'." ;;
    esac
    python3 -m venv "$environment"
    quietly "Installing $target" "$environment/bin/pip" install "$target"
    cd "$environment"
    unset PYTHONPATH
    [[ $1 == analysis ]] || unset FEDTRIAL_PROGRAM
    PATH=$environment/bin:$PATH
    cp "$root/examples/methods.py" .
    echo '{seeds: 4, data: synthetic, compare: {method: [fedavg, momentum]}}' >study.yaml
    python -c 'import fedtrial; print(fedtrial.run("study.yaml", plugins=["methods.py"]))'
    python -m fedtrial report results/study
    [[ $1 == analysis ]] || fedtrial run study.yaml --plugin methods.py --out alone
    [[ $1 != wheel ]] || check_wheel_stands_alone "$environment"
    if [[ $1 == source || $1 == git ]]; then
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 on_loopback \
            mpirun --oversubscribe -n 2 fedtrial run study.yaml --plugin methods.py --out ranks
    fi
)

(($#)) || set -- wheel source git
for install; do
    check_install "$install"
done
