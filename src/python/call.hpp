// A command line of Python's, taken apart as the interpreter does it.
#pragma once

#include "base/text.hpp"

namespace gpuready {

enum class PythonSource : std::uint8_t { none, file, code, module };

struct PythonCall {
  // Those that bear on imports, each as a word of its own.
  Strings options;
  PythonSource kind = PythonSource::none;
  // The file, the code or the module's name.
  std::string source;
  Strings arguments;

  [[nodiscard]] bool has_option(std::string_view letters) const;
};

// `words` are those after the interpreter's name.
PythonCall read_python_call(const Strings& words);

}  // namespace gpuready
