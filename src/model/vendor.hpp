// All that the rest of gpuready knows of a vendor. Its folder in probes fills this in.
#pragma once

#include "model/destination.hpp"
#include "model/devices.hpp"

namespace gpuready {

struct CodeVerdict;
struct Context;
struct Finding;
struct Fix;
struct Probe;
struct Subject;

// A card as the kernel lists it, whatever the masks.
struct Card {
  PciAddress address;
  // Where a mask can hide some of them.
  int tiles = 0;
};

// A vendor's facts in the terms that all share.
struct VendorView {
  std::vector<Device> devices;
  std::vector<Card> cards;
  // For the node's record: its driver's release, and the newest toolkit that this runs.
  std::optional<Version> driver;
  std::optional<Version> newest_toolkit;
  // A driver or a mask has had its say, so no device means none.
  bool has_spoken = false;
  // A mask that names another node's devices would leave its driver with none, and no error.
  bool may_have_stale_mask = false;
  // Lines for the head of a report, above its devices and below them.
  std::vector<std::pair<std::string, std::string>> heading;
  std::vector<std::pair<std::string, std::string>> footing;
  // Where `bench` may find its libraries.
  Strings library_folders;
};

// How many ranks a node's cards can each give a device, under the variables that a script has set.
struct RankRoom {
  std::size_t devices = 0;
  // MPI ranks often share a GPU on purpose. With a list of tiles, each was meant to have its own.
  bool counts_mpi = false;
  std::string evidence;
  std::string advice;
};

// Lists of names are separated by spaces.
struct Vendor {
  // As the tables and the stored formats spell it.
  std::string id;
  // Of its probe, under which its trials are kept.
  std::string name;
  std::string_view title;
  // What a device is called in reports, and in frameworks.
  std::string_view noun;
  std::string_view framework_device;
  std::string_view backend;
  // The variable by which a job is kept to its devices.
  std::string mask;
  // All that are recorded.
  std::string_view variables;

  // From the PCI ids of a vendor and a class.
  bool (*owns)(unsigned vendor, unsigned kind) = nullptr;
  Probe (*probe)() = nullptr;
  VendorView (*view)(const Case&) = nullptr;
  void (*rules)(const Context&, std::vector<Finding>&) = nullptr;
  // A call that failed, in `trial` if that is not null.
  Finding (*judge_error)(const Context&, const Missing&, const std::string& subject, const Trial* trial) = nullptr;
  // A package that is built for this vendor, on one of its GPUs.
  CodeVerdict (*fit)(const Subject&, const GpuKind&) = nullptr;

  // The rest is optional.

  // A GPU of which nothing is known is taken to be this vendor's.
  bool is_usual = false;
  // `device` chooses it before the others.
  bool is_preferred = false;
  // Reports give a GPU's architecture beside its name.
  bool shows_arch = false;
  // Its mask counts tiles, where a scheduler counts cards.
  bool masks_tiles = false;
  // Its own rules tell of a card that has no kernel driver.
  bool judges_unbound_cards = false;
  std::string_view card_noun = "card";
  // What a device's units are called, if a kernel can tell them apart.
  std::string_view unit;
  // What the names of its devices start with, separated by "|".
  std::string_view brands;
  // A label that is true of several of its models.
  std::string_view chip;
  // Variables that apply on top of `mask`, and those that should name a folder.
  std::string_view other_masks;
  std::string_view root_variables;
  // An assignment that hides all its devices from a framework.
  std::string_view hiding;
  // The program that shows its driver, and a command that logs the devices' load as CSV.
  std::string_view tool;
  std::string_view monitor;
  std::string_view unknown_gpu_advice;
  // Apptainer's option for its driver, and a file that shows that there is one.
  std::string_view container_option;
  std::string_view driver_file;
  // Where its wheels keep a BLAS, from site-packages.
  std::string_view blas_folders;
  // For a job with one process, and then for one with several.
  std::string_view templates;

  // It computes only through an environment's Python. Nothing if no card may be taken.
  std::optional<Probe> (*python_probe)(const Case&, const std::string& python) = nullptr;
  // GPUs from a label such as "sm_80", and from one such as "ampere".
  std::vector<GpuKind> (*architecture_in)(std::string_view label) = nullptr;
  std::vector<GpuKind> (*family_in)(std::string_view label) = nullptr;
  // One GPU of each generation, for a table that only informs.
  std::vector<GpuKind> (*generations)() = nullptr;
  // Where what can run depends on the driver's release.
  void (*choose_driver)(const Case&, const Question&, GpuSource, GpuKind&) = nullptr;
  // Its libraries and tools as a package would get them, whatever the GPU.
  void (*package_rules)(const Subject&, std::vector<Finding>&) = nullptr;
  // A framework that is not built for it, where there is more to say than that.
  std::optional<Finding> (*judge_lacking_build)(const Subject&) = nullptr;
  // How to get a build for these GPUs, where the tables have none. Empty if there is no more to say than for any.
  std::vector<Fix> (*other_build)(const Subject&, const std::vector<GpuKind>&) = nullptr;
  // Whether any of a program's code may run there, where a failure can be one of only some of it.
  bool (*may_run)(const Package&, const GpuKind&) = nullptr;
  // Completes the finding for a hang or crash in its driver. False if its own rules tell the cause.
  bool (*explain_interruption)(const Context&, const Interruption&, Finding&) = nullptr;
  // Completes the finding that a process sees fewer devices than were granted. False if it knows no reason.
  bool (*explain_fewer)(const Context&, Finding&) = nullptr;
  // `gpu` is null where the script's GPU is unknown. Nothing if it then has no reason to think that it is meant.
  std::optional<RankRoom> (*room_for_ranks)(const Variables&, std::size_t cards, const GpuKind* gpu) = nullptr;
  // Completes the finding that `map`'s ranks outnumber the devices.
  void (*explain_crowding)(const Context&, Finding&) = nullptr;
  // A node that is not here, for `map --cards`.
  Node (*imagine)(int cards, int tiles) = nullptr;
};

}  // namespace gpuready
