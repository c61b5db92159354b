#include "probes/software/script/container.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/variables.hpp"
#include "probes/software/script/modules.hpp"
#include "shell/containers.hpp"

namespace gpuready {
namespace {

bool is_plain(std::string_view value) { return is_known(value) && shell_word(value) == value; }

// Apptainer takes most options from variables too.
std::vector<ContainerOption> options_in_variables(const Variables& variables) {
  const auto own = all_variables();
  std::vector<ContainerOption> options;
  for (const auto& [name, value] : variables.values) {
    const auto prefix = before(name, "_");
    auto option = lower(after(name, "_"));
    std::ranges::replace(option, '_', '-');
    if (value == own[name]) continue;
    if (is_among(prefix, "APPTAINERENV SINGULARITYENV"))
      options.push_back({"--env", formatted("{}={}", after(name, "_"), value)});
    if (!is_among(prefix, "APPTAINER SINGULARITY")) continue;
    if (is_among(option, "bind bindpath")) options.push_back({"--bind", value});
    if (is_among(option,
                 "app appname cleanenv contain containall env-file fakeroot home mount no-home no-mount "
                 "overlay overlayimage"))
      options.push_back({name, value});
  }
  return options;
}

// False if a folder is not here, as a job's own scratch folder is not.
bool add_binds(Files& files, const Setting& setting, const std::string& list, Strings& call) {
  bool is_whole = true;
  for (const auto bind : words(list, ",")) {
    const std::string source(before(bind, ":"));
    const auto path = setting.locate(source);
    const bool is_here = path && files.exists(*path) && is_known(bind);
    if (is_here) append(call, Strings{"--bind", *path + std::string(bind.substr(source.size()))});
    is_whole = is_whole && is_here;
  }
  return is_whole;
}

// False if it would change the software. Apptainer gives these values to a shell, so only plain ones are passed on.
bool add_variables(const std::string& list, Strings& call) {
  for (const auto entry : words(list, ",")) {
    const std::string name(before(entry, "="));
    const auto value = after(entry, "=");
    const bool is_about_software = !software_variables({.values = {{name, ""}}}).values.empty();
    if (!is_about_software && !name.ends_with("PEND_PATH") && is_known(name)) continue;
    if (!name.starts_with("PYTHON") || !is_plain(value)) return false;
    append(call, Strings{"--env", std::string(entry)});
  }
  return true;
}

// False if it is not known to be harmless.
bool add_option(const ContainerOption& option, Strings& call) {
  const auto& [name, value] = option;
  if (is_among(name, "--nv --nvccli --rocm -q --quiet -s --silent --writable-tmpfs --no-init")) return true;
  if (name == "--env") return add_variables(value, call);
  const bool is_flag =
      value.empty() && is_among(name, "-e --cleanenv -c --contain -C --containall --compat --no-home -u --userns");
  const bool has_value = is_among(name, "-H --home --no-mount --pwd --cwd --app") && is_plain(value);
  if (is_flag || has_value) call.push_back(name);
  if (has_value) call.push_back(value);
  return is_flag || has_value;
}

}  // namespace

ContainerStep follow_container(Files& files, const Setting& setting, const Strings& typed, std::string_view own_path) {
  const auto call = read_container_call(typed);
  if (!call || call->image.contains("://")) return {.doubt = "starts a container, whose software is not checked"};
  const auto image = setting.locate(call->image);
  const auto folder = setting.locate(".");
  if (!image || !folder) return {.doubt = "starts a container that only the job can tell"};
  if (!files.exists(*image))
    return {.doubt = formatted("starts the image {}, which was not found here", shell_word(call->image)),
            .fix = unless_on_nodes};
  const auto program = files.find_program(std::string(name_of(typed.front())), own_path);
  if (!program) return {.doubt = formatted("starts a container, and {} is not on PATH here", name_of(typed.front()))};

  ContainerStep step;
  Strings kept{*program, "exec"};
  auto options = options_in_variables(setting.variables);
  append(options, call->options);
  for (const auto& option : options) {
    if (is_among(option.name, "-B --bind")) {
      if (!add_binds(files, setting, option.value, kept)) step.doubt = "binds a folder that only the job has";
    } else if (!add_option(option, kept)) {
      return {.doubt = formatted("starts a container with {}, which is not followed",
                                 !is_known(option.name) ? "an option" : shell_word(option.name))};
    }
  }
  kept.push_back(*image);
  append(kept, call->command);
  step.start = {.variables = setting.known_variables(), .container = kept, .folder = *folder};
  return step;
}

}  // namespace gpuready
