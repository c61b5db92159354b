// A script's `module` commands, put to the real Lmod or Environment Modules.
#pragma once

#include "facts/host.hpp"

namespace gpuready {

// Every variable of this process.
Variables all_variables();

struct ModuleOutcome {
  bool succeeded = false;
  std::string message;
};

// The module system sees only the user's own variables and what modulefiles have made of them. What a script exports
// could otherwise choose the code that runs.
class ModuleSystem {
 public:
  [[nodiscard]] bool exists() const;
  // A modulefile, or the user's shell, has defined the function `conda`.
  [[nodiscard]] bool has_conda() const { return has_conda_; }
  [[nodiscard]] std::string_view path() const { return variables_["PATH"]; }
  // Makes the same changes to the script's variables. Nothing if the command could not be started.
  std::optional<ModuleOutcome> run(const Strings& arguments, Variables& script);

 private:
  Variables variables_ = all_variables();
  bool has_conda_ = variables_.has("BASH_FUNC_conda%%");
};

}  // namespace gpuready
