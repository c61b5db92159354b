#include "python/activation.hpp"

#include <nlohmann/json.hpp>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "shell/evaluator.hpp"

namespace gpuready {
namespace {

// Notes whether a script has done something that may change the search path unseen.
class ActivationHost : public ShellHost {
 public:
  using ShellHost::ShellHost;

  CommandOutcome run(Evaluator& shell, const Strings& words) override {
    is_followed = is_followed && !is_among(words[0], "module ml");
    return ShellHost::run(shell, words);
  }

  void notice(Evaluator& /*shell*/, const ShellEvent& event) override {
    is_followed =
        is_followed && event.name != "source" && event.kind != EventKind::too_long && event.kind != EventKind::too_deep;
  }

  bool is_followed = true;
};

// False if the search path may change in a way that cannot be worked out.
bool follow_activation(Files& files, const std::string& script, Variables& variables) {
  ActivationHost host(files);
  Evaluator shell(host, state_with(variables.values));
  shell.run_script("source " + script_word(script));
  const Variables now{shell.state().exported()};
  for (const auto word : words("LD_LIBRARY_PATH PYTHONPATH PYTHONNOUSERSITE XLA_FLAGS CUDA_HOME CUDA_PATH CC")) {
    const std::string name(word);
    if (!now.has(name)) variables.values.erase(name);
    if (now.has(name) && is_known(now[name])) variables.values[name] = now[name];
  }
  return host.is_followed &&
         (is_known(now["LD_LIBRARY_PATH"]) || now["LD_LIBRARY_PATH"] == variables["LD_LIBRARY_PATH"]);
}

}  // namespace

std::optional<std::string> expand_variables(Files& files, std::string_view text, const Variables& variables) {
  ShellHost host(files);
  return if_known(Evaluator(host, state_with(variables.values)).expand_text(text));
}

std::string apply_activation(Files& files, const std::string& prefix, Variables& variables) {
  variables.values["CONDA_PREFIX"] = prefix;
  // Where `conda env config vars set` keeps them.
  const auto state = nlohmann::json::parse(files.text(path_in(prefix, "conda-meta/state")), nullptr, false);
  if (state.is_object() && state.contains("env_vars")) {
    for (const auto& item : state["env_vars"].items()) {
      if (item.value().is_string()) variables.values[item.key()] = item.value();
    }
  }
  std::string unfollowed;
  for (const auto& script : files.glob(path_in(prefix, "etc/conda/activate.d"), "*.sh")) {
    if (!follow_activation(files, script, variables)) unfollowed = script;
  }
  return unfollowed;
}

}  // namespace gpuready
