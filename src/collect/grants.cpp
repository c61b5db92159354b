#include "collect/grants.hpp"

#include "base/lists.hpp"

namespace gpuready {

std::vector<int> withhold_devices(const std::string& probe, const Reach& reach, const Request& request,
                                  Reporter& reporter) {
  if (!request.job.is_held_to_grant() || !reach.is_unconfined || request.job.allows(request.variables[reach.mask_name]))
    return {};
  const auto& grant = request.job.grant;
  // The scheduler did not say which, and no more are visible than it gave.
  if (grant.allowed.empty() && reach.cards.size() <= grant.count) return {};
  std::vector<int> withheld;
  for (int index = 0; index < std::ssize(reach.cards); ++index) {
    if (!contains(grant.allowed, reach.cards[index])) withheld.push_back(index);
  }
  if (!withheld.empty()) reporter.publish({.node = {.withheld = {{probe, withheld}}}});
  return withheld;
}

bool opens_beyond_grant(const std::vector<DeviceFile>& files, const Job& job) {
  return files.size() > job.grant.count &&
         std::ranges::all_of(files, [](const DeviceFile& file) { return file.error == 0; });
}

}  // namespace gpuready
