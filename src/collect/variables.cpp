#include "collect/variables.hpp"

#include <cstdlib>
#include <span>

#include "base/lists.hpp"

namespace gpuready {
namespace {

// clang-format off
constexpr std::array about_software{
    "PATH", "HOME", "LD_LIBRARY_PATH", "LD_PRELOAD", "CC",
    "CONDA_PREFIX", "CONDA_EXE", "CONDA_ENVS_PATH", "CONDA_ENVS_DIRS", "CONDARC", "MAMBA_ROOT_PREFIX", "VIRTUAL_ENV",
    "PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE", "JUPYTER_PATH", "JUPYTER_DATA_DIR", "XDG_DATA_HOME",
    "PYENV_VERSION", "EBPYTHONPREFIXES",
    "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_DIR", "XLA_FLAGS", "BNB_CUDA_VERSION"};
constexpr std::array about_the_job{
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_DISABLE_PTX_JIT", "CUDA_FORCE_PTX_JIT",
    "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY", "ZES_ENABLE_SYSMAN", "ONEAPI_DEVICE_SELECTOR", "CCL_ROOT", "I_MPI_ROOT",
    "HABANA_VISIBLE_MODULES", "HABANA_VISIBLE_DEVICES", "HLS_MODULE_ID", "PT_HPU_LAZY_MODE",
    "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK",
    "SLURM_PROCID", "SLURM_LOCALID", "SLURM_CPUS_PER_TASK", "SLURM_PTY_PORT", "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK", "PMI_RANK", "MPI_LOCALRANKID", "PALS_RANKID", "PALS_LOCAL_RANKID", "RANK", "LOCAL_RANK",
    "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURMD_NODENAME", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE",
    "SLURM_JOB_NUM_NODES", "SLURM_GPUS_PER_NODE", "SLURM_SHARDS_ON_NODE", "SLURM_STEP_TASKS_PER_NODE", "SLURM_CLUSTER_NAME",
    "CUDA_MPS_PIPE_DIRECTORY", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "GPUREADY_WHOLE_NODES", "ENROOT_PID", "XDG_STATE_HOME",
    "SBATCH_PARTITION", "SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_TIMELIMIT", "SBATCH_ACCOUNT",
    "SBATCH_QOS", "SBATCH_CONSTRAINT", "SBATCH_RESERVATION", "SBATCH_CLUSTERS",
    "LOADEDMODULES", "_LMFILES_", "APPTAINER_CONTAINER", "SINGULARITY_CONTAINER", "XDG_CACHE_HOME"};
// clang-format on

Variables only_named(std::span<const char* const> names, const Variables& variables) {
  Variables kept;
  for (const auto* name : names) {
    if (const auto found = variables.values.find(name); found != variables.values.end()) kept.values.insert(*found);
  }
  return kept;
}

}  // namespace

Variables allowed_variables() {
  Variables variables;
  const auto record = [&](const char* name) {
    if (const char* value = std::getenv(name)) variables.values[name] = value;
  };
  std::ranges::for_each(about_software, record);
  std::ranges::for_each(about_the_job, record);
  return variables;
}

Variables allowed_among(const Variables& variables) {
  auto kept = only_named(about_software, variables);
  kept.values.merge(only_named(about_the_job, variables).values);
  return kept;
}

Variables software_variables(const Variables& variables) { return only_named(about_software, variables); }

}  // namespace gpuready
