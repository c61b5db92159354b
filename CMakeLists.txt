cmake_minimum_required(VERSION 3.25)
project(gpuready VERSION 0.1.0 LANGUAGES CXX)

option(GPUREADY_WERROR "Treat compiler warnings as errors" OFF)
option(GPUREADY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPUREADY_FUZZ "Build the fuzz targets for libFuzzer; it needs clang" OFF)
option(BUILD_TESTING "Build the tests, if Catch2 is found" ON)
option(GPUREADY_PRECOMPILE "Precompile the standard headers, which shortens the build; clang-tidy cannot read them" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# dlopen searches the binary's own RPATH first, and gpuready must find the libraries that the user's programs would.
set(CMAKE_SKIP_RPATH ON)
# A thin archive names its objects and does not copy them, which under the sanitizers takes hundreds of MB.
set(CMAKE_CXX_ARCHIVE_CREATE "<CMAKE_AR> qcT <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_APPEND "<CMAKE_AR> qT <TARGET> <OBJECTS>")

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
find_path(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # With optimisation, GCC raises these inside libstdc++ for correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overread -Wno-stringop-overflow)
endif()
if(GPUREADY_WERROR)
  add_compile_options(-Werror)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)

include(cmake/embed.cmake)
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     data/*.toml docs/codes/*.md kernels/*/* src/render/*.html probes/*/*.py templates/*.sh)
embed_files("${PROJECT_BINARY_DIR}/embedded.cpp" ${embedded})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp probes/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/cli/|/built_in/")
add_library(gpuready_core STATIC ${sources} "${PROJECT_BINARY_DIR}/embedded.cpp")
target_include_directories(gpuready_core PUBLIC src .)
target_include_directories(gpuready_core SYSTEM PUBLIC "${TOML_INCLUDE_DIR}")
target_link_libraries(gpuready_core PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json ZLIB::ZLIB "${ZSTD_LIBRARY}"
                                           Threads::Threads ${CMAKE_DL_LIBS})
if(GPUREADY_SANITIZE)
  # UBSan's checks of every pointer would triple the binary's size. The fuzz build has them.
  target_compile_options(gpuready_core PUBLIC -fsanitize=address,undefined -fno-sanitize=null,alignment,vptr,pointer-overflow
                                              -fno-sanitize-recover=all -O0 -g1)
  target_link_options(gpuready_core PUBLIC -fsanitize=address,undefined -static-libasan -static-libubsan)
endif()
if(GPUREADY_FUZZ)
  target_compile_options(gpuready_core PUBLIC -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -O1 -g1)
  target_link_options(gpuready_core PUBLIC -fsanitize=fuzzer,address,undefined)
endif()
# A module's older libstdc++ must not stop gpuready, and a driver must not bind to gpuready's copy.
target_link_options(gpuready_core PUBLIC -static-libstdc++ -static-libgcc -Wl,--gc-sections)

# built_in_matmul(UNIT [COMPILER OPTION...]): the binary chooses among these as it runs.
function(built_in_matmul unit)
  add_library(matmul_${unit} OBJECT probes/host/built_in/multiply.cpp)
  target_include_directories(matmul_${unit} PRIVATE .)
  target_include_directories(matmul_${unit} SYSTEM PRIVATE "${EIGEN_INCLUDE_DIR}")
  target_compile_definitions(matmul_${unit} PRIVATE UNIT=multiply_${unit} Eigen=Eigen_${unit} EIGEN_MPL2_ONLY EIGEN_NO_DEBUG)
  target_compile_options(matmul_${unit} PRIVATE -O2 -Wno-uninitialized ${ARGN})
  target_sources(gpuready_core PRIVATE $<TARGET_OBJECTS:matmul_${unit}>)
endfunction()
built_in_matmul(baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  built_in_matmul(avx2 -mavx2 -mfma)
  built_in_matmul(avx512 -mavx512f -mavx512dq -mfma)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(gpuready ${cli_sources})
target_compile_definitions(gpuready PRIVATE GPUREADY_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpuready PRIVATE gpuready_core CLI11::CLI11)
if(NOT GPUREADY_SANITIZE)
  target_link_options(gpuready PRIVATE -Wl,--exclude-libs,ALL)
endif()
if(GPUREADY_PRECOMPILE)
  foreach(target gpuready_core gpuready)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <expected> <functional> <map> <memory> <mutex> <ranges> <set>
                                                src/base/text.hpp)
  endforeach()
endif()

install(TARGETS gpuready DESTINATION bin)
install(FILES packaging/gpuready.1 DESTINATION share/man/man1)
install(FILES packaging/gpuready.bash DESTINATION share/bash-completion/completions RENAME gpuready)
install(FILES packaging/_gpuready DESTINATION share/zsh/site-functions)
install(FILES packaging/modulefile DESTINATION share/modulefiles/gpuready RENAME ${PROJECT_VERSION})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/gpuready)
install(DIRECTORY data docs examples templates DESTINATION share/doc/gpuready USE_SOURCE_PERMISSIONS)

# gpuready opens the system's hwloc, or else this one. It is not linked, since the binary works without it.
find_library(HWLOC_LIBRARY libhwloc.so.15)
if(HWLOC_LIBRARY)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  file(CREATE_LINK "${HWLOC_LIBRARY}" "${PROJECT_BINARY_DIR}/lib/libhwloc.so.15" SYMBOLIC)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
