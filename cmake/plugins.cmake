# Writes OUTPUT, a C++ file that defines listed_plugins(). The folder of each NAME defines add_NAME(Plugins&).
function(list_plugins output)
  set(declarations "")
  set(calls "")
  foreach(name IN LISTS ARGN)
    string(APPEND declarations "void add_${name}(Plugins& plugins);\n")
    string(APPEND calls "  add_${name}(plugins);\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "model/plugins.hpp"
namespace gpuready {
@declarations@
Plugins listed_plugins() {
  Plugins plugins;
@calls@  return plugins;
}
}
]])
endfunction()
