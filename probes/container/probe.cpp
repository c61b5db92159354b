#include "probes/container/probe.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "facts/codec.hpp"
#include "model/plugins.hpp"

namespace gpuready {
namespace {

bool starts_like_an_image(const std::string& path) {
  const auto start = Files().read(path, 48);
  return !start || start->contains("SIF_MAGIC") || start->contains("hsqs");
}

std::expected<Case, std::string> look_inside(const ContainerCall& call, const std::string& orders,
                                             const Request& request) {
  if (call.image.contains("://") && !call.image.starts_with("instance://"))
    return std::unexpected("it is not a local file, and gpuready pulls no image");
  Files files;
  auto command = call.launcher;
  command[0] = files.locate_program(command[0], request.variables["PATH"]);
  if (command[0].empty()) return std::unexpected("neither apptainer nor singularity is on PATH; a module may add one");
  append(command, Strings{"--bind", formatted("{}:{}:ro", files.real_path("/proc/self/exe"), inside_path), call.image,
                          inside_path, std::string(inside_command)});
  if (!call.folder.empty() && chdir(call.folder.c_str()) != 0) return std::unexpected("its folder cannot be entered");
  Invocation invocation{.command = command, .input = orders};
  // These reach the inside, and a job script may have changed them.
  for (const auto* name : {"PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE"}) {
    invocation.variables[name] =
        request.variables.has(name) ? std::optional<std::string>(request.variables[name]) : std::nullopt;
  }
  const auto ended = run_program(invocation);
  if (!ended) return std::unexpected(ended.error());
  if (ended->status != 0 || !ended->output.contains(inside_marker)) {
    if (ended->errors.contains("GLIBC_")) return std::unexpected("its glibc is older than gpuready needs");
    return std::unexpected(
        formatted("{} ended with status {}. {}", name_of(command[0]), ended->status, ended->last_words()));
  }
  Case inside;
  decode_into(inside, after(ended->output, inside_marker));
  return inside;
}

}  // namespace

bool is_image(const std::string& path) {
  Files files;
  return path.contains("://") || files.is_folder(path + "/.singularity.d") ||
         (files.exists(path) && (path.ends_with(".sif") || path.ends_with(".simg") ||
                                 files.read(path, 48).value_or("").contains("SIF_MAGIC")));
}

ContainerCall call_for_image(const std::string& image, const Request& request, bool with_devices) {
  const bool has_apptainer = Files().find_program("apptainer", request.variables["PATH"]).has_value();
  ContainerCall call{.launcher = {has_apptainer ? "apptainer" : "singularity", "exec"},
                     .image = image.starts_with('-') ? "./" + image : image};
  for (const auto& vendor : vendors()) {
    if (with_devices && !vendor.driver_file.empty() &&
        access(request.system_path(vendor.driver_file).c_str(), F_OK) == 0)
      call.launcher.emplace_back(vendor.container_option);
  }
  return call;
}

Probe container_probe(const ContainerCall& call, const std::string& orders) {
  const auto collect = [=](const Request& request, Reporter& reporter) {
    reporter.step("starting " + call.image);
    reporter.publish({.launch = {.container = ContainerFacts{.image = call.image, .error = "it did not answer"}}});
    if (Files().is_regular(call.image) && call.image.ends_with(".sif") && !starts_like_an_image(call.image))
      return reporter.publish(
          {.launch = {.software = SoftwareFacts{
                          .bad_inputs = {{call.image, "is no container image: it does not start like one"}}}}});
    auto inside = look_inside(call, orders, request);
    if (!inside)
      return reporter.publish({.launch = {.container = ContainerFacts{.image = call.image, .error = inside.error()}}});
    inside->node.host.reset();
    inside->node.limits.reset();
    inside->node.dead_roots.reset();
    auto& launch = inside->launch();
    if (launch.software) {
      for (auto& software : launch.software->targets) software.image = call.image;
    }
    launch.modules.reset();
    launch.launcher.reset();
    launch.container = ContainerFacts{.image = call.image, .variables = std::exchange(launch.variables, {})};
    reporter.publish({inside->node, launch});
  };
  return {.name = "container",
          .collect = collect,
          .starts_programs = true,
          .reads_launch = true,
          .subject = join(call.command, "\n")};
}

}  // namespace gpuready
