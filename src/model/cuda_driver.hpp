// What a driver can run.
#pragma once

#include "model/tables.hpp"

namespace gpuready {

// Either part may be unknown.
struct CudaDriver {
  // "535" or "535.104.05".
  std::optional<Version> release;
  // The newest CUDA that it supports.
  std::optional<Version> cuda;
  // The error that loading PTX would give, where the JIT is off (223) or missing (221).
  int jit_error = 0;
  // CUDA_FORCE_PTX_JIT.
  bool ignores_cubins = false;

  static CudaDriver of_release(const Version& release);
  // "driver 535 (CUDA 12.2)".
  [[nodiscard]] std::string text() const;
  // "535", "CUDA 12.2" or "?", for a table.
  [[nodiscard]] std::string brief() const {
    return release ? std::to_string(release->major()) : cuda ? "CUDA " + cuda->text() : "?";
  }
  // Nothing if it is not known.
  [[nodiscard]] std::optional<bool> runs_cuda(const Version& build) const;
  // True if it is not known.
  [[nodiscard]] bool compiles_isa(int isa) const;
};

// The oldest driver that runs a build's cubins. Nothing for a CUDA major that the table does not have.
std::optional<Version> driver_for_cuda(const Version& build);
// The first release that knows a PTX ISA, or null.
const CudaRelease* release_for_isa(int isa);
// The ISA that a toolkit writes.
int isa_of_cuda(const Version& cuda);
const Generation* generation_of(Capability capability);
bool supports(const Version& driver, const Generation& generation);

// "error 803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)".
std::string cuda_error_text(int code);

}  // namespace gpuready
