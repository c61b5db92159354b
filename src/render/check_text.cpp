#include "base/lists.hpp"
#include "model/placement.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

void fact(Layout& layout, std::string_view name, const std::string& text) {
  layout.paragraph(formatted("{:<13}", name), text, Style::bold);
}

void write_host(Layout& layout, const Snapshot& snapshot) {
  if (!snapshot.node.host) return;
  const auto& host = *snapshot.node.host;
  fact(layout, "gpuready",
       formatted("{}  {}  {}  glibc {}", host.name, host.system, host.machine, host.glibc.value_or(Version())));
  if (const auto& limits = snapshot.context.limits) {
    const auto cores = limits->cores < host.cores ? formatted("{} of {} cores", limits->cores, host.cores)
                                                  : counted(static_cast<std::size_t>(limits->cores), "core");
    const auto memory = size_text(limits->memory_bytes) +
                        (limits->memory_bytes < host.memory_bytes ? " of " + size_text(host.memory_bytes) : "");
    fact(layout, "CPU", formatted("{}  {}  {}", host.cpu_model, cores, memory));
  }
  if (const auto& modules = snapshot.context.modules; modules && !modules->empty())
    fact(layout, "Modules", join(mapped(*modules, &Module::name), " "));
}

void write_devices(Layout& layout, const Snapshot& snapshot, const Report& report) {
  const auto& host = snapshot.node.host;
  const auto& cuda = snapshot.node.cuda;

  if (cuda && (cuda->kernel_module || cuda->library)) {
    Strings parts;
    if (cuda->kernel_module) parts.push_back("kernel module " + cuda->kernel_module->text());
    if (cuda->driver_cuda) parts.push_back("CUDA up to " + cuda->driver_cuda->text());
    if (cuda->library) parts.push_back(cuda->library->real_path);
    fact(layout, "Driver", join(parts, "  "));
  }
  for (const auto& device : cuda && cuda->devices ? *cuda->devices : std::vector<CudaDevice>{}) {
    fact(layout, formatted("GPU {}", device.index),
         formatted("{}  {}  {}  {}", device.name, device.capability, size_text(device.memory_bytes),
                   device.address ? device.address->text() : ""));
  }
  for (const auto& device : report.devices) {
    if (device.vendor == Vendor::nvidia) continue;
    const auto place = device.vendor == Vendor::intel
                           ? formatted("card {} tile {}", device.card, ranges_text(device.tiles))
                       : device.vendor == Vendor::amd ? device.arch
                                                      : formatted("module {}", device.card);
    fact(layout, device.label(),
         formatted("{}  {}  {}", device.name, place, device.address ? device.address->text() : ""));
  }
  if (!host || !host->accelerators || !report.devices.empty()) return;
  for (const auto& card : *host->accelerators) {
    fact(layout, "On the bus",
         formatted("{}  {} {}  {}", card.address, enum_name(card.vendor), card.id,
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
  fact(layout,
       !environment                                  ? "Software"
       : environment->kind == EnvironmentKind::wheel ? "Wheel"
                                                     : "Environment",
       join(parts, "  "));
  for (const auto& package : verbose ? software.packages : std::vector<Package>{}) {
    fact(layout, "", formatted("{} {} in {}", package.name, package.version, package.location));
    for (const auto& component : package.components) {
      fact(layout, "",
           formatted("- {} {} {}", component.id, component.version ? component.version->text() : "",
                     component.file.path));
    }
  }
}

constexpr std::array cell_texts{"ok", "?", "JIT", "warn", "FAIL"};

void write_table(Layout& layout, const Report& report) {
  if (report.columns.empty() || report.targets.gpus.empty()) return;
  // Against GPUs that the user may not have, a gap is no failure.
  const bool only_informs = report.targets.source == TargetSource::generations;
  std::vector<Strings> rows{{"GPU", "", "driver"}};
  append(rows.front(), mapped(report.columns, &Column::package));
  for (const auto& gpu : report.targets.gpus) {
    const auto& driver = gpu.driver;
    const auto driver_text = driver.release ? std::to_string(driver.release->major())
                             : driver.cuda  ? "CUDA " + driver.cuda->text()
                                            : "?";
    Strings row{gpu.name.empty() ? "capability" : gpu.name, gpu.kind() == gpu.name ? "" : gpu.kind(),
                gpu.vendor == Vendor::nvidia ? driver_text : ""};
    for (const auto& column : report.columns) {
      const auto cell = column.cells[rows.size() - 1];
      row.emplace_back(only_informs && cell == Cell::fail   ? "no"
                       : only_informs && cell == Cell::warn ? "partly"
                                                            : cell_texts.at(static_cast<std::size_t>(cell)));
    }
    rows.push_back(std::move(row));
  }
  layout.table(rows, 3, [](std::string_view cell) {
    return cell == "ok" ? Style::green : cell == "FAIL" ? Style::red : cell == "no" ? Style::faint : Style::yellow;
  });
}

void write_result(Layout& layout, const Report& report) {
  Strings counts;
  for (const auto& [status, noun] : {std::pair(Status::fail, "failure"), std::pair(Status::warn, "warning")}) {
    const auto count = static_cast<std::size_t>(std::ranges::count(report.findings, status, &Finding::status));
    if (count > 0) counts.push_back(counted(count, noun));
  }
  if (const auto count = std::ranges::count(report.findings, Status::not_checked, &Finding::status); count > 0)
    counts.push_back(formatted("{} not checked", count));
  layout.blank_line();
  if (counts.empty()) return fact(layout, "Result", "all checks passed");
  fact(layout, "Result",
       formatted("{}. For more: gpuready explain {}", join(counts, ", "), report.findings.front().code));
}

}  // namespace

std::string check_text(const Snapshot& snapshot, const Report& report, TextOptions options) {
  Layout layout(options.colour);
  write_host(layout, snapshot);
  write_devices(layout, snapshot, report);
  if (const auto& toolkit = snapshot.context.toolkit)
    fact(layout, "Toolkit", formatted("CUDA {}  {}", toolkit->version.value_or(Version()), toolkit->folder));
  if (snapshot.software) {
    for (const auto& software : snapshot.software->targets) write_software(layout, software, options.verbose);
  }
  write_table(layout, report);
  write_findings(layout, report.findings, options.verbose);
  write_result(layout, report);
  return layout.text();
}

}  // namespace gpuready
