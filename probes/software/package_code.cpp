#include "probes/software/package_code.hpp"

#include "base/parallel.hpp"

namespace gpuready {

void read_listed_code(Objects& objects, std::span<Package> packages) {
  struct Task {
    CodeFile* file;
    Package* package;
    Coverage coverage;
    std::optional<std::string> damage;
  };
  std::vector<Task> tasks;
  for (auto& package : packages) {
    for (auto& file : package.files) {
      if (file.code.empty()) tasks.push_back({&file, &package, Coverage::all, {}});
    }
    // These are judged by their share of bytes, which a sample tells.
    for (auto& component : package.components) {
      for (auto& file : component.files) tasks.push_back({&file, &package, Coverage::sample, {}});
    }
  }
  in_parallel(tasks.size(), [&](std::size_t index) {
    auto& task = tasks[index];
    const auto code = objects.device_code(task.file->path, task.coverage);
    task.file->code = code.value_or(DeviceCode{});
    if (!code) task.damage = code.error();
  });
  for (auto& [file, package, coverage, damage] : tasks) {
    if (damage && std::ranges::all_of(package->problems, &LoadProblem::costs_only_gpu)) {
      package->problems.push_back({.fault = LoadFault::damaged, .requester = file->path, .need = *damage});
    }
  }
  for (auto& package : packages) std::erase_if(package.files, [](const CodeFile& file) { return file.code.empty(); });
}

}  // namespace gpuready
