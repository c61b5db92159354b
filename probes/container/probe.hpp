#pragma once

#include "collect/probe.hpp"
#include "shell/containers.hpp"

namespace gpuready {

// Where this binary is bound inside a container, and the command with which it answers there.
inline constexpr const char* inside_path = "/.gpuready";
inline constexpr std::string_view inside_command = "--inside-container";
// What precedes the encoded snapshot on stdout, after whatever the image's start-up prints.
inline constexpr std::string_view inside_marker = "\ngpuready snapshot\n";

// A .sif file, or a sandbox folder.
bool is_image(const std::string& path);

// `apptainer exec` for an image, with this machine's driver if `with_devices`.
ContainerCall call_for_image(const std::string& image, const Request& request, bool with_devices);

// Starts the container with this binary in it, and gives that `orders` on stdin. The host's facts stay the host's.
Probe container_probe(const ContainerCall& call, const std::string& orders);

}  // namespace gpuready
