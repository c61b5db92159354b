// One start of a program: its variables, its command and its software.
#pragma once

#include <span>

#include "facts/host.hpp"
#include "facts/interruption.hpp"
#include "facts/software.hpp"
#include "facts/storage.hpp"
#include "facts/trial.hpp"

namespace gpuready {

struct CommandFacts {
  // What it is sure to import from its environment, in order: "a.b", or "a.b:c" for `from a.b import c`.
  Strings imports;
  // Top-level modules that it names anywhere else, as under `if` or `try`.
  Strings possible_imports;
  // Why its software was not read. It completes "the command ...".
  std::string doubt;
  // It is a shell or a shell script, and then whether every step of it was followed.
  bool is_shell = false;
  bool is_followed = false;
  // The words that start its interpreter, with its options, and the first folder on its import path.
  Strings python;
  std::string first_folder;
  // Or else the compiled program, and the loader that this names.
  std::string program;
  std::string loader;
  GPUREADY_FIELDS(imports, possible_imports, doubt, is_shell, is_followed, python, first_folder, program, loader)
};

// "torch", from "torch.nn:Linear".
inline std::string_view top_module(std::string_view import) { return import.substr(0, import.find_first_of(".:")); }

// A rehearsal has the command's own interpreter or loader do what the files say would fail.
struct RehearsalPlan {
  Strings imports;
  // The packages that are to do an operation on one of these devices, such as "cuda:0".
  Strings operators;
  Strings devices;
  // Sound GPU packages. If an operation is refused, it finds out whether these other imports bring one in.
  Strings rivals;
  Strings other_imports;
  // Python is asked where these are. Only if it does not know are they imported, after those that come before them.
  Strings sought;
  GPUREADY_FIELDS(imports, operators, devices, rivals, other_imports, sought)
};

struct Rehearsal {
  // What kept the interpreter or the program from starting.
  std::string start_error;
  // By top-level module, and by package. An empty text means that it worked.
  std::map<std::string, std::string> imports;
  std::map<std::string, std::string> operations;
  Strings loaded_rivals;
  GPUREADY_FIELDS(start_error, imports, operations, loaded_rivals)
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
  // Empty for a trial of imports alone.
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

// What stands before the program in the command that `run` is to become.
struct Launcher {
  // An option for a container's GPUs that stands after the image.
  std::string misplaced_option;
  // It asks the scheduler for GPUs of its own.
  bool chooses_gpus = false;
  bool is_mpi = false;
  bool sets_library_path = false;
  bool drops_library_path = false;
  // On this node, where it says.
  std::optional<int> processes;
  GPUREADY_FIELDS(misplaced_option, chooses_gpus, is_mpi, sets_library_path, drops_library_path, processes)
};

struct Launch {
  // Of the script that starts it.
  std::optional<int> line;
  // Those that are exported and may be recorded.
  Variables variables;
  std::optional<std::vector<Module>> modules;
  std::optional<ContainerFacts> container;
  std::optional<Launcher> launcher;
  std::optional<CommandFacts> command;
  std::optional<SoftwareFacts> software;
  // Why there is no `software`.
  std::optional<Interruption> interruption;
  std::optional<std::vector<StorageFacts>> storage;
  // By probe.
  std::map<std::string, FrameworkTrial> frameworks;
  std::optional<Rehearsal> rehearsal;
  GPUREADY_FIELDS(line, variables, modules, container, launcher, command, software, interruption, storage, frameworks,
                  rehearsal)

  [[nodiscard]] std::span<const Software> targets() const {
    return software ? std::span(software->targets) : std::span<const Software>{};
  }
  [[nodiscard]] bool has_bad_inputs() const { return software && !software->bad_inputs.empty(); }
};

}  // namespace gpuready
