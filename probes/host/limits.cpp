#include "probes/host/limits.hpp"

#include <sched.h>
#include <sys/resource.h>

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

// This process's cgroup for a controller and every one above it. Slurm puts limits on the job, not on the task.
Strings cgroup_folders(Files& files, const Request& request, std::string_view controller) {
  Strings folders;
  const auto memberships = files.text(request.system_path("/proc/self/cgroup"));
  for (const auto line : split(memberships, '\n')) {
    const auto controllers = before(after(line, ":"), ":");
    if (!controllers.empty() && !contains(split(controllers, ','), controller)) continue;
    // Version 2 has no controller list, and so no folder of its own.
    const auto mount = request.system_path(path_in("/sys/fs/cgroup", controllers));
    for (auto group = tidy_path("/" + std::string(after(after(line, ":"), ":")));; group = parent_of(group)) {
      folders.push_back(mount + group);
      if (group == "/") break;
    }
  }
  return folders;
}

std::optional<std::uint64_t> quota_cores(Files& files, const std::string& folder) {
  auto both = files.text(path_in(folder, "cpu.max"));
  if (both.empty()) {
    both = files.text(path_in(folder, "cpu.cfs_quota_us")) + " " + files.text(path_in(folder, "cpu.cfs_period_us"));
  }
  const auto quota = parse_number<std::uint64_t>(before(both, " "));
  const auto period = parse_number<std::uint64_t>(after(both, " "));
  if (!quota || !period || *period == 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

}  // namespace

std::optional<std::uint64_t> address_space_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

std::vector<int> allowed_cores() {
  // One cpu_set_t holds only 1,024.
  std::array<cpu_set_t, 8> mask{};
  std::vector<int> cores;
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cores;
  for (std::size_t core = 0; core < sizeof mask * 8; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(static_cast<int>(core));
  }
  return cores;
}

std::optional<std::uint64_t> meminfo_bytes(Files& files, const Request& request, std::string_view key) {
  const auto text = files.text(request.system_path("/proc/meminfo"), 256);
  const auto kib = parse_number<std::uint64_t>(before(keyed_value(text, key, ':').value_or(""), " "));
  return kib ? std::optional(*kib * 1024) : std::nullopt;
}

Limits read_limits(Files& files, const Request& request, const HostFacts& host) {
  std::uint64_t cores = allowed_cores().size();
  for (const auto& folder : cgroup_folders(files, request, "cpu")) {
    cores = std::min(cores, quota_cores(files, folder).value_or(cores));
  }
  auto memory = host.memory_bytes;
  for (const auto& folder : cgroup_folders(files, request, "memory")) {
    for (const auto* name : {"memory.max", "memory.limit_in_bytes"}) {
      memory = std::min(memory, parse_number<std::uint64_t>(files.text(path_in(folder, name))).value_or(memory));
    }
  }
  const auto has = [&](const char* path) { return files.exists(request.system_path(path)); };
  const auto is_set = [&](const char* name) { return request.variables.has(name); };
  // Where slurmd itself runs in a container, that is the node.
  const bool in_docker = (has("/.dockerenv") || has("/run/.containerenv")) && !has("/usr/sbin/slurmd");
  return {.cores = static_cast<int>(cores),
          .memory_bytes = memory,
          .in_container = in_docker || has("/.singularity.d") || is_set("APPTAINER_CONTAINER") ||
                          is_set("SINGULARITY_CONTAINER") || is_set("ENROOT_PID"),
          .affinity = allowed_cores(),
          .available_bytes = meminfo_bytes(files, request, "MemAvailable"),
          .address_space_bytes = address_space_limit()};
}

}  // namespace gpuready
