// The command that `run` is to become, and the user's own stack at work.
#pragma once

#include "facts/host.hpp"
#include "facts/trial.hpp"

namespace gpuready {

struct CommandFacts {
  // Top-level modules that it is sure to import.
  Strings imports;
  // Why it may use other software than was read. It completes "the command ...".
  std::string doubt;
  GPUREADY_FIELDS(imports, doubt)
};

struct ContainerFacts {
  std::string image;
  // Why nothing inside was seen.
  std::string error;
  Variables variables;
  GPUREADY_FIELDS(image, error, variables)
};

struct Operation {
  // "matmul" or "convolution".
  std::string name;
  // The device that was asked for, and the one that holds the result: "cuda:0", "cpu".
  std::string device;
  std::string ran_on;
  std::uint64_t values = 0;
  std::uint64_t wrong_values = 0;
  GPUREADY_FIELDS(name, device, ran_on, values, wrong_values)
};

struct FrameworkTrial {
  std::string package;
  bool imported = false;
  std::vector<Operation> operations;
  // What it was doing when it stopped, and its last words.
  std::string failed_in;
  std::string error;
  // Why it has no accelerator, if it said.
  std::string remark;
  GPUREADY_FIELDS(package, imported, operations, failed_in, error, remark)
};

}  // namespace gpuready
