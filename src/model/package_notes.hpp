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
  std::string c_compiler_user;
  std::string variant_variable;
  std::optional<Version> libraries_by_extra_from;
  GPUREADY_FIELDS(companion_of, has_gpu_operators, chooses_kernels, symbol_marks, without_its_framework,
                  plugins_match_exactly, own_plugin_mismatch, first_for_numpy2, is_often_for_cpu, cpu_only_reason,
                  fails_loudly, misleading_message, on_cpu_fix, reads_mig_from, mig_fault, opens_plain_libcuda, cudnn,
                  needs_tools, uses_xla, compiles_with_toolkit, c_compiler_user, variant_variable,
                  libraries_by_extra_from)
};

// By the name of a framework, or of a distribution. All is unset for one that the table lacks.
const PackageNotes& notes_on(std::string_view package);

}  // namespace gpuready
