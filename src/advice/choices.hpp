// The kinds of fix among which fixes.cpp chooses. Each serves all the GPUs, or says that no build does.
#pragma once

#include "advice/fixes.hpp"

namespace gpuready {

Fixes torch_wheel(const Subject& subject, const Package& torch, const std::vector<GpuKind>& gpus);
// By the tool that installed it.
Fixes torch_build(const Subject& subject, const Package& torch, const std::vector<GpuKind>& gpus);
// pip's options for the index that the installed torch came from, as its version says.
Strings index_of(const Package& torch);
// The frameworks that have one build for each CUDA major.
Fixes toolkit_framework(const Subject& subject, const std::vector<GpuKind>& gpus);
Fixes rebuilt_extension(const Subject& subject, const std::vector<GpuKind>& gpus);
Fixes rebuilt_program(const Subject& subject, const std::vector<GpuKind>& gpus);
std::string gpus_text(const std::vector<GpuKind>& gpus);

}  // namespace gpuready
