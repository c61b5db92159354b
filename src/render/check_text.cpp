#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "model/placement.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

void write_host(Layout& layout, const Snapshot& snapshot) {
  if (!snapshot.node.host) return;
  const auto& host = *snapshot.node.host;
  layout.fact("gpuready",
              formatted("{}  {}  {}  glibc {}", host.name, host.system, host.machine, host.glibc.value_or(Version())));
  if (const auto& limits = snapshot.context.limits; limits && !snapshot.script) {
    const auto cores = limits->cores < host.cores ? formatted("{} of {} cores", limits->cores, host.cores)
                                                  : counted(static_cast<std::size_t>(limits->cores), "core");
    const auto memory = size_text(limits->memory_bytes) +
                        (limits->memory_bytes < host.memory_bytes ? " of " + size_text(host.memory_bytes) : "");
    layout.fact("CPU", formatted("{}  {}  {}", host.cpu_model, cores, memory));
  }
  if (const auto& modules = snapshot.context.modules; modules && !modules->empty())
    layout.fact("Modules", join(mapped(*modules, &Module::name), " "));
}

void write_devices(Layout& layout, const Snapshot& snapshot, const Report& report) {
  const auto& host = snapshot.node.host;
  const auto& cuda = snapshot.node.cuda;

  if (cuda && (cuda->kernel_module || cuda->library)) {
    Strings parts;
    if (cuda->kernel_module) parts.push_back("kernel module " + cuda->kernel_module->text());
    if (cuda->driver_cuda) parts.push_back("CUDA up to " + cuda->driver_cuda->text());
    if (cuda->library) parts.push_back(cuda->library->real_path);
    layout.fact("Driver", join(parts, "  "));
  }
  for (const auto& device : cuda && cuda->devices ? *cuda->devices : std::vector<CudaDevice>{}) {
    layout.fact(formatted("GPU {}", device.index),
                formatted("{}  {}  {}  {}", device.name, device.capability, size_text(device.memory_bytes),
                          device.address ? device.address->text() : ""));
  }
  for (const auto& device : report.devices) {
    if (device.vendor == Vendor::nvidia) continue;
    const auto place = device.vendor == Vendor::intel
                           ? formatted("card {} tile {}", device.card, ranges_text(device.tiles))
                       : device.vendor == Vendor::amd ? device.arch
                                                      : formatted("module {}", device.card);
    layout.fact(device.label(),
                formatted("{}  {}  {}", device.name, place, device.address ? device.address->text() : ""));
  }
  if (!host || !host->accelerators || !report.devices.empty()) return;
  for (const auto& card : *host->accelerators) {
    layout.fact("On the bus", formatted("{}  {} {}  {}", card.address, enum_name(card.vendor), card.id,
                                        card.driver.empty() ? "no driver" : "driver " + card.driver));
  }
}

void write_software(Layout& layout, const Software& software, bool verbose) {
  const auto& environment = software.environment;
  Strings parts{environment ? environment->name : software.target};
  if (environment && environment->python_version) parts.push_back("Python " + environment->python_version->text());
  for (const auto& package : software.packages) {
    if (package.role == Role::framework) parts.push_back(formatted("{} {}", package.name, package.version));
    if (package.cuda && (package.role == Role::framework || software.packages.size() == 1) &&
        !package.version.contains("+cu"))
      parts.back() += formatted(" (CUDA {})", *package.cuda);
  }
  layout.fact(!environment                                  ? "Software"
              : environment->kind == EnvironmentKind::wheel ? "Wheel"
                                                            : "Environment",
              join(parts, "  "));
  for (const auto& package : verbose ? software.packages : std::vector<Package>{}) {
    layout.fact("", formatted("{} {} in {}", package.name, package.version, package.location));
    for (const auto& component : package.components) {
      layout.fact("", formatted("- {} {} {}", component.id, component.version ? component.version->text() : "",
                                component.file.path));
    }
  }
}

constexpr std::array cell_texts{"ok", "?", "JIT", "warn", "FAIL"};

Style style_of_cell(std::string_view cell) {
  return cell == "ok" ? Style::green : cell == "FAIL" ? Style::red : cell == "no" ? Style::faint : Style::yellow;
}

std::string driver_text(const GpuTarget& gpu) {
  const auto& driver = gpu.driver;
  if (gpu.vendor != Vendor::nvidia) return "";
  return driver.release ? std::to_string(driver.release->major()) : driver.cuda ? "CUDA " + driver.cuda->text() : "?";
}

// Against GPUs that the user may not have, or need not ask for, a gap is no failure.
std::string cell_text(Cell cell, bool only_informs) {
  if (only_informs && (cell == Cell::fail || cell == Cell::warn)) return cell == Cell::fail ? "no" : "partly";
  return cell_texts.at(static_cast<std::size_t>(cell));
}

void write_offers(Layout& layout, const Report& report) {
  const auto packages = mapped(report.columns, &Column::package);
  std::vector<Strings> rows{{"partition", "type", "GPU", "", "nodes", "driver"}};
  append(rows.front(), packages);
  for (const auto& offer : report.targets.offers) {
    const auto& models = offer.models;
    const auto kinds = models.size() > 2 ? "several" : join(mapped(models, &GpuTarget::kind), "|");
    Strings row{offer.partition,
                offer.type.empty() ? "-" : offer.type,
                models.size() == 1 ? models[0].name : "?",
                kinds,
                formatted("{} x {}", offer.nodes, offer.per_node),
                models.empty() ? "?" : driver_text(models[0])};
    for (const auto& package : packages) {
      const auto cell = offer.cells.find(package);
      row.push_back(cell_text(cell == offer.cells.end() ? Cell::unknown : cell->second,
                              report.targets.is_free_choice && report.status() != Status::fail));
    }
    rows.push_back(std::move(row));
  }
  layout.table(rows, packages.empty() ? 5 : 6, packages.empty() ? nullptr : style_of_cell);
}

void write_table(Layout& layout, const Report& report) {
  if (report.targets.source == TargetSource::cluster) return write_offers(layout, report);
  if (report.columns.empty() || report.targets.gpus.empty()) return;
  std::vector<Strings> rows{{"GPU", "", "driver"}};
  append(rows.front(), mapped(report.columns, &Column::package));
  for (const auto& gpu : report.targets.gpus) {
    Strings row{gpu.name.empty() ? "capability" : gpu.name, gpu.kind() == gpu.name ? "" : gpu.kind(), driver_text(gpu)};
    for (const auto& column : report.columns)
      row.push_back(cell_text(column.cells[rows.size() - 1], report.targets.source == TargetSource::generations));
    rows.push_back(std::move(row));
  }
  layout.table(rows, 3, style_of_cell);
}

}  // namespace

std::string check_text(const Snapshot& snapshot, const Report& report, TextOptions options) {
  Layout layout(options.colour);
  if (snapshot.script) layout.fact("Script", snapshot.script->path);
  if (snapshot.context.container) layout.fact("Image", snapshot.context.container->image);
  write_host(layout, snapshot);
  write_devices(layout, snapshot, report);
  if (const auto& toolkit = snapshot.context.toolkit)
    layout.fact("Toolkit", formatted("CUDA {}  {}", toolkit->version.value_or(Version()), toolkit->folder));
  if (snapshot.software) {
    for (const auto& software : snapshot.software->targets) write_software(layout, software, options.verbose);
  }
  write_table(layout, report);
  write_findings(layout, report.findings, options.verbose);
  if (const auto ticket = ticket_text(snapshot, report); !ticket.empty() && in_job(snapshot.context.variables)) {
    layout.blank_line();
    layout.fact("For a ticket", ticket);
  }
  write_result(layout, report);
  return layout.text();
}

}  // namespace gpuready
