# Writes OUTPUT, a header with the code of every page in docs/codes, so that a code without a page does not compile.
function(list_codes output)
  file(GLOB pages "${PROJECT_SOURCE_DIR}/docs/codes/*.md")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
  set(codes "")
  foreach(page IN LISTS pages)
    file(STRINGS "${page}" headings REGEX "^## ")
    list(APPEND codes ${headings})
  endforeach()
  list(SORT codes)
  list(TRANSFORM codes REPLACE "^## (.*)" "\"\\1\"")
  list(LENGTH codes count)
  list(JOIN codes ",\n" codes)
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#pragma once
#include <array>
#include <string_view>
namespace gpuready {
inline constexpr std::array<std::string_view, @count@> codes_with_pages{
@codes@};
}
]])
endfunction()
