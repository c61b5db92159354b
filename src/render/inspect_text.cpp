#include <span>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_groups_shown = 8;

std::string entries_text(const CodeGroup& group) {
  Strings names;
  for (const auto& entry : group.entries) add_once(names, entry.text());
  return join(names, " ");
}

void write_code(Layout& layout, const DeviceCode& code, bool verbose) {
  const auto targets = code.architectures();
  Strings isas;
  bool zstd = false;
  for (const auto& group : code.groups) {
    for (const auto& entry : group.entries) {
      if (entry.kind == CodeKind::ptx) add_once(isas, entry.isa_version().text());
      zstd = zstd || entry.zstd;
    }
  }
  const auto of_kind = [&](std::string_view prefix) {
    return join(filtered(targets, [&](const auto& target) { return target.starts_with(prefix); }), " ");
  };
  if (code.empty())
    layout.paragraph("  ", code.stubs > 0 ? formatted("no device code seen, only {}", counted(code.stubs, "link stub"))
                                          : "no device code seen");
  for (const auto& bundle : code.bundles)
    layout.paragraph("  AMD      ",
                     formatted("{}  ({})", join(bundle.architectures, " "), counted(bundle.count, "bundle")));
  if (!code.sycl_architectures.empty()) layout.paragraph("  SYCL     ", join(code.sycl_architectures, " "));
  if (!code.groups.empty()) {
    layout.paragraph("  cubins   ", of_kind("sm_").empty() ? "none" : of_kind("sm_"));
    layout.paragraph("  PTX      ",
                     isas.empty() ? "none" : formatted("{}  (ISA {})", of_kind("compute_"), listed(isas)));
    if (!of_kind("lto_").empty()) layout.paragraph("  LTO-IR   ", of_kind("lto_") + "  (for a later link)");
    Strings notes{counted(code.parts(), "part")};
    if (code.stubs > 0) notes.push_back(counted(code.stubs, "stub") + " dropped");
    if (code.built_with) notes.push_back("built with CUDA " + code.built_with->text());
    if (zstd) notes.emplace_back("zstd (driver 550 or later)");
    layout.paragraph("  holds    ", join(notes, ", "));
  }
  if (code.incomplete) layout.paragraph("  unknown  ", *code.incomplete);
  // The driver chooses in each part, so the union above can mislead.
  const auto shown = code.groups.size() < 2 ? 0
                     : verbose              ? code.groups.size()
                                            : std::min(code.groups.size(), most_groups_shown);
  for (const auto& group : std::span(code.groups).first(shown))
    layout.paragraph(formatted("  {:>6} x ", group.parts), entries_text(group));
  if (shown > 0 && shown < code.groups.size())
    layout.paragraph("           ", formatted("and {} more sets; -v shows all", code.groups.size() - shown));
}

std::string reason_text(const LibraryChoice& library) {
  constexpr std::array reasons{
      "by path",     "already loaded", "LD_PRELOAD",          "RPATH",    "LD_LIBRARY_PATH", "RUNPATH",
      "ld.so.cache", "default folder", "preloaded by Python", "not found"};
  if (library.reason == LoadReason::not_found && is_driver_library(library.name)) return "from the GPU node's driver";
  return reasons.at(static_cast<std::size_t>(library.reason));
}

std::string problem_text(const LoadProblem& problem) {
  const auto requester = name_of(problem.requester);
  if (problem.fault == LoadFault::damaged) return formatted("{} {}", problem.requester, problem.need);
  if (problem.fault == LoadFault::missing_library) {
    return formatted("{} needs {}; searched {}", requester, problem.need,
                     problem.searched.empty() ? "the system's libraries"
                                              : join(problem.searched, ", ") + " and the system's libraries");
  }
  return formatted("{} needs {}, which {}", requester, problem.need,
                   problem.provider ? problem.provider->path + " lacks" : "no library has");
}

void write_libraries(Layout& layout, const InspectedFile& file, bool verbose) {
  if (!file.libraries.empty()) layout.paragraph("  loads", "");
  for (const auto& [depth, library] : file.libraries) {
    if (library.reason == LoadReason::already_loaded && !verbose) continue;
    const auto folder = library.path.empty() || library.reason == LoadReason::already_loaded
                            ? ""
                            : "  " + tidy_path(parent_of(library.path));
    const auto indent = 2 + (2 * static_cast<std::size_t>(std::min(depth, 12)));
    layout.paragraph(std::string(indent, ' '), formatted("{}{}  [{}]", library.name, folder, reason_text(library)),
                     Style::plain, indent + 4);
  }
  for (const auto& problem : file.problems) layout.paragraph("  unmet    ", problem_text(problem), Style::red);
}

}  // namespace

std::string inspect_text(const Case& seen, const Report& report, TextOptions options) {
  Layout layout(options.colour);
  const auto software = seen.launch().software.value_or(SoftwareFacts{});
  for (const auto& file : software.files) {
    layout.blank_line();
    layout.paragraph("", formatted("{}  ({})", file.path, trim(file.machine + " " + file.kind)));
    write_code(layout, file.code, options.verbose);
    write_libraries(layout, file, options.verbose);
  }
  if (software.files_without_code > 0 || (software.files.empty() && report.findings.empty())) {
    layout.blank_line();
    layout.paragraph("", formatted("No device code seen in {}.",
                                   counted(software.files_without_code,
                                           software.files.empty() ? "binary file" : "other binary file")));
  }
  write_findings(layout, report.findings, options.verbose);
  const auto text = trim(layout.text());
  return text.empty() ? "" : std::string(text) + "\n";
}

}  // namespace gpuready
