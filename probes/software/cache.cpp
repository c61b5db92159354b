#include "probes/software/cache.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "collect/variables.hpp"
#include "facts/byte_codec.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_entries = 128;

struct Entry {
  std::string key;
  std::vector<Sighting> sightings;
  SoftwareFacts facts;
  GPUREADY_FIELDS(key, sightings, facts)
};

std::uint64_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void remove_oldest(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  auto paths = Files().glob(folder, "software-*");
  if (paths.size() <= most_entries) return;
  std::vector<std::pair<fs::file_time_type, std::string>> dated;
  for (auto& path : paths) dated.emplace_back(fs::last_write_time(path, ignored), std::move(path));
  std::ranges::sort(dated);
  dated.resize(dated.size() - (most_entries / 2));
  for (const auto& [time, path] : dated) fs::remove(path, ignored);
}

}  // namespace

SoftwareCache::SoftwareCache(const Request& request) {
  const auto& variables = request.variables;
  const auto base = variables["XDG_CACHE_HOME"].starts_with('/') ? std::string(variables["XDG_CACHE_HOME"])
                                                                 : path_in(variables["HOME"], ".cache");
  if (!request.use_cache || !base.starts_with('/')) return;
  std::error_code ignored;
  std::vector<gid_t> groups(static_cast<std::size_t>(std::max(getgroups(0, nullptr), 0)));
  getgroups(static_cast<int>(groups.size()), groups.data());
  groups.push_back(getegid());
  // The binary stands for the rules and the byte layout. The loader's cache stands for the node's image, so that
  // unlike nodes that share a home do not keep replacing each other's entries.
  for (const auto& path : {std::string("/proc/self/exe"), request.system_path("/etc/ld.so.cache")})
    put_bytes(key_, Sighting::of(path).state);
  put_bytes(key_, geteuid());
  put_bytes(key_, groups);
  put_bytes(key_, std::filesystem::current_path(ignored).string());
  put_bytes(key_, request.root);
  put_bytes(key_, request.targets);
  put_bytes(key_, request.programs);
  put_bytes(key_, software_variables(variables));
  folder_ = base + "/gpuready";
  path_ = formatted("{}/software-{:016x}", folder_, std::hash<std::string>{}(key_));
}

std::optional<SoftwareFacts> SoftwareCache::load() const {
  if (path_.empty()) return std::nullopt;
  const auto content = Files().read(path_);
  if (!content) return std::nullopt;
  try {
    std::string_view bytes = *content;
    const auto expected = take_bytes<std::uint64_t>(bytes);
    if (std::string_view rest = bytes; checksum(bytes) != expected || take_bytes<std::string>(rest) != key_)
      return std::nullopt;
    auto entry = take_bytes<Entry>(bytes);
    std::atomic<bool> holds = true;
    const auto check = [&](std::size_t index) {
      if (holds && !entry.sightings[index].still_holds()) holds = false;
    };
    in_parallel(entry.sightings.size(), check);
    return holds ? std::optional(std::move(entry.facts)) : std::nullopt;
  } catch (const Damaged&) {
    return std::nullopt;
  }
}

void SoftwareCache::store(const SoftwareFacts& facts, std::vector<Sighting> sightings) const {
  if (path_.empty()) return;
  std::string payload;
  put_bytes(payload, Entry{.key = key_, .sightings = std::move(sightings), .facts = facts});
  std::string bytes;
  put_bytes(bytes, checksum(payload));
  mkdir(parent_of(folder_).c_str(), 0700);
  mkdir(folder_.c_str(), 0700);
  replace_scratch_file(path_, bytes + payload);
  remove_oldest(folder_);
}

}  // namespace gpuready
