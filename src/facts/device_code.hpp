#pragma once

#include <vector>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

GPUREADY_ENUM(CodeKind, cubin, ptx, lto, unknown)
// `specific` is an "a" target such as sm_90a, and `family` an "f" target.
GPUREADY_ENUM(CodeScope, plain, specific, family)

struct CodeEntry {
  CodeKind kind = CodeKind::cubin;
  Capability capability;
  CodeScope scope = CodeScope::plain;
  // The PTX ISA as major * 10 + minor; 0 for other kinds.
  int isa = 0;
  bool zstd = false;
  GPUREADY_FIELDS(kind, capability, scope, isa, zstd)

  // "sm_90a", "compute_80", "lto_90".
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Version isa_version() const { return {isa / 10, isa % 10}; }
  auto operator<=>(const CodeEntry&) const = default;
};

// The parts that hold the same entries. The driver picks from each part on its own.
struct CodeGroup {
  std::vector<CodeEntry> entries;
  std::uint64_t parts = 0;
  std::uint64_t bytes = 0;
  GPUREADY_FIELDS(entries, parts, bytes)
};

// AMD's bundles that hold the same targets, such as "gfx90a:xnack-".
struct Bundle {
  Strings architectures;
  std::uint64_t count = 0;
  GPUREADY_FIELDS(architectures, count)
};

struct DeviceCode {
  // Largest first.
  std::vector<CodeGroup> groups;
  std::vector<Bundle> bundles;
  // "spir64" is compiled at run time for any Intel GPU. "intel_12.60" is machine code for one, and "spir64_gen" for
  // some that cannot be told.
  Strings sycl_architectures;
  // Parts without kernels, which are in no group.
  std::uint64_t stubs = 0;
  // The toolkit, where a cubin tells. With no minor, only the major is known.
  std::optional<Version> built_with;
  // Why there may be more code than is listed.
  std::optional<std::string> incomplete;
  // Only some parts were read.
  bool sampled = false;
  GPUREADY_FIELDS(groups, bundles, sycl_architectures, stubs, built_with, incomplete, sampled)

  [[nodiscard]] bool has_targets() const { return !groups.empty() || !bundles.empty() || !sycl_architectures.empty(); }
  [[nodiscard]] bool empty() const { return !has_targets() && !incomplete; }
  // Each target once: cubins, then PTX, by capability; then AMD's processors, and Intel's.
  [[nodiscard]] Strings architectures() const;
  [[nodiscard]] std::uint64_t parts() const;
  // Joins the group with the same entries, if there is one.
  void add(CodeGroup group);
  void add(Bundle bundle);
  void add(const DeviceCode& other);
};

}  // namespace gpuready
