#include "collect/variables.hpp"

#include <unistd.h>

#include <cstdlib>
#include <set>
#include <span>

#include "base/lists.hpp"
#include "model/plugins.hpp"

namespace gpuready {
namespace {

constexpr std::string_view about_software =
    "PATH HOME LD_LIBRARY_PATH LD_PRELOAD CC CONDA_PREFIX CONDA_EXE CONDA_ENVS_PATH CONDA_ENVS_DIRS CONDARC "
    "MAMBA_ROOT_PREFIX VIRTUAL_ENV PYTHONPATH PYTHONHOME PYTHONNOUSERSITE PYTHONUSERBASE JUPYTER_PATH JUPYTER_DATA_DIR "
    "XDG_DATA_HOME PYENV_VERSION EBPYTHONPREFIXES CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_DIR XLA_FLAGS BNB_CUDA_VERSION "
    "CPATH C_INCLUDE_PATH DS_SKIP_CUDA_CHECK DS_ACCELERATOR TORCH_EXTENSIONS_DIR NVCC_APPEND_FLAGS NVCC_PREPEND_FLAGS "
    "NVCC_CCBIN";
constexpr std::string_view about_the_process =
    "OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_LOCAL_RANK PMI_RANK MPI_LOCALRANKID PALS_RANKID PALS_LOCAL_RANKID RANK "
    "LOCAL_RANK GPUREADY_WHOLE_NODES ENROOT_PID XDG_STATE_HOME XDG_CACHE_HOME LOADEDMODULES _LMFILES_ "
    "APPTAINER_CONTAINER SINGULARITY_CONTAINER";

using Names = std::set<std::string_view>;

const Names& allowed_names() {
  static const auto names = [] {
    std::vector lists{about_software, about_the_process};
    append(lists, mapped(vendors(), &Vendor::variables));
    append(lists, mapped(schedulers(), &Scheduler::variables));
    Names all;
    for (const auto list : lists) std::ranges::copy(words(list), std::inserter(all, all.end()));
    return all;
  }();
  return names;
}

Variables only_named(const Names& names, const Variables& variables) {
  Variables kept;
  for (const auto& pair : variables.values) {
    if (names.contains(pair.first)) kept.values.insert(kept.values.end(), pair);
  }
  return kept;
}

}  // namespace

Variables allowed_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const auto name = before(*entry, "="); allowed_names().contains(name))
      variables.values.emplace(name, after(*entry, "="));
  }
  return variables;
}

Variables allowed_among(const Variables& variables) { return only_named(allowed_names(), variables); }

Variables software_variables(const Variables& variables) {
  static const auto list = words(about_software);
  static const Names names(list.begin(), list.end());
  return only_named(names, variables);
}

}  // namespace gpuready
