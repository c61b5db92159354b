#pragma once

#include <span>

#include "base/text.hpp"

namespace gpuready {

struct ContainerOption {
  std::string name;
  std::string value;
};

struct ContainerCall {
  // Up to the image, with `exec` as its verb.
  Strings launcher;
  std::string image;
  // Empty where the image's own script is run.
  Strings command;
  // Those of the launcher, one by one.
  std::vector<ContainerOption> options;
  // Where it is started, if not in the current folder.
  std::string folder;
};

inline bool is_container_runtime(std::string_view program) {
  return is_among(program, "apptainer singularity docker podman podman-hpc shifter enroot ch-run sarus udocker uenv");
}

// From "apptainer exec --nv image.sif python train.py". Nothing if the words start no such container.
std::optional<ContainerCall> read_container_call(const Strings& command);

}  // namespace gpuready
