#include "probes/software/probe.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/byte_codec.hpp"
#include "probes/software/cache.hpp"
#include "probes/software/environment.hpp"
#include "probes/software/gate.hpp"
#include "probes/software/inspect.hpp"
#include "probes/software/programs.hpp"
#include "probes/software/storage.hpp"
#include "probes/software/wheel.hpp"
#include "python/program.hpp"

namespace gpuready {
namespace {

class TargetReader {
 public:
  TargetReader(Files& files, const Request& request)
      : request_(&request), objects_(files), system_(objects_, request.root, request.variables) {}

  void read_active() {
    auto interpreter = active_interpreter(files(), request_->variables);
    // conda's base is often active only because every shell activates it, and a module's Python stands before it.
    if (interpreter && !interpreter->environment.python_on_path.empty() && !has_framework(files(), *interpreter)) {
      auto first = interpreter_at(files(), interpreter->environment.python_on_path, request_->variables);
      if (first && has_framework(files(), *first)) interpreter = std::move(first);
    }
    // Nobody chose the system's Python, so it matters only if it has a framework.
    if (!interpreter ||
        (interpreter->environment.kind == EnvironmentKind::interpreter && !has_framework(files(), *interpreter))) {
      for (const auto* name : {"CONDA_PREFIX", "VIRTUAL_ENV"}) {
        const std::string folder(request_->variables[name]);
        if (!folder.empty() && !files().exists(folder)) facts_.lost_environment = name;
      }
      return;
    }
    add(interpreter->environment.prefix, read_environment(objects_, *request_, *interpreter, std::nullopt));
  }

  void read(const std::string& target) {
    auto software = read_target(target);
    if (software) return add(target, std::move(*software));
    if (!software.error().empty()) facts_.bad_inputs.push_back({.path = target, .reason = software.error()});
  }

  SoftwareFacts finish() {
    // Numba and Warp open the name without a version.
    for (const auto* name : {"libcuda.so.1", "libcuda.so"}) {
      Process process(system_);
      const auto preloaded = std::ranges::find_if(
          system_.preloads(), [&](const auto& path) { return name_of(path).starts_with("libcuda.so"); });
      auto choice = process.locate(name);
      if (preloaded != system_.preloads().end())
        choice = {.name = name, .path = *preloaded, .reason = LoadReason::ld_preload, .entry = *preloaded};
      if (auto found = driver_override(objects_, choice)) facts_.driver_overrides.push_back(std::move(*found));
    }
    return std::move(facts_);
  }

 private:
  Files& files() { return objects_.files(); }

  void add(const std::string& target, Software software) {
    software.target = target;
    facts_.targets.push_back(std::move(software));
  }

  [[nodiscard]] std::optional<Program> program_of(const std::string& target) const {
    const auto found = request_->programs.find(target);
    return found == request_->programs.end() ? std::nullopt : std::optional(found->second);
  }

  std::expected<Software, std::string> read_python_source(const std::string& path) {
    if (const auto file = files().open(path); !file) return std::unexpected(file.error().reason);
    const auto interpreter = interpreter_for_source(files(), path, request_->variables);
    if (!interpreter) return std::unexpected("is Python source, and no Python is active; activate its environment");
    return read_environment(objects_, *request_, *interpreter, program_at(files(), path));
  }

  std::expected<Software, std::string> read_target(const std::string& target) {
    if (target.empty()) return std::unexpected("is empty");
    const auto info = files().info(target);
    if (!info && info.error().is_absent() && !target.contains('/')) {
      const auto named = interpreter_named(files(), target, request_->variables);
      if (named) return read_environment(objects_, *request_, *named, program_of(target));
      // A program, as the shell would find it.
      const auto program = files().find_program(target, request_->variables["PATH"]);
      return program && named.error().starts_with("is no ") ? read_file(*program) : std::unexpected(named.error());
    }
    if (info && info->kind == FileKind::folder) {
      if (const auto listed = files().list(target); !listed) return std::unexpected(listed.error().reason);
    }
    if (info && info->kind != FileKind::folder && (target.ends_with(".py") || target.ends_with(".ipynb")))
      return read_python_source(target);
    const auto project = info && info->kind == FileKind::folder ? project_environment(files(), target) : std::nullopt;
    const auto interpreter = interpreter_at(files(), project.value_or(target), request_->variables);
    if (!interpreter) return info && info->kind == FileKind::folder ? read_folder(target) : read_file(target);
    auto software = read_environment(objects_, *request_, *interpreter, program_of(target));
    // A program's own prefix, which has Python bindings too.
    if (interpreter->environment.kind == EnvironmentKind::folder && !interpreter->library_name.empty() &&
        !contains(software.packages, Role::framework, &Package::role)) {
      if (const auto programs = read_folder(target, true)) append(software.packages, programs->packages);
    }
    return software;
  }

  std::expected<Software, std::string> read_folder(const std::string& folder, bool skips_python = false) {
    SoftwareFacts found;
    auto programs = inspect_folder(files(), folder, found);
    const auto is_skipped = [&](const auto& file) { return skips_python && file.path.contains("/site-packages/"); };
    std::erase_if(programs, is_skipped);
    std::erase_if(found.files, is_skipped);
    std::erase_if(found.damaged_files, is_skipped);
    for (auto& program : programs) {
      const auto& object = objects_.get(program.path);
      const auto is_needed = [&](const InspectedFile& file) {
        return file.kind == "shared library" && object.needs(before(name_of(file.path), ".so"));
      };
      if (object.needs("libcuda") || object.needs("libcublas") || std::ranges::any_of(found.files, is_needed))
        found.files.push_back(std::move(program));
    }
    append(facts_.damaged_files, found.damaged_files);
    append(facts_.unreadable, found.unreadable);
    if (found.files.empty() && found.damaged_files.empty())
      return std::unexpected("is no Python environment, and holds no file with GPU code");
    return Software{.packages = mapped(found.files, [&](const auto& file) {
                      return read_program(system_, file, facts_.driver_overrides);
                    })};
  }

  std::expected<Software, std::string> read_file(const std::string& path) {
    if (path.ends_with(".whl")) {
      const auto file = files().open(path);
      if (!file) return std::unexpected(file.error().reason);
      auto destination = active_interpreter(files(), request_->variables);
      // A bare Python was chosen only if a module put it there.
      if (destination && destination->environment.kind == EnvironmentKind::interpreter &&
          (destination->environment.prefix == "/usr" || !request_->variables.has("LOADEDMODULES")))
        destination.reset();
      try {
        return read_wheel(path, *file, destination);
      } catch (const Damaged& damage) {
        return std::unexpected(damage.what());
      }
    }
    const auto file = inspect_file(files(), path);
    if (!file && path.ends_with(".json") && files().exists(path))
      return std::unexpected("is no software; give a saved report to --node, explain or compare");
    if (!file && is_among(after(name_of(path), "."), "out err log csv") && files().exists(path))
      return std::unexpected("is no software; give a job's log or a usage log to: gpuready explain");
    if (!file && is_among(after(name_of(path), "."), "txt yml yaml toml lock") && files().exists(path))
      return std::unexpected("is no software; install what it lists, and check that environment");
    if (!file) return std::unexpected(file.error());
    return Software{.packages = {read_program(system_, *file, facts_.driver_overrides)}};
  }

  const Request* request_;
  Objects objects_;
  LoaderSystem system_;
  SoftwareFacts facts_;
};

}  // namespace

void collect_software(const Request& request, Reporter& reporter) {
  reporter.step("reading the cache");
  const SoftwareCache cache(request);
  const auto publish = [&](const Snapshot& snapshot) {
    reporter.publish(snapshot);
    reporter.step("reading permissions and free space");
    if (request.is_shared) reporter.publish({.launch = {.storage = read_storage(*snapshot.launch.software, request)}});
  };
  if (auto cached = cache.load()) return publish({.launch = {.software = std::move(cached)}});
  // Growing and trimming sixteen threads' heaps in small steps costs an eighth of the time.
  mallopt(M_TOP_PAD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  // Login nodes limit address space, of which a thread would take 8 MiB for its stack and 64 for its heap.
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    mallopt(M_ARENA_MAX, 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512U << 10U);
    pthread_setattr_default_np(&attributes);
  }
  Files files;
  TargetReader reader(files, request);
  if (request.targets.empty()) {
    reporter.step("reading the active environment");
    reader.read_active();
  }
  for (const auto& target : request.targets) {
    reporter.step("reading " + target);
    reader.read(target);
  }
  const Snapshot snapshot{.launch = {.software = reader.finish()}};
  publish(snapshot);
  const auto& facts = *snapshot.launch.software;
  const bool worth_keeping = !facts.targets.empty() && facts.bad_inputs.empty();
  if (auto sightings = request.use_cache && worth_keeping ? files.sightings() : std::nullopt)
    cache.store(facts, std::move(*sightings));
  // The verdict need not wait for all that was read to be freed.
  reporter.finish();
}

Probe software_probe(const Request& request) {
  Probe probe{.name = "software",
              .collect = request.command.empty() ? collect_software : collect_command,
              .reads_launch = true,
              .sharing = Sharing::by_software,
              .subject = request.launcher_doubt,
              .is_costly = false};
  put_bytes(probe.subject, request.command);
  put_bytes(probe.subject, request.targets);
  put_bytes(probe.subject, request.programs);
  return probe;
}

}  // namespace gpuready
