#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "model/placement.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

void add_host(Sheet& sheet, const Snapshot& snapshot) {
  if (!snapshot.node.host) return;
  const auto& host = *snapshot.node.host;
  sheet.facts.emplace_back("gpuready", formatted("{}  {}  {}  glibc {}", host.name, host.system, host.machine,
                                                 host.glibc.value_or(Version())));
  if (const auto& limits = snapshot.context.limits; limits && !snapshot.script) {
    const auto cores = limits->cores < host.cores ? formatted("{} of {} cores", limits->cores, host.cores)
                                                  : counted(static_cast<std::size_t>(limits->cores), "core");
    const auto memory = size_text(limits->memory_bytes) +
                        (limits->memory_bytes < host.memory_bytes ? " of " + size_text(host.memory_bytes) : "");
    sheet.facts.emplace_back("CPU", formatted("{}  {}  {}", host.cpu_model, cores, memory));
  }
  if (const auto& modules = snapshot.context.modules; modules && !modules->empty())
    sheet.facts.emplace_back("Modules", join(mapped(*modules, &Module::name), " "));
}

void add_devices(Sheet& sheet, const Snapshot& snapshot, const Report& report) {
  const auto& host = snapshot.node.host;
  const auto& cuda = snapshot.node.cuda;

  if (cuda && (cuda->kernel_module || cuda->library)) {
    Strings parts;
    if (cuda->kernel_module) parts.push_back("kernel module " + cuda->kernel_module->text());
    if (cuda->driver_cuda) parts.push_back("CUDA up to " + cuda->driver_cuda->text());
    if (cuda->library) parts.push_back(cuda->library->real_path);
    sheet.facts.emplace_back("Driver", join(parts, "  "));
  }
  for (const auto& device : cuda && cuda->devices ? *cuda->devices : std::vector<CudaDevice>{}) {
    sheet.facts.emplace_back(formatted("GPU {}", device.index),
                             formatted("{}  {}  {}  {}", device.name, device.capability, size_text(device.memory_bytes),
                                       device.address ? device.address->text() : ""));
  }
  for (const auto& device : report.devices) {
    if (device.vendor == Vendor::nvidia) continue;
    const auto place = device.vendor == Vendor::intel
                           ? formatted("card {} tile {}", device.card, ranges_text(device.tiles))
                       : device.vendor == Vendor::amd ? device.arch
                                                      : formatted("module {}", device.card);
    sheet.facts.emplace_back(device.label(),
                             formatted("{}  {}  {}", device.name, place, device.address ? device.address->text() : ""));
  }
  if (!host || !host->accelerators || !report.devices.empty()) return;
  for (const auto& card : *host->accelerators) {
    sheet.facts.emplace_back("On the bus", formatted("{}  {} {}  {}", card.address, enum_name(card.vendor), card.id,
                                                     card.driver.empty() ? "no driver" : "driver " + card.driver));
  }
}

void add_software(Sheet& sheet, const Software& software, bool verbose) {
  const auto& environment = software.environment;
  Strings parts{environment ? environment->name : software.target};
  if (environment && environment->python_version) parts.push_back("Python " + environment->python_version->text());
  for (const auto& package : software.packages) {
    if (package.role == Role::framework) parts.push_back(formatted("{} {}", package.name, package.version));
    if (package.cuda && (package.role == Role::framework || software.packages.size() == 1) &&
        !package.version.contains("+cu"))
      parts.back() += formatted(" (CUDA {})", *package.cuda);
  }
  sheet.facts.emplace_back(!environment                                  ? "Software"
                           : environment->kind == EnvironmentKind::wheel ? "Wheel"
                                                                         : "Environment",
                           join(parts, "  "));
  for (const auto& package : verbose ? software.packages : std::vector<Package>{}) {
    sheet.facts.emplace_back("", formatted("{} {} in {}", package.name, package.version, package.location));
    for (const auto& component : package.components) {
      sheet.facts.emplace_back("", formatted("- {} {} {}", component.id,
                                             component.version ? component.version->text() : "", component.file.path));
    }
  }
}

constexpr std::array cell_texts{"ok", "?", "JIT", "warn", "FAIL"};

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

void add_offers(Sheet& sheet, const Report& report) {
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
  sheet.table = {rows, 6};
}

void add_table(Sheet& sheet, const Report& report) {
  if (report.targets.source == TargetSource::cluster) return add_offers(sheet, report);
  if (report.columns.empty() || report.targets.gpus.empty()) return;
  std::vector<Strings> rows{{"GPU", "", "driver"}};
  append(rows.front(), mapped(report.columns, &Column::package));
  for (const auto& gpu : report.targets.gpus) {
    Strings row{gpu.name.empty() ? "capability" : gpu.name, gpu.kind() == gpu.name ? "" : gpu.kind(), driver_text(gpu)};
    for (const auto& column : report.columns)
      row.push_back(cell_text(column.cells[rows.size() - 1], report.targets.source == TargetSource::generations));
    rows.push_back(std::move(row));
  }
  sheet.table = {rows, 3};
}

}  // namespace

Sheet check_sheet(const Snapshot& snapshot, const Report& report, bool verbose) {
  Sheet sheet{.picture = picture_of(snapshot, report), .findings = report.findings, .status = report.status()};
  if (snapshot.script) sheet.facts.emplace_back("Script", snapshot.script->path);
  if (snapshot.context.container) sheet.facts.emplace_back("Image", snapshot.context.container->image);
  add_host(sheet, snapshot);
  add_devices(sheet, snapshot, report);
  if (const auto& toolkit = snapshot.context.toolkit)
    sheet.facts.emplace_back("Toolkit",
                             formatted("CUDA {}  {}", toolkit->version.value_or(Version()), toolkit->folder));
  if (snapshot.software) {
    for (const auto& software : snapshot.software->targets) {
      if (snapshot.script && !software.image.empty()) sheet.facts.emplace_back("Image", software.image);
      add_software(sheet, software, verbose);
    }
  }
  add_table(sheet, report);
  if (in_job(snapshot.context.variables)) sheet.ticket = ticket_text(snapshot, report);
  return sheet;
}

Sheet comparison_sheet(const Comparison& comparison, const Report& report) {
  Sheet sheet{.facts = {{counted(comparison.size(), "report"), glance_text(comparison)}},
              .table = {{{"outcome", "count", "reports"}}, 3},
              .findings = report.findings,
              .status = report.status()};
  for (const auto& outcome : comparison.outcomes())
    sheet.table.rows.push_back({*outcome.value, std::to_string(outcome.reports.size()),
                                comparison.names_of(outcome, outcome.value == "ready" ? 3 : 30)});
  return sheet;
}

}  // namespace gpuready
