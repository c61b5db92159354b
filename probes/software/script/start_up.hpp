// What a shell's start-up file, with those that it sources, does in a batch shell.
#pragma once

#include "probes/software/script/setting.hpp"

namespace gpuready {

struct StartUp {
  bool sets_up_conda = false;
  // conda's hook does too, since by default it activates base.
  bool activates = false;
  // By a module, or by pyenv.
  bool may_choose_python = false;
  // The program behind conda, if it names one.
  std::string conda;
  std::map<std::string, ShellFunction> functions;
  // Those that it changes. A search path has only the entries that are known.
  std::map<std::string, ShellVariable> variables;
};

// Its modules are left out: the job inherits those from the shell that submits it.

StartUp read_start_up(Files& files, const Variables& variables, const std::string& path);

// As in: conda shell.bash hook
bool prints_conda_hook(const Strings& words);

// The conda that such a command, or one that sources conda.sh, names by its path. Empty if there is none.
std::string conda_named_by(const Strings& words);

}  // namespace gpuready
