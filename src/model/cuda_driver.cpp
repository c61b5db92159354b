#include "model/cuda_driver.hpp"

#include "base/lists.hpp"

namespace gpuready {

CudaDriver CudaDriver::of_release(const Version& release) {
  CudaDriver driver{.release = release, .cuda = Version(7, 5)};
  for (const auto& known : cuda_table().releases) {
    if (known.driver <= release.major()) driver.cuda = known.cuda;
  }
  return driver;
}

std::string CudaDriver::text() const {
  if (release) return cuda ? formatted("driver {} (CUDA {})", *release, *cuda) : formatted("driver {}", *release);
  return cuda ? formatted("a driver for CUDA {}", *cuda) : "an unknown driver";
}

std::optional<bool> CudaDriver::runs_cuda(const Version& build) const {
  if (!cuda) return std::nullopt;
  if (build.major() < 11) return *cuda >= build.major_minor();
  const auto floor = driver_for_cuda(build);
  if (cuda->major() < build.major()) {
    // A driver newer than the table may well know a CUDA newer than the table.
    const bool past_table = !floor && release && release->major() > cuda_table().releases.back().driver;
    return past_table ? std::nullopt : std::optional(false);
  }
  // Only a full version can fall short within the floor's own branch.
  return !(floor && release && release->has_minor() && release->major() == floor->major() && *release < *floor);
}

bool CudaDriver::compiles_isa(int isa) const { return !cuda || isa <= isa_of_cuda(*cuda); }

std::optional<Version> driver_for_cuda(const Version& build) {
  std::optional<Version> driver;
  for (const auto& release : cuda_table().releases) {
    if (build.major() < 11 && release.cuda <= build) driver = Version(release.driver);
  }
  for (const auto& floor : cuda_table().floors) {
    if (floor.cuda.major() == build.major() && floor.cuda <= build) driver = floor.driver;
  }
  return driver;
}

const CudaRelease* release_for_isa(int isa) {
  const auto& releases = cuda_table().releases;
  const auto found = std::ranges::lower_bound(releases, isa, {}, &CudaRelease::isa);
  return found == releases.end() ? nullptr : &*found;
}

int isa_of_cuda(const Version& cuda) {
  const auto& releases = cuda_table().releases;
  // Past the table, each release is taken to add one, as nearly all have.
  if (const auto& last = releases.back(); cuda.major_minor() > last.cuda) {
    return ((cuda.major() - last.cuda.major()) * 10) + cuda.minor() - last.cuda.minor() + last.isa;
  }
  const auto next = std::ranges::upper_bound(releases, cuda.major_minor(), {}, &CudaRelease::cuda);
  return next == releases.begin() ? 43 : std::prev(next)->isa;
}

const Generation* generation_of(Capability capability) {
  return find_by(cuda_table().generations, capability, &Generation::capability);
}

bool supports(const Version& driver, const Generation& generation) {
  return driver.major() >= generation.first_driver.value_or(0) &&
         driver.major() <= generation.last_driver.value_or(driver.major());
}

std::string cuda_error_text(int code) {
  const auto known = cuda_errors().find(code);
  return known == cuda_errors().end() ? formatted("error {}", code)
                                      : formatted("error {} ({})", code, known->second.name);
}

}  // namespace gpuready
