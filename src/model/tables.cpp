#include "model/tables.hpp"

#include <toml++/toml.h>

#include "base/embedded.hpp"
#include "base/lists.hpp"
#include "base/memo.hpp"
#include "facts/tree.hpp"
#include "model/package_notes.hpp"

// The tables are part of the program, so a mistake in one throws like a failed assertion. The tests read them all.
namespace gpuready {
namespace {

using Entry = toml::node_view<const toml::node>;

toml::table parse(std::string_view path) { return toml::parse(embedded(path), path); }

std::string text(Entry node) { return node.value_or(std::string()); }
Version version(Entry node) { return Version::parse(text(node)).value(); }
Capability capability(Entry node) { return Capability::parse(text(node)).value(); }

template <class Read>
auto rows(Entry node, Read read) {
  return mapped(*node.as_array(), [&](const toml::node& row) { return read(Entry(row)); });
}

Generation generation(Entry row) {
  return {.capability = capability(row["capability"]),
          .name = text(row["name"]),
          .example = text(row["example"]),
          .first_toolkit = version(row["toolkits"][0]),
          .dropped_by_toolkit = Version::parse(text(row["toolkits"][1])),
          .first_driver = row["drivers"][0].value<int>(),
          .last_driver = row["drivers"][1].value<int>(),
          .integrated = row["integrated"].value_or(false)};
}

KnownFault known_fault(Entry row) {
  return {.package = text(row["package"]),
          .component = text(row["component"]),
          .versions = {version(row["versions"][0]), version(row["versions"][1])},
          .capabilities = {capability(row["capabilities"][0]), capability(row["capabilities"][1])},
          .error = row["error"].value_or(0),
          .fault = text(row["fault"]),
          .fix = text(row["fix"]),
          .good_version = text(row["good_version"]),
          .only_warns = row["only_warns"].value_or(false),
          .by_cuda = row["by_cuda"].value_or(false)};
}

CudaTable read_cuda_table() {
  const auto file = parse("data/cuda.toml");
  const auto release = [](Entry row) {
    return CudaRelease{
        .cuda = version(row["cuda"]), .driver = row["driver"].value_or(0), .isa = row["isa"].value_or(0)};
  };
  const auto floor = [](Entry row) {
    return DriverFloor{.cuda = version(row["cuda"]), .driver = version(row["driver"])};
  };
  return {.releases = rows(file["releases"], release),
          .floors = rows(file["floors"], floor),
          .generations = rows(file["generations"], generation),

          .known_faults = rows(file["known_faults"], known_fault)};
}

std::map<int, CudaError> read_cuda_errors() {
  std::map<int, CudaError> errors;
  for (const auto file = parse("data/cuda-errors.toml"); const auto& [key, value] : file) {
    const Entry row(value);
    errors[parse_number(key.str()).value()] = {.name = "CUDA_ERROR_" + text(row["name"]),
                                               .finding = text(row["finding"]),
                                               .is_users = text(row["owner"]) == "user",
                                               .only_warns = row["only_warns"].value_or(false),
                                               .cause = text(row["cause"]),
                                               .fix = text(row["fix"]),
                                               .command = text(row["command"])};
  }
  return errors;
}

std::vector<GpuModel> read_gpu_models() {
  const auto file = parse("data/gpus.toml");
  return rows(file["models"], [](Entry row) {
    return GpuModel{.name = text(row["name"]),
                    .vendor = row["vendor"].value_or("nvidia"),
                    .capability = Capability::parse(text(row["capability"])).value_or(Capability{}),
                    .arch = text(row["arch"]),
                    .tiles = row["tiles"].value_or(1),
                    .labels = rows(row["labels"], text),
                    .ids = rows(row["ids"], text),
                    .machine = text(row["machine"]),
                    .consumer = row["consumer"].value_or(false)};
  });
}

TorchTable read_torch_table() {
  const auto file = parse("data/torch-builds.toml");
  TorchTable table;
  table.releases = rows(file["releases"], [](Entry row) {
    return TorchRelease{
        .torch = version(row["torch"]),
        .companions = {{"torchvision", text(row["torchvision"])}, {"torchaudio", text(row["torchaudio"])}},
        .python = {version(row["python"][0]), version(row["python"][1])}};
  });
  const auto build = [&](Entry row) {
    const auto series = [](const TorchRelease& release) { return release.torch.major_minor().text(); };
    return TorchBuild{.release = find_by(table.releases, text(row["torch"]), series),
                      .index = text(row["index"]),
                      .machine = row["machine"].value_or("x86_64"),
                      .glibc = Version::parse(text(row["glibc"])).value_or(Version()),
                      .architectures = mapped(words(row["targets"].value_or(std::string_view())),
                                              [](auto word) { return std::string(word); }),
                      .unconfirmed = row["unconfirmed"].value_or(false)};
  };
  table.wheels = rows(file["wheels"], build);
  table.conda = rows(file["conda"], build);
  return table;
}

Tree tree_of(const toml::node& node) {
  if (node.is_boolean()) return to_tree(node.value_or(false));
  if (node.is_string()) return to_tree(node.value_or(std::string()));
  if (node.is_array()) return {.kind = TreeKind::list, .items = mapped(*node.as_array(), tree_of)};
  Tree tree{TreeKind::record};
  for (const auto& [key, value] : *node.as_table()) tree.add(key.str(), tree_of(value));
  return tree;
}

// Only that package's lines are parsed, so a longer table costs no more.
PackageNotes read_notes(const std::string& name) {
  PackageNotes notes;
  const auto heading = formatted("\n[{}]\n", name);
  for (const auto& file : embedded_files()) {
    if (file.path.starts_with("data/packages/") && file.content.contains(heading))
      take_tree(tree_of(toml::parse(before(after(file.content, heading), "\n["), file.path)), notes);
  }
  return notes;
}

}  // namespace

const std::vector<LogPattern>& log_patterns() {
  static const auto patterns = [] {
    const auto table = parse("data/log-patterns.toml");
    return rows(table["pattern"], [](Entry row) {
      return LogPattern{.texts = rows(row["texts"], text),
                        .lines = row["lines"] ? rows(row["lines"], text) : Strings{},
                        .firm = row["firm"] ? rows(row["firm"], text) : Strings{},
                        .code = text(row["code"]),
                        .kind = enum_named<LogKind>(row["kind"].value_or("cause")).value(),
                        .only_warns = text(row["status"]) == "warn",
                        .is_nodes = text(row["owner"]) == "node",
                        .says = text(row["says"]),
                        .misleads = text(row["misleads"]),
                        .command = text(row["run"]),
                        .advice = text(row["do"])};
    });
  }();
  return patterns;
}

const CudaTable& cuda_table() {
  static const auto table = read_cuda_table();
  return table;
}

const std::map<int, CudaError>& cuda_errors() {
  static const auto errors = read_cuda_errors();
  return errors;
}

const std::vector<GpuModel>& gpu_models() {
  static const auto models = read_gpu_models();
  return models;
}

const TorchTable& torch_table() {
  static const auto table = read_torch_table();
  return table;
}

const PackageNotes& notes_on(std::string_view package) {
  static Memo<std::string, PackageNotes> known;
  auto name = lower(package);
  std::ranges::replace(name, '_', '-');
  return known.get(name, [&] { return read_notes(name); });
}

}  // namespace gpuready
