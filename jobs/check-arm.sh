#!/usr/bin/env bash
# Checks on an x86 machine that Arm gives the same bits. It builds for aarch64 in build-arm/, then
# runs the tests of src/nn and the golden digests under qemu. It needs Debian, whose arm64 libraries
# it unpacks in that folder without installing them. Arguments go to CMake.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

folder=$root/build-arm
sysroot=$folder/sysroot
libraries=$sysroot/usr/lib/aarch64-linux-gnu

unpack_libraries() {
    local apt=$folder/apt package
    local options=(-oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDebug::NoLocking=1
        -oDir::State::Lists="$apt/lists" -oDir::State::status=/dev/null -oDir::Cache="$apt")
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$sysroot"
    apt-get "${options[@]}" update &&
        apt-get "${options[@]}" install --download-only --yes --no-install-recommends \
            libopenmpi-dev libhdf5-dev libgsl-dev libyaml-dev libxxhash-dev zlib1g-dev \
            libcmocka-dev libopenblas0-pthread || return
    for package in "$apt"/archives/{lib,zlib}*.deb; do
        dpkg-deb --extract "$package" "$sysroot" || return
    done
    rm -r "$apt"
    touch "$sysroot/complete"
}

need make make has make
need CMake cmake has cmake
need pkg-config pkg-config has pkg-config
need "GCC for aarch64" "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" has aarch64-linux-gnu-gcc
need qemu qemu-user has qemu-aarch64
need_test_tools
install_missing
[[ -n ${FEDTRIAL_PYTHON:-} ]] || install_python test
[[ -f $sysroot/complete ]] || quietly "Unpacking Debian's arm64 libraries" unpack_libraries

# The path takes the place of the links that installing the packages would have made.
path=$sysroot/lib/aarch64-linux-gnu:$libraries:$libraries/openblas-pthread
qemu=(qemu-aarch64 -L "$sysroot" -E "LD_LIBRARY_PATH=$path")
export PKG_CONFIG_LIBDIR=$libraries/pkgconfig PKG_CONFIG_SYSROOT_DIR=$sysroot
quietly "Configuring $folder" cmake -S "$root" -B "$folder" -DFEDTRIAL_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_FIND_ROOT_PATH="$sysroot" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
    -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${qemu[*]}")" \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$path" \
    -DMPI_C_HEADER_DIR="$libraries/openmpi/include" -DMPI_C_LIB_NAMES=mpi \
    -DMPI_mpi_LIBRARY="$libraries/openmpi/lib/libmpi.so" -DMPI_SKIP_COMPILER_WRAPPER=ON \
    -DHDF5_C_COMPILER_EXECUTABLE=OFF -DHDF5_C_INCLUDE_DIR="$sysroot/usr/include/hdf5/serial" \
    -DHDF5_hdf5_LIBRARY_RELEASE="$libraries/hdf5/serial/libhdf5.so" \
    -DZLIB_LIBRARY="$sysroot/lib/aarch64-linux-gnu/libz.so.1" "$@"
quietly "Building" cmake --build "$folder" --parallel "$(count_cores)" --target fedtrial nn_tests

run_tests "$folder" --tests-regex '^nn\.'

# The golden test starts one program, so a script stands for qemu and its arguments.
printf '#!/usr/bin/env bash\nexec %s "$@"\n' "${qemu[*]@Q} ${folder@Q}/fedtrial" >"$folder/on-qemu"
chmod +x "$folder/on-qemu"
FEDTRIAL_PROGRAM=$folder/on-qemu "${FEDTRIAL_PYTHON:-$venv/bin/python}" -m pytest -q -ra \
    -p no:cacheprovider "$root/tests/golden/test_digests.py"
