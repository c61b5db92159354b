// NVIDIA's rules, as its descriptor and its other rules use them.
#pragma once

#include "judge/context.hpp"
#include "probes/cuda/facts.hpp"
#include "probes/cuda/health_facts.hpp"

namespace gpuready {

void judge_cuda_driver(const Context& context, Findings& findings);
void judge_libcuda_overrides(const Context& context, Findings& findings);
// It also adds NVML's reason to a failure that is among the findings.
void judge_health(const Context& context, Findings& findings);
void judge_named_driver(const Context& context, Findings& findings);
void judge_cuda_package(const Subject& subject, Findings& findings);
CodeVerdict judge_cuda_code(const Subject& subject, const GpuKind& gpu);

// Of every launch, each once.
std::vector<DriverOverride> driver_overrides(const Case& seen);
bool has_nvidia_hardware(const Case& seen);
// Nothing if having no device is as it should be.
std::optional<Finding> judge_no_cuda_device(const Context& context);
// Whether the devices that the driver shows are all that it should.
void judge_cuda_devices(const Context& context, Findings& findings);
// What the libraries and compilers that a package uses make of one GPU.
Findings judge_components(const Subject& subject, const GpuKind& gpu);
// What NVML said of the GPU that CUDA numbers so.
std::optional<GpuHealth> health_of(const Context& context, int device);
// A GPU has refused a trial. Its compute mode and its processes say more than the error's number does.
void explain_refusal(const Context& context, const Trial& trial, Finding& finding);
// Gives a failure to the user if they have pointed CUDA at an MPS daemon.
void blame_mps(const Context& context, Finding& finding);
// A failed call of the CUDA Driver API, with the cause, owner and fix that data/cuda-errors.toml gives its number.
Finding finding_for_cuda_error(const Context& context, const Missing& error, const std::string& subject);
// `file` is a link stub. `is_opened` says whether the job would get it rather than the driver.
Finding finding_for_stub(const Context& context, const LibraryChoice& file, bool is_opened);

// From labels such as "sm_80", and such as "ampere".
std::vector<GpuKind> cuda_architecture_in(std::string_view label);
std::vector<GpuKind> cuda_family_in(std::string_view label);

}  // namespace gpuready
