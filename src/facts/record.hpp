// The stored formats of docs/formats.md. Fields may be added here, and never renamed or given another meaning.
#pragma once

#include "base/timestamp.hpp"
#include "facts/host.hpp"

namespace gpuready {

inline constexpr int newest_schema = 1;

struct RecordedGpu {
  std::string vendor;
  std::string name;
  std::optional<Capability> capability;
  std::string arch;
  int tiles = 1;
  int count = 1;
  GPUREADY_FIELDS(vendor, name, capability, arch, tiles, count)

  bool operator==(const RecordedGpu&) const = default;
};

// What stays true of a node from job to job.
struct NodeRecord {
  std::string name;
  std::string cluster;
  Timestamp taken;
  std::string system;
  std::string kernel;
  std::string machine;
  std::optional<Version> glibc;
  std::string cpu_model;
  std::vector<RecordedGpu> gpus;
  // By vendor.
  std::map<std::string, Version> drivers;
  // The newest CUDA that NVIDIA's driver supports.
  std::optional<Version> cuda;
  // What was wrong with it when a report was saved.
  std::optional<std::string> fault;
  GPUREADY_FIELDS(name, cluster, taken, system, kernel, machine, glibc, cpu_model, gpus, drivers, cuda, fault)
};

struct Record {
  NodeRecord node;
  // Versions, by package.
  std::map<std::string, std::string> software;
  Strings modules;
  std::map<std::string, std::string> variables;
  GPUREADY_FIELDS(node, software, modules, variables)
};

// A finding from a file, or from a site's probe.
struct StatedFinding {
  std::string code;
  std::string status;
  std::string owner;
  std::string subject;
  std::string summary;
  Strings evidence;
  Strings fixes;
  Strings commands;
  GPUREADY_FIELDS(code, status, owner, subject, summary, evidence, fixes, commands)
};

// The keys that are read back from a saved report, a profile or a site's probe. Each has only some.
struct Document {
  std::optional<int> schema;
  std::optional<std::vector<StatedFinding>> findings;
  std::optional<Record> record;
  std::optional<std::vector<NodeRecord>> nodes;
  GPUREADY_FIELDS(schema, findings, record, nodes)
};

}  // namespace gpuready
