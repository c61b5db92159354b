// From facts to what is stored of them, and back to GPUs that software can be judged against.
#pragma once

#include "model/gpu_labels.hpp"

namespace gpuready {

NodeRecord node_record(const Case& seen);
Record record_of(const Case& seen);

std::vector<GpuKind> gpus_of(const NodeRecord& node);
// "4 x A100, 1 x T4", or "no GPU".
std::string gpus_text(const NodeRecord& node);
// "550.54", or "550.54, 1.21.0".
std::string drivers_text(const NodeRecord& node);

}  // namespace gpuready
