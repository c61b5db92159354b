# Writes OUTPUT, a C++ file that defines embedded_files() for the given paths under the source tree.
# The assembler reads the files, which is far quicker than compiling them as arrays.
function(embed_files output)
  set(assembly "")
  set(symbols "")
  set(rows "")
  set(inputs "")
  foreach(path IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER "embedded_${path}" name)
    set(input "${PROJECT_SOURCE_DIR}/${path}")
    list(APPEND inputs "${input}")
    string(APPEND assembly ".balign 16\n${name}: .incbin \"${input}\"\n${name}_end: .byte 0\n")
    string(APPEND symbols "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${name}[], ${name}_end[];\n")
    string(APPEND rows "    {\"${path}\", {${name}, ${name}_end}},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "base/embedded.hpp"
asm(R"(.pushsection .rodata
@assembly@.popsection)");
@symbols@
std::span<const gpuready::EmbeddedFile> gpuready::embedded_files() {
  static const EmbeddedFile files[] = {
@rows@  };
  return files;
}
]])
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${inputs}")
endfunction()
