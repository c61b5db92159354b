#include "collect/grants.hpp"

#include "base/lists.hpp"

namespace gpuready {

std::vector<int> withhold_devices(const std::string& probe, const Reach& reach, const Request& request,
                                  Reporter& reporter) {
  const auto& variables = request.variables;
  if (!is_held_to_grant(variables) || !reach.is_unconfined || keeps_to_grant(variables, reach.mask_name)) return {};
  const auto grant = grant_of(variables);
  // Slurm did not say which, and no more are visible than it gave.
  if (grant.allowed.empty() && reach.cards.size() <= grant.count) return {};
  std::vector<int> withheld;
  for (int index = 0; index < std::ssize(reach.cards); ++index) {
    if (!contains(grant.allowed, reach.cards[index])) withheld.push_back(index);
  }
  if (!withheld.empty()) reporter.publish({.withheld = {{probe, withheld}}});
  return withheld;
}

bool opens_beyond_grant(const std::vector<DeviceFile>& files, const Variables& variables) {
  return files.size() > grant_of(variables).count &&
         std::ranges::all_of(files, [](const DeviceFile& file) { return file.error == 0; });
}

}  // namespace gpuready
