#include "probes/software/script/start_up.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "shell/evaluator.hpp"

namespace gpuready {
namespace {

class StartUpHost : public ShellHost {
 public:
  using ShellHost::ShellHost;

  CommandOutcome run(Evaluator& shell, const Strings& words) override {
    const auto line = lower(join(words, " "));
    const auto has_any = [&](std::string_view signs) {
      return std::ranges::any_of(split(signs, ','), [&](auto sign) { return line.contains(sign); });
    };
    if (words[0] == "alias") return {};
    const bool is_hook = prints_conda_hook(words);
    const bool activates = has_any("conda activate,mamba activate,bin/activate");
    const bool defines_conda = is_hook || has_any("conda.sh,mamba.sh");
    found.activates = found.activates || is_hook || activates;
    found.sets_up_conda = found.sets_up_conda || defines_conda ||
                          ((activates || is_among(words[0], "module ml")) && has_any("conda,mamba,forge"));
    found.may_choose_python = found.may_choose_python || has_any("module load,module add,pyenv init") ||
                              (words[0] == "ml" && words.size() > 1);
    if (auto conda = defines_conda ? conda_named_by(words) : ""; !conda.empty()) found.conda = std::move(conda);
    if (defines_conda || activates) return {};
    const auto outcome = ShellHost::run(shell, words);
    // These are played, so that a call shows what it asks for.
    for (const auto* name : {"module", "ml"}) shell.state().functions.erase(name);
    return outcome;
  }

  StartUp found;
};

}  // namespace

bool prints_conda_hook(const Strings& words) {
  const auto line = join(words, " ");
  return line.contains(" hook") && line.contains(" shell") && !is_among(words[0], "echo printf alias");
}

std::string conda_named_by(const Strings& words) {
  const bool is_sourced = words.size() > 1 && words[1].ends_with("/etc/profile.d/conda.sh");
  auto program = is_sourced ? tidy_path(words[1] + "/../../../bin/conda") : words[0];
  return program.starts_with('/') && is_known(program) && name_of(program) == "conda" ? program : "";
}

StartUp read_start_up(Files& files, const Variables& variables, const std::string& path) {
  StartUpHost host(files);
  const auto earlier = state_with(variables.values);
  Evaluator shell(host, earlier);
  shell.run_script("source " + script_word(path));
  auto found = std::move(host.found);
  found.functions = std::move(shell.state().functions);
  for (const auto* name : {"conda", "mamba", "micromamba"})
    found.sets_up_conda = found.functions.erase(name) > 0 || found.sets_up_conda;
  for (auto& [name, variable] : shell.state().variables) {
    if (is_search_path(name) && variable.items.size() == 1)
      variable.items.front() = known_entries(variable.items.front());
    const bool is_lost = is_search_path(name) && !variable.has_known_shape;
    const auto old = earlier.variables.find(name);
    if (name != "BASH_SOURCE" && !is_lost && (old == earlier.variables.end() || old->second != variable))
      found.variables.emplace(name, std::move(variable));
  }
  return found;
}

}  // namespace gpuready
