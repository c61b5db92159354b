find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  message(STATUS "Catch2 was not found, so the tests are not built")
  return()
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
# They take far longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE gpuready_core Catch2::Catch2)
add_test(NAME unit COMMAND unit_tests)

# fake_library(NAME SONAME SOURCE...) makes build/fakes/NAME/SONAME, which a test puts on LD_LIBRARY_PATH.
function(fake_library name soname)
  add_library(fake_${name} MODULE ${ARGN})
  set_target_properties(fake_${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname} CXX_VISIBILITY_PRESET hidden
                                                LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fakes/${name}")
  target_compile_definitions(fake_${name} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  target_link_options(fake_${name} PRIVATE -Wl,-soname,${soname} -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL)
  target_link_libraries(fake_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
fake_library(cuda libcuda.so.1 fakes/libcuda.cpp fakes/ptx_machine.cpp fakes/script.cpp)
fake_library(hip libamdhip64.so.6 fakes/libamdhip.cpp fakes/script.cpp)
fake_library(xe xe_kernel.so fakes/xe_kernel.cpp)
# These are Debian's, which conda's compiler does not look at by itself.
find_library(OPENCL_LIBRARY libOpenCL.so.1 PATHS /usr/lib/x86_64-linux-gnu)
if(EXISTS /usr/include/level_zero/ze_ddi.h AND EXISTS /usr/include/CL/cl.h AND OPENCL_LIBRARY)
  fake_library(ze ze_driver.so fakes/ze_driver.cpp fakes/script.cpp)
  target_compile_options(fake_ze PRIVATE -idirafter /usr/include)
  target_link_libraries(fake_ze PRIVATE "${OPENCL_LIBRARY}")
endif()
fake_library(slow_files slow_files.so fakes/slow_files.cpp)

add_executable(bare_cuda hardware/bare_cuda.cpp)
target_link_libraries(bare_cuda PRIVATE ${CMAKE_DL_LIBS})

add_executable(vendor_lookup bench/vendor_lookup.cpp)
target_link_libraries(vendor_lookup PRIVATE gpuready_core)

find_program(GPUREADY_PYTHON python3)
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(path IN LISTS cli_tests)
  cmake_path(GET path STEM name)
  add_test(NAME ${name} COMMAND "${GPUREADY_PYTHON}" -B -m pytest "${path}" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "GPUREADY_BUILD=${PROJECT_BINARY_DIR};GPUREADY_CXX=${CMAKE_CXX_COMPILER}")
endforeach()
