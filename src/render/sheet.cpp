#include "base/lists.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

void add_host(Sheet& sheet, const Case& seen) {
  if (!seen.node.host) return;
  const auto& host = *seen.node.host;
  sheet.facts.emplace_back("gpuready", formatted("{}  {}  {}  glibc {}", host.name, host.system, host.machine,
                                                 host.glibc.value_or(Version())));
  if (const auto& limits = seen.node.limits; limits && !seen.script) {
    const auto cores = limits->cores < host.cores ? formatted("{} of {} cores", limits->cores, host.cores)
                                                  : counted(static_cast<std::size_t>(limits->cores), "core");
    const auto memory = size_text(limits->memory_bytes) +
                        (limits->memory_bytes < host.memory_bytes ? " of " + size_text(host.memory_bytes) : "");
    sheet.facts.emplace_back("CPU", formatted("{}  {}  {}", host.cpu_model, cores, memory));
  }
  if (const auto& modules = seen.launch().modules; modules && !modules->empty())
    sheet.facts.emplace_back("Modules", join(mapped(*modules, &Module::name), " "));
}

void add_devices(Sheet& sheet, const Case& seen, const Report& report) {
  const auto views = mapped(vendors(), [&](const Vendor& vendor) { return vendor.view(seen); });
  for (const auto& view : views) append(sheet.facts, view.heading);
  for (const auto& device : report.devices)
    sheet.facts.emplace_back(device.label(), formatted("{}  {}  {}", device.name, device.detail,
                                                       device.address ? device.address->text() : ""));
  for (const auto& card : seen.node.bus().first(report.devices.empty() ? seen.node.bus().size() : 0)) {
    sheet.facts.emplace_back("On the bus", formatted("{}  {} {}  {}", card.address, card.vendor, card.id,
                                                     card.driver.empty() ? "no driver" : "driver " + card.driver));
  }
  for (const auto& view : views) append(sheet.facts, view.footing);
}

void add_software(Sheet& sheet, const Software& software, bool verbose) {
  const auto& environment = software.environment;
  Strings parts{environment ? environment->name : software.target};
  if (environment && environment->python_version) parts.push_back("Python " + environment->python_version->text());
  for (const auto& package : software.packages) {
    if (package.role == Role::framework) parts.push_back(formatted("{} {}", package.name, package.version));
    if (!package.toolkit().empty() && (package.role == Role::framework || software.packages.size() == 1) &&
        !package.version.contains("+cu"))
      parts.back() += formatted(" ({})", package.toolkit());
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

std::string driver_text(const GpuKind& gpu) {
  return vendor_named(gpu.vendor).choose_driver == nullptr ? "" : gpu.driver.brief();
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
  for (const auto& offer : report.destination.offers) {
    const auto& models = offer.models;
    const auto kinds = models.size() > 2 ? "several" : join(mapped(models, &GpuKind::kind), "|");
    Strings row{offer.partition,
                offer.type.empty() ? "-" : offer.type,
                models.size() == 1 ? models[0].name : "?",
                kinds,
                formatted("{} x {}", offer.nodes, offer.per_node),
                models.empty() ? "?" : driver_text(models[0])};
    for (const auto& package : packages) {
      const auto cell = offer.cells.find(package);
      row.push_back(cell_text(cell == offer.cells.end() ? Cell::unknown : cell->second,
                              report.destination.is_free_choice && report.status() != Status::fail));
    }
    rows.push_back(std::move(row));
  }
  sheet.table = {rows, 6};
}

void add_table(Sheet& sheet, const Report& report) {
  if (report.destination.source == GpuSource::cluster) return add_offers(sheet, report);
  if (report.columns.empty() || report.destination.gpus.empty()) return;
  std::vector<Strings> rows{{"GPU", "", "driver"}};
  append(rows.front(), mapped(report.columns, &Column::package));
  for (const auto& gpu : report.destination.gpus) {
    Strings row{gpu.name.empty() ? "capability" : gpu.name, gpu.kind() == gpu.name ? "" : gpu.kind(), driver_text(gpu)};
    for (const auto& column : report.columns)
      row.push_back(cell_text(column.cells[rows.size() - 1], report.destination.source == GpuSource::generations));
    rows.push_back(std::move(row));
  }
  sheet.table = {rows, 3};
}

}  // namespace

Sheet check_sheet(const Case& seen, const Report& report, bool verbose) {
  Sheet sheet{.picture = picture_of(seen, report), .findings = report.findings, .status = report.status()};
  if (seen.script) sheet.facts.emplace_back("Script", seen.script->path);
  if (seen.launch().container) sheet.facts.emplace_back("Image", seen.launch().container->image);
  add_host(sheet, seen);
  add_devices(sheet, seen, report);
  for (const auto* software : seen.software()) {
    if (seen.script && !software->image.empty()) sheet.facts.emplace_back("Image", software->image);
    add_software(sheet, *software, verbose);
  }
  add_table(sheet, report);
  if (seen.job.exists()) sheet.ticket = ticket_text(seen, report);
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
