#include "advice/commands.hpp"

namespace gpuready {
namespace {

std::string pip(const Environment* environment, std::string_view verb, const Strings& arguments) {
  const bool by_path = environment != nullptr && environment->typed_name.empty() && !environment->python.empty();
  const auto python = by_path                                                     ? shell_word(environment->python)
                      : environment == nullptr || environment->typed_name.empty() ? "python"
                                                                                  : environment->typed_name;
  const auto rest = join(mapped(arguments, shell_word), " ");
  if (environment != nullptr && environment->kind == EnvironmentKind::uv && !environment->has_pip) {
    return formatted("uv pip {}{} {}", verb, by_path ? " --python " + python : "", rest);
  }
  return formatted("{} -m pip {}{} {}", python, verb, verb == "uninstall" ? " -y" : "", rest);
}

}  // namespace

std::string conda_command(const Subject& subject, std::string_view verb) {
  const auto& variables = subject.context.variables();
  const auto* environment = subject.environment();
  const auto prefix = environment == nullptr   ? ""
                      : environment->is_venv() ? environment->base_prefix
                                               : environment->prefix;
  return formatted("{} {}{}",
                   variables.has("MAMBA_ROOT_PREFIX") && !variables.has("CONDA_EXE") ? "micromamba" : "conda", verb,
                   prefix.empty() || prefix == variables["CONDA_PREFIX"] ? "" : " -p " + shell_word(prefix));
}

std::string pip_install(const Environment* environment, const Strings& arguments) {
  return pip(environment, "install", arguments);
}

std::string pip_uninstall(const Environment* environment, const Strings& names) {
  return pip(environment, "uninstall", names);
}

std::string pip_reinstall(const Environment* environment, const std::string& pinned, const Strings& options) {
  Strings arguments{"--force-reinstall", "--no-deps", pinned};
  append(arguments, options);
  return pip_install(environment, arguments);
}

std::string conda_install(const Subject& subject, const Strings& specifications, const std::optional<Version>& cuda) {
  // On a node without a driver, the solver picks CPU builds unless it is told of one.
  return formatted("{}{} -c conda-forge {}", cuda ? formatted("CONDA_OVERRIDE_CUDA={} ", *cuda) : "",
                   conda_command(subject, "install"), join(mapped(specifications, shell_word), " "));
}

std::string without_other_majors(const Subject& subject, int major, const std::string& install) {
  if (subject.environment() == nullptr) return install;
  const auto stale = filtered(subject.environment()->cuda_wheels,
                              [&](const auto& name) { return !name.ends_with(std::to_string(major)); });
  const auto others = std::ranges::count_if(subject.software.packages,
                                            [](const Package& one) { return one.role == Role::framework && one.cuda; });
  return stale.empty() || others > 1 ? install
                                     : formatted("{} && {}", pip_uninstall(subject.environment(), stale), install);
}

}  // namespace gpuready
