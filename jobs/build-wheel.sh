#!/usr/bin/env bash
# Builds a wheel in dist/ that holds the program with its libraries, and needs no MPI.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

need_libraries
need_python
install_missing
tools=$root/build/wheel
rm -rf "$tools"
quietly "Making $tools" python3 -m venv "$tools"
quietly "Installing auditwheel" "$tools/bin/pip" install auditwheel patchelf
quietly "Building the wheel" "$tools/bin/pip" wheel "$root" --no-deps --wheel-dir "$tools" \
    --config-settings cmake.define.FEDTRIAL_MPI=OFF
PATH=$tools/bin:$PATH quietly "Copying its libraries into it" \
    auditwheel repair --wheel-dir "$root/dist" "$tools"/fedtrial-*.whl
ls "$root"/dist/*.whl
