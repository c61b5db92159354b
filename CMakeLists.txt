cmake_minimum_required(VERSION 3.25)
project(gpuready VERSION 0.1.0 LANGUAGES CXX)

option(GPUREADY_WERROR "Treat compiler warnings as errors" OFF)
option(GPUREADY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BUILD_TESTING "Build the tests, if Catch2 is found" ON)
option(GPUREADY_PRECOMPILE "Precompile the standard headers, which halves the build; clang-tidy cannot read them" OFF)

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

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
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
     data/*.toml docs/codes/*.md kernels/*/* probes/*/*.py templates/*.sh)
embed_files("${PROJECT_BINARY_DIR}/embedded.cpp" ${embedded})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp probes/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/cli/")
add_library(gpuready_core STATIC ${sources} "${PROJECT_BINARY_DIR}/embedded.cpp")
target_include_directories(gpuready_core PUBLIC src .)
target_include_directories(gpuready_core SYSTEM PUBLIC "${TOML_INCLUDE_DIR}")
target_link_libraries(gpuready_core PUBLIC fmt::fmt-header-only nlohmann_json::nlohmann_json ZLIB::ZLIB "${ZSTD_LIBRARY}"
                                           Threads::Threads ${CMAKE_DL_LIBS})
if(GPUREADY_SANITIZE)
  target_compile_options(gpuready_core PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all -O0 -g1)
  target_link_options(gpuready_core PUBLIC -fsanitize=address,undefined -static-libasan -static-libubsan)
endif()
# A module's older libstdc++ must not stop gpuready, and a driver must not bind to gpuready's copy.
target_link_options(gpuready_core PUBLIC -static-libstdc++ -static-libgcc -Wl,--gc-sections)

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
install(TARGETS gpuready)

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
