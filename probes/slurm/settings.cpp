#include "probes/slurm/settings.hpp"

#include "base/files.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "base/watchdog.hpp"

namespace gpuready {

bool slurm_counts_no_gpus() {
  const char* chosen = std::getenv("SLURM_CONF");
  const std::string path = chosen != nullptr && *chosen != 0 ? chosen : "/etc/slurm/slurm.conf";
  note_step("reading " + path);
  constexpr std::size_t most_files = 32;
  Files files;
  Strings paths{path};
  bool names_cluster = false;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const auto text = files.read(paths[index]);
    if (!text || index == most_files) return false;
    for (const auto line : split(*text, '\n')) {
      const auto items = words(before(line, "#"), " \t\r=");
      const auto key = items.size() < 2 ? "" : lower(items[0]);
      if (key == "include") paths.push_back(path_in(parent_of(path), items[1]));
      if (lower(before(line, "#")).contains("grestypes")) return false;
      names_cluster = names_cluster || key == "clustername";
    }
  }
  return names_cluster;
}

}  // namespace gpuready
