// What only a table can know of a package. data/packages/README.md describes each key.
#pragma once

#include <map>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

struct PackageNotes {
  // Its build, and what goes with it.
  std::string companion_of;
  bool has_gpu_operators = false;
  bool chooses_kernels = false;
  Strings symbol_marks;
  std::string without_its_framework;
  bool plugins_match_exactly = false;
  std::string own_plugin_mismatch;
  std::optional<Version> first_for_numpy2;
  // Its use of a GPU.
  bool is_often_for_cpu = false;
  std::string cpu_only_reason;
  bool fails_loudly = false;
  std::string misleading_message;
  std::string on_cpu_fix;
  std::optional<Version> reads_mig_from;
  std::string mig_fault;
  bool opens_plain_libcuda = false;
  // The toolkit's libraries and tools.
  std::map<std::string, std::string> cudnn;
  bool needs_tools = false;
  bool uses_xla = false;
  bool compiles_with_toolkit = false;

  std::string variant_variable;
  std::optional<Version> libraries_by_extra_from;
  Strings opens;
  // Its imports and requirements.
  Strings modules;
  Strings runs_on;
  Strings checked_requirements;
  Strings strict_pins;
  Strings optional_modules;
  // Its GPU code, where its files do not tell.
  bool uses_gpu = false;
  bool has_optional_kernels = false;
  std::map<std::string, std::string> least_capability;
  std::string gpu_build;
  // What it compiles as it runs.
  std::string compiler;
  bool compiles_always = false;
  std::string precompiled_by;
  GPUREADY_FIELDS(companion_of, has_gpu_operators, chooses_kernels, symbol_marks, without_its_framework,
                  plugins_match_exactly, own_plugin_mismatch, first_for_numpy2, is_often_for_cpu, cpu_only_reason,
                  fails_loudly, misleading_message, on_cpu_fix, reads_mig_from, mig_fault, opens_plain_libcuda, cudnn,
                  needs_tools, uses_xla, compiles_with_toolkit, variant_variable, libraries_by_extra_from, opens,
                  modules, runs_on, checked_requirements, strict_pins, optional_modules, uses_gpu, has_optional_kernels,
                  least_capability, gpu_build, compiler, compiles_always, precompiled_by)
};

// By the name of a framework, or of a distribution. All is unset for one that the table lacks.
const PackageNotes& notes_on(std::string_view package);

// From a table of the releases at which a value changes. Empty before the first.
inline std::string value_for_release(const std::map<std::string, std::string>& table, std::string_view release) {
  std::optional<Version> latest;
  std::string found;
  for (const auto& [from, value] : table) {
    const auto start = Version::parse(from);
    if (start > latest && start <= Version::parse(release)) std::tie(latest, found) = std::pair(start, value);
  }
  return found;
}

}  // namespace gpuready
