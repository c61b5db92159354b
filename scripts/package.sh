# shellcheck shell=bash disable=SC2154  # ./dev and install.sh set the variables that these use.
# Makes dist/gpuready-VERSION-linux-MACHINE.tar.gz, which runs on glibc 2.28 from wherever it is unpacked.

sources=$deps/sources

# The upstream tarballs, by way of Debian's signed archive. Ready-made builds need a newer glibc, or more libraries.
need_sources() {
  [[ -e $sources/.done ]] && return 0
  local mirror name options=(-qq -o "Dir::State=$sources/apt" -o "Dir::State::status=$sources/apt/status" -o "Dir::Cache=$sources/apt"
    -o "Dir::Etc::sourcelist=$sources/apt/sources.list" -o Dir::Etc::sourceparts=- -o APT::Sandbox::User=root)
  mkdir -p "$sources"/apt/{lists,archives}/partial
  touch "$sources/apt/status"
  # shellcheck disable=SC2016  # apt's own placeholder
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >"$sources/apt/sources.list"
  apt-get "${options[@]}" update
  (cd "$sources" && apt-get "${options[@]}" source --download-only hwloc libzstd zlib)
  for name in hwloc libzstd zlib; do
    mkdir -p "$sources/$name"
    tar -xf "$sources/$name"_*.orig.tar.*[z2] -C "$sources/$name" --strip-components=1
  done
  touch "$sources/.done"
}

# build_libraries TOOLS FOLDER, where TOOLS is what the compiler's name starts with.
build_libraries() (
  [[ -e $2/lib/libhwloc.so.15 ]] && return 0
  mkdir -p "$2"/{hwloc,zlib,zstd,lib}
  cd "$2/zstd" && "$1-gcc" -O2 -fPIC -DZSTD_DISABLE_ASM -c "$sources"/libzstd/lib/{common,decompress}/*.c && "$1-ar" rc ../lib/libzstd.a ./*.o
  cd "$2/zlib" && "$1-gcc" -O2 -fPIC -std=c11 -w -c "$sources"/zlib/{adler32,crc32,inffast,inflate,inftrees,uncompr,zutil}.c && "$1-ar" rc ../lib/libz.a ./*.o
  cd "$2/hwloc" && "$sources/hwloc/configure" -q --host="$(basename "$1")" CC="$1-gcc" AR="$1-ar" CFLAGS="-O2 -s" \
    --disable-{cairo,libxml2,libudev,pci,opencl,cuda,nvml,rsmi,levelzero,gl,readme} >/dev/null
  make -s -j"$(nproc)" -C hwloc libhwloc.la >/dev/null
  cp -L hwloc/.libs/libhwloc.so.15 ../lib
)

add_licences() {
  local name record
  mkdir -p "$1"
  cp "$sources/hwloc/COPYING" "$1/hwloc.txt"
  cp "$sources/libzstd/LICENSE" "$1/zstd.txt"
  sed -n '/Copyright notice/,$p' "$sources/zlib/README" >"$1/zlib.txt"
  for name in cli11 fmt nlohmann_json tomlplusplus eigen libstdcxx; do
    record=$(basename "$deps"/toolchain/conda-meta/"$name"-[0-9]*.json .json)
    find "$deps/conda/pkgs" -path "*/$record/*licenses/*" -type f -exec cat {} + >"$1/$name.txt"
    [[ -s $1/$name.txt ]]
  done
  cp /usr/share/common-licenses/GPL-3 "$1/libstdcxx-GPL-3.txt"
}

make_package() {
  local machine=$1 prefix=$deps/toolchain folder=$PWD/build-package/$1 tools name
  if [[ $machine != "$(uname -m)" ]]; then
    prefix=$deps/toolchain-$machine
    install_compiler "toolchain-$machine" "$machine"
  fi
  tools=$prefix/bin/$machine-conda-linux-gnu
  build_libraries "$tools" "$folder/libraries"
  configure "$folder/build" -DBUILD_TESTING=OFF -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$machine" \
    -DCMAKE_CXX_COMPILER="$tools-g++" -DZLIB_LIBRARY="$folder/libraries/lib/libz.a" -DZSTD_LIBRARY="$folder/libraries/lib/libzstd.a"
  "$cmake" --build "$folder/build" >&2
  name=gpuready-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$folder/build/CMakeCache.txt")-linux-$machine
  rm -rf "${folder:?}/$name"
  "$cmake" --install "$folder/build" --strip --prefix "$folder/$name" >/dev/null
  install -D "$folder/libraries/lib/libhwloc.so.15" "$folder/$name/lib/gpuready/libhwloc.so.15"
  add_licences "$folder/$name/share/doc/gpuready/licences"
  mkdir -p dist
  tar -czf "dist/$name.tar.gz" -C "$folder" --owner=0 --group=0 --mode=a+rX --sort=name "$name"
  echo "dist/$name.tar.gz"
}
