#include "collect/sharing.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/stopwatch.hpp"
#include "base/watchdog.hpp"
#include "facts/byte_codec.hpp"
#include "facts/codec.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using WallClock = std::chrono::system_clock;

// How long after the others a rank may start.
constexpr auto longest_delay = 60s;
constexpr std::int64_t lifetime_seconds = 1200;

std::int64_t microseconds_of(WallClock::time_point time) {
  return std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch()).count();
}

// Empty unless it is the user's alone: another user could otherwise plant a verdict.
std::string own_folder() {
  const char* chosen = std::getenv("TMPDIR");
  auto folder = formatted("{}/gpuready-{}", chosen != nullptr && *chosen == '/' ? chosen : "/tmp", geteuid());
  mkdir(folder.c_str(), 0700);
  struct stat status{};
  const bool is_own = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                      (status.st_mode & 077U) == 0;
  return is_own ? folder : "";
}

void remove_expired(const std::string& folder) {
  for (const auto& path : Files().glob(folder, "ranks-*")) {
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 && status.st_mtime + lifetime_seconds < Timestamp::now().seconds)
      unlink(path.c_str());
  }
}

}  // namespace

RankFile::RankFile(const std::string& key, const Sharer& sharer, Reuse reuse)
    : rank_(sharer.rank), oldest_(sharer.started - (reuse == Reuse::recent ? longest_delay : 0s)) {
  note_step("opening the ranks' files in TMPDIR");
  // The content has this binary's layout.
  entry_.key =
      formatted("{}|{}|{}|{}", Sighting::of("/proc/self/exe").state, sharer.launch, sharer.is_launch_named, key);
  const auto folder = own_folder();
  if (folder.empty()) return;
  if (sharer.tidies_up) remove_expired(folder);
  const auto path = formatted("{}/ranks-{:016x}", folder, std::hash<std::string>{}(entry_.key));
  file_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
}

bool RankFile::lock(std::chrono::milliseconds patience) {
  Stopwatch waited;
  while (file_ && flock(file_.number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) file_ = Descriptor();
    if (file_ && waited.elapsed() >= patience) return false;
    note_progress();
    std::this_thread::sleep_for(3ms);
  }
  return true;
}

void RankFile::unlock() { flock(file_.number(), LOCK_UN); }

std::optional<std::string> RankFile::take() {
  std::string bytes(std::clamp<off_t>(lseek(file_.number(), 0, SEEK_END), 0, Files::largest_text_bytes), '\0');
  if (pread(file_.number(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return std::nullopt;
  try {
    std::string_view rest = bytes;
    auto found = take_bytes<Entry>(rest);
    if (found.key != entry_.key || contains(found.ranks, rank_) ||
        found.written_microseconds < microseconds_of(oldest_))
      return std::nullopt;
    entry_ = std::move(found);
  } catch (const Damaged&) {
    return std::nullopt;
  }
  write();
  return entry_.content;
}

void RankFile::put(std::string content) {
  entry_.content = std::move(content);
  entry_.written_microseconds = microseconds_of(WallClock::now());
  write();
}

void RankFile::write() {
  add_once(entry_.ranks, rank_);
  std::string bytes;
  put_bytes(bytes, entry_);
  if (ftruncate(file_.number(), 0) == 0 && lseek(file_.number(), 0, SEEK_SET) == 0) write_all(file_.number(), bytes);
}

void collect_once(std::span<const Probe> probes, const Request& request, const Supervision& supervision,
                  const Sharer& sharer, const std::function<std::string(const Probe&)>& key_of, Case& seen) {
  std::map<std::string, RankFile> files;
  std::map<std::string, Strings> published;
  auto recording = supervision;
  recording.on_facts = [&](const std::string& probe, std::string_view facts) { published[probe].emplace_back(facts); };
  const auto replay = [&](const Probe& probe) {
    auto& file = files.at(probe.name);
    const auto content = file.take();
    if (!content) return false;
    file.unlock();
    std::string_view rest = *content;
    for (const auto& facts : take_bytes<Strings>(rest)) decode_into(seen, facts);
    return true;
  };
  const auto lead = [&](std::span<const Probe> own) {
    collect(own, request, recording, seen);
    for (const auto& probe : own) {
      if (!files.contains(probe.name)) continue;
      if (const auto ending = seen.node.interruptions.find(probe.name); ending != seen.node.interruptions.end())
        published[probe.name].push_back(encode({.node = {.interruptions = {*ending}}}));
      if (probe.reads_launch)
        published[probe.name].push_back(encode({.launch = {.interruption = seen.launch().interruption}}));
      std::string content;
      put_bytes(content, published[probe.name]);
      files.at(probe.name).put(std::move(content));
      files.at(probe.name).unlock();
    }
  };
  std::vector<Probe> own;
  std::vector<Probe> awaited;
  for (const auto& probe : probes) {
    const auto key = key_of(probe);
    if (!is_needed(probe, request)) continue;
    const auto reuse = probe.is_costly && sharer.is_launch_named ? Reuse::recent : Reuse::fresh;
    if (!key.empty() && !files.try_emplace(probe.name, probe.name + key, sharer, reuse).first->second.lock(0ms)) {
      awaited.push_back(probe);
    } else if (key.empty() || !replay(probe)) {
      own.push_back(probe);
    }
  }
  lead(own);
  // No lock is held while waiting for another.
  for (const auto& probe : awaited) {
    if (!files.at(probe.name).lock(supervision.deadline + 5s)) files.erase(probe.name);
    if (!files.contains(probe.name) || !replay(probe)) lead({&probe, 1});
  }
}

}  // namespace gpuready
