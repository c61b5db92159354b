#include "probes/software/storage.hpp"

#include <fcntl.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_closed = 20;

// /scratch/course/alice/env is Alice's own, and /scratch/alice/course/env is for her class.
bool is_named_as_shared(const std::string& prefix, std::string_view user) {
  const auto signs = words("share shared course courses class classes workshop workshops teaching public common apps");
  const auto folder = parent_of(prefix);
  bool is_shared = false;
  for (const auto name : words(folder, "/")) {
    is_shared =
        name != user &&
        (is_shared || std::ranges::any_of(words(name, "-_"), [&](auto part) { return contains(signs, lower(part)); }));
  }
  return is_shared || lower(name_of(prefix)).contains("shared");
}

// `audience` is S_IRWXO, or with S_IRWXG too. An access list shows as the group's bits.
bool is_closed(const std::string& path, mode_t audience, bool must_read = true) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  const auto lacks = [&](mode_t bits) { return (status.st_mode & audience & bits) == 0; };
  return (must_read && lacks(0444)) || ((status.st_mode & S_IXUSR) != 0 && lacks(0111));
}

// A copy or an installer that ran under umask 077 closes whole packages, so their top entries are enough to go by.
Strings paths_to_try(const Software& software, bool is_shared, bool wants_all) {
  const auto& environment = software.environment.value();
  Strings paths{environment.prefix, path_in(environment.prefix, "bin"), environment.python};
  for (const auto& folder : environment.import_path) {
    if (!is_under(folder, environment.prefix)) continue;
    append(paths, Strings{parent_of(parent_of(folder)), parent_of(folder), folder});
    if (is_shared) append(paths, Files().glob(folder, "[!._]*"));
  }
  for (const auto& package : software.packages) {
    if (!is_under(package.location, environment.prefix)) continue;
    paths.push_back(package.location);
    if (package.role != Role::framework) continue;
    append(paths, mapped(package.files, &CodeFile::path));
    for (const auto* name : {"__init__.py", "version.py", "lib"}) paths.push_back(path_in(package.location, name));
  }
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(wants_all ? path_in(environment.prefix, "lib") : "",
                                              fs::directory_options::skip_permission_denied, error);
       entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (!entry->path().native().contains("__pycache__")) paths.push_back(entry->path());
  }
  return paths;
}

void read_access(const Software& software, bool is_declared, StorageFacts& facts) {
  constexpr mode_t anyone = S_IRWXG | S_IRWXO;
  for (const auto& start : {facts.prefix, Files().real_path(software.environment->python)}) {
    for (auto folder = parent_of(start); folder.size() > 1; folder = parent_of(folder)) {
      if (!is_under(folder, facts.prefix) && is_closed(folder, anyone, false)) add_once(facts.closed_folders, folder);
    }
  }
  // Otherwise only an open door to closed rooms shows that it was meant for others.
  if (!facts.is_shared && (!facts.closed_folders.empty() || is_closed(facts.prefix, anyone)))
    return facts.closed_folders.clear();
  const auto audience = is_closed(facts.prefix, S_IRWXO) ? anyone : S_IRWXO;
  const auto paths = paths_to_try(software, facts.is_shared, is_declared);
  std::vector<char> closed(paths.size());
  in_parallel(paths.size(), [&](std::size_t index) { closed[index] = is_closed(paths[index], audience) ? 1 : 0; });
  for (std::size_t index = 0; index < paths.size() && facts.closed_files.size() < most_closed; ++index) {
    const auto is_told = [&](const std::string& folder) { return is_under(paths[index], folder); };
    if (closed[index] != 0 && std::ranges::none_of(facts.closed_files, is_told))
      facts.closed_files.push_back(paths[index]);
  }
}

// Lustre, GPFS and NFS show a project's quota as the size of the disk, where they show it at all.
std::vector<Allowance> read_allowances(const std::string& prefix) {
  const Descriptor folder(open(prefix.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct statvfs disk{};
  if (!folder || fstatvfs(folder.number(), &disk) != 0 || (disk.f_flag & ST_RDONLY) != 0) return {};
  std::vector<Allowance> all{{"disk", disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize},
                             {"inodes", disk.f_favail, disk.f_files}};
  // From Linux 5.14. glibc has no wrapper.
  constexpr long quotactl_fd = 443;
  if (dqblk quota{}; syscall(quotactl_fd, folder.number(), QCMD(static_cast<unsigned>(Q_GETQUOTA), USRQUOTA), geteuid(),
                             &quota) == 0) {
    const auto add = [&](const char* kind, std::uint64_t used, std::uint64_t limit) {
      all.push_back({kind, limit - std::min(used, limit), limit});
    };
    add("quota", quota.dqb_curspace, (quota.dqb_bsoftlimit != 0 ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit) * 1024);
    add("file quota", quota.dqb_curinodes, quota.dqb_isoftlimit != 0 ? quota.dqb_isoftlimit : quota.dqb_ihardlimit);
  }
  return filtered(all, [](const Allowance& allowance) { return allowance.total > 0; });
}

}  // namespace

std::vector<StorageFacts> read_storage(const SoftwareFacts& software, const Request& request) {
  std::vector<StorageFacts> all;
  for (const auto& target : software.targets) {
    const auto& environment = target.environment;
    if (!environment || environment->kind == EnvironmentKind::wheel ||
        environment->kind == EnvironmentKind::interpreter)
      continue;
    struct stat status{};
    const auto prefix = Files().real_path(environment->prefix);
    const bool is_own = stat(prefix.c_str(), &status) == 0 && status.st_uid == geteuid();
    const bool is_at_home = request.variables["HOME"].size() > 1 &&
                            is_under(prefix, Files().real_path(std::string(request.variables["HOME"])));
    const bool is_declared = request.is_shared == true;
    auto& facts = all.emplace_back(StorageFacts{
        .prefix = prefix,
        .is_shared = is_declared || (!is_at_home && is_named_as_shared(prefix, name_of(request.variables["HOME"])))});
    // Whoever else is checking it has just read it.
    if (is_declared || (is_own && !is_at_home)) read_access(target, is_declared, facts);
    if (is_own || facts.is_shared) facts.allowances = read_allowances(prefix);
  }
  return all;
}

}  // namespace gpuready
