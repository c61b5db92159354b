#pragma once

#include <span>

#include "base/text.hpp"

namespace gpuready {

struct ContainerCall {
  // Up to the image, with `exec` as its verb.
  Strings launcher;
  std::string image;
  // Empty where the image's own script is run.
  Strings command;
};

// From "apptainer exec --nv image.sif python train.py". Nothing if the words start no such container.
std::optional<ContainerCall> read_container_call(const Strings& command);

}  // namespace gpuready
