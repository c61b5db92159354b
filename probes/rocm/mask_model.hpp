// AMD's visibility variables, which stack: ROCR_VISIBLE_DEVICES picks among the GPUs that may be opened, and
// HIP_VISIBLE_DEVICES, or else CUDA_VISIBLE_DEVICES, among what that leaves.
#pragma once

#include "facts/host.hpp"

namespace gpuready {

struct RocmVisibility {
  // Indices of the GPUs that may be opened, in the order that HIP numbers them.
  std::vector<std::size_t> gpus;
  // The variable that is not taken as written, and why.
  std::string variable;
  std::string remark;
};

// `uuids` has one entry for each GPU that may be opened.
RocmVisibility apply_rocm_masks(const Variables& variables, const Strings& uuids);

}  // namespace gpuready
