// The tables in data/, each parsed when it is first used.
#pragma once

#include <map>

#include "base/text.hpp"
#include "base/version.hpp"
#include "facts/host.hpp"

namespace gpuready {

struct CudaRelease {
  Version cuda;
  int driver = 0;
  int isa = 0;
};

struct DriverFloor {
  Version cuda;
  Version driver;
};

struct Generation {
  Capability capability;
  std::string name;
  std::string example;
  Version first_toolkit;
  std::optional<Version> dropped_by_toolkit;
  std::optional<int> first_driver;
  std::optional<int> last_driver;
  bool integrated = false;
};

struct KnownFault {
  // One of these two is set.
  std::string package;
  std::string component;
  std::pair<Version, Version> versions;
  std::pair<Capability, Capability> capabilities;
  int error = 0;
  std::string fault;
  std::string fix;
  std::string good_version;
  bool only_warns = false;
  bool by_cuda = false;

  [[nodiscard]] bool covers(const Version& version, Capability gpu) const {
    return version >= versions.first && version < versions.second && gpu >= capabilities.first &&
           gpu < capabilities.second;
  }
};

struct CudaTable {
  std::vector<CudaRelease> releases;
  std::vector<DriverFloor> floors;
  std::vector<Generation> generations;

  std::vector<KnownFault> known_faults;
};

struct CudaError {
  std::string name;
  std::string finding;
  bool is_users = false;
  bool only_warns = false;
  std::string cause;
  std::string fix;
  std::string command;
};

struct GpuModel {
  std::string name;
  std::string vendor;
  Capability capability;
  std::string arch;
  int tiles = 1;
  Strings labels;
  Strings ids;
  std::string machine;
  bool consumer = false;
};

struct TorchRelease {
  Version torch;
  // By distribution. Empty where any will do.
  std::map<std::string, std::string> companions;
  std::pair<Version, Version> python;
};

struct TorchBuild {
  // Null for conda-forge's, which exist for many releases.
  const TorchRelease* release = nullptr;
  std::string index;
  std::string machine;
  Version glibc;
  Strings architectures;
  bool unconfirmed = false;
};

struct TorchTable {
  std::vector<TorchRelease> releases;
  std::vector<TorchBuild> wheels;
  std::vector<TorchBuild> conda;
};

GPUREADY_ENUM(LogKind, cause, vague, echo, noise, traceback, proof)

struct LogPattern {
  Strings texts;
  Strings lines;
  Strings firm;
  std::string code;
  LogKind kind = LogKind::cause;
  bool only_warns = false;
  bool is_nodes = false;
  std::string says;
  std::string misleads;
  std::string command;
  std::string advice;
};

const std::vector<LogPattern>& log_patterns();
const CudaTable& cuda_table();
const std::map<int, CudaError>& cuda_errors();
const std::vector<GpuModel>& gpu_models();
const TorchTable& torch_table();

}  // namespace gpuready
