// Prints the seconds that a fresh process spends finding out whether to start the Intel, AMD and Gaudi workers.
#include <chrono>
#include <iostream>

#include "probes/gaudi/probe.hpp"
#include "probes/level_zero/probe.hpp"
#include "probes/rocm/probe.hpp"

int main() {
  const gpuready::Request request;
  const auto start = std::chrono::steady_clock::now();
  for (const auto applies : {gpuready::has_level_zero, gpuready::has_rocm, gpuready::has_gaudi}) applies(request);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
}
