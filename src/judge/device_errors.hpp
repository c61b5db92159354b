#pragma once

#include "judge/rules.hpp"

namespace gpuready {

// These give a failure to the user where a setting of theirs can cause it, and otherwise leave it as it is.
void blame_memory_limit(const Context& context, Finding& finding);
// `message` is the loader's, for a driver library that it refused.
void blame_for_loading(const Context& context, const std::string& message, Finding& finding);

inline constexpr const char* own_kernel_refused =
    "That was gpuready's own kernel, so the GPU is not proved. Yours may still load.";

// What a vendor knows of an error's number.
struct CallError {
  // As its headers write it.
  std::string number;
  Strings evidence;
  bool is_out_of_memory = false;
  bool refuses_kernel = false;
};

Finding finding_for_call(const Context& context, const Missing& error, const std::string& subject,
                         const CallError& meaning);
// "Start the container with WHAT: ...", and each vendor's option.
std::string container_advice(std::string_view what);

// A device file that this process may not open, where it may open no other.
Finding finding_for_closed_device(const Context& context, const DeviceFile& file);

// The machine has that vendor's devices, and the library to reach them does not load.
Finding finding_for_missing_runtime(const Context& context, std::string_view vendor, const std::string& library,
                                    const Missing& why);

}  // namespace gpuready
