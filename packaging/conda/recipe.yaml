# Build with: rattler-build build -c conda-forge --recipe packaging/conda
package:
  name: gpuready
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - cmake -S . -B conda-build -G Ninja ${CMAKE_ARGS} -DBUILD_TESTING=OFF -DGPUREADY_PRECOMPILE=ON -DCMAKE_INSTALL_PREFIX=$PREFIX
    - cmake --build conda-build
    - cmake --install conda-build
    # dlopen would search a run path first, and gpuready must find the libraries that the user's programs would.
    - patchelf --remove-rpath $PREFIX/bin/gpuready
    - mkdir -p $PREFIX/lib/gpuready && ln -s ../libhwloc.so.15 $PREFIX/lib/gpuready/
  dynamic_linking:
    binary_relocation: false

requirements:
  build:
    - gxx_${{ target_platform }} 15.*
    - sysroot_${{ target_platform }} 2.28.*
    - cmake
    - ninja
    - patchelf
  host: [cli11, eigen 3.4.*, fmt, nlohmann_json, tomlplusplus, zlib, zstd-static]
  run: [libhwloc 2.*]
  # All of these are linked in.
  ignore_run_exports:
    by_name: [libgcc, libstdcxx, fmt, libzlib, zstd, tomlplusplus]

tests:
  - script:
      - SLURM_CONF=/dev/null gpuready check --gpu none

about:
  summary: Tells whether GPU software will run on a cluster's nodes, and if not, what to type
  license: MIT
  license_file: LICENSE
