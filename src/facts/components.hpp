// NVIDIA's libraries and tools, which probes recognise and rules name.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpuready {

struct ComponentKind {
  std::string_view id;
  std::string_view title;
  // How its file name starts.
  std::string_view stem;
  // Its wheel, without the "-cu12", and its conda-forge package.
  std::string_view wheel;
  std::string_view conda;
  // It holds kernels that every GPU in use needs.
  bool has_kernels = false;
};

inline constexpr std::array component_kinds{
    ComponentKind{"cudart", "the CUDA runtime", "libcudart", "nvidia-cuda-runtime", "cuda-cudart"},
    ComponentKind{"cublas", "cuBLAS", "libcublas", "nvidia-cublas", "libcublas", true},
    ComponentKind{"cublaslt", "cuBLASLt", "libcublasLt", "nvidia-cublas", "libcublas", true},
    ComponentKind{"cudnn", "cuDNN", "libcudnn", "nvidia-cudnn", "cudnn", true},
    ComponentKind{"cufft", "cuFFT", "libcufft", "nvidia-cufft", "libcufft"},
    ComponentKind{"curand", "cuRAND", "libcurand", "nvidia-curand", "libcurand", true},
    ComponentKind{"cusolver", "cuSOLVER", "libcusolver", "nvidia-cusolver", "libcusolver", true},
    ComponentKind{"cusparse", "cuSPARSE", "libcusparse", "nvidia-cusparse", "libcusparse", true},
    ComponentKind{"cupti", "CUPTI", "libcupti", "nvidia-cuda-cupti", "cuda-cupti"},
    ComponentKind{"nccl", "NCCL", "libnccl", "nvidia-nccl", "nccl", true},
    ComponentKind{"magma", "MAGMA", "libmagma", "", "libmagma", true},
    ComponentKind{"bundled", "the NVIDIA code linked into PyTorch", "(static)", "", "", true},
    ComponentKind{"other", "a library that it links", "(other)", "", "", true},
    ComponentKind{"nvrtc", "NVRTC", "libnvrtc", "nvidia-cuda-nvrtc", "cuda-nvrtc"},
    ComponentKind{"nvjitlink", "nvJitLink", "libnvJitLink", "nvidia-nvjitlink", "libnvjitlink"},
    ComponentKind{"nvvm", "NVVM", "libnvvm", "nvidia-cuda-nvcc", "cuda-nvvm-impl"},
    ComponentKind{"libdevice", "libdevice", "libdevice", "nvidia-cuda-nvcc", "cuda-nvvm-tools"},
    ComponentKind{"ptxas", "ptxas", "ptxas", "nvidia-cuda-nvcc", "cuda-nvcc-tools"},
};

// By id, or by a file name such as libcudnn.so.9 or auditwheel's libcudart-e409450e.so.11.0. Null if there is none.
constexpr const ComponentKind* component_kind(std::string_view name) {
  const auto stem = name.substr(0, name.find_first_of(".-"));
  for (const auto& kind : component_kinds) {
    if (name == kind.id || (stem == kind.stem && !name.contains("-builtins") && !name.contains("-net"))) return &kind;
  }
  return nullptr;
}

// Any of NVIDIA's libraries, also those that no rule names. They choose kernels for each GPU.
constexpr bool is_nvidia_library(std::string_view name) {
  constexpr std::array stems{"libcub", "libcud", "libcuf", "libcup",  "libcur",  "libcus",
                             "libcut", "libnv",  "libnpp", "libnccl", "libmagma"};
  return name.contains(".so.") &&
         std::ranges::any_of(stems, [&](std::string_view stem) { return name.starts_with(stem); });
}

// The framework whose own library this is, or nothing.
constexpr std::string_view framework_of_library(std::string_view name) {
  if (name.starts_with("libtorch") || name.starts_with("libc10")) return "torch";
  return name.starts_with("libtensorflow_") ? "tensorflow" : "";
}

// Installed with the driver, so absent from login nodes.
constexpr bool is_driver_library(std::string_view soname) {
  return soname == "libcuda.so.1" || soname == "libcuda.so" || soname.starts_with("libnvidia-") ||
         soname.starts_with("libnvcuvid.so") || soname == "libze_loader.so.1";
}

}  // namespace gpuready
