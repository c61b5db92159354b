#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "cli/commands.hpp"
#include "facts/documents.hpp"
#include "judge/rules.hpp"
#include "model/records.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"

namespace gpuready {
namespace {

constexpr std::size_t block_bytes = 256U << 10U;
constexpr std::size_t largest_unnamed_report_bytes = 4U << 20U;

// A file, a pipe or stdin, from its start to its end.
class Input {
 public:
  explicit Input(const std::string& path)
      : file_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)),
        error_(file_ ? 0 : errno) {}

  // Empty at the end.
  std::string_view next() {
    std::size_t filled = 0;
    while (error_ == 0 && filled < block_.size() && !has_ended_) {
      const auto got = TEMP_FAILURE_RETRY(read(file_.number(), &block_[filled], block_.size() - filled));
      if (got < 0) error_ = errno;
      has_ended_ = got <= 0;
      if (got > 0) filled += static_cast<std::size_t>(got);
    }
    return std::string_view(block_).substr(0, filled);
  }

  // Nothing if there is more than `most`.
  std::optional<std::string> rest(std::string text, std::size_t most) {
    if (struct stat status{}; fstat(file_.number(), &status) == 0 && std::cmp_greater(status.st_size, most))
      return std::nullopt;
    for (auto block = next(); !block.empty(); block = next()) {
      text += block;
      if (text.size() > most) return std::nullopt;
    }
    return text;
  }

  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] bool has_ended() const { return has_ended_ || error_ != 0; }

 private:
  Descriptor file_;
  int error_;
  bool has_ended_ = false;
  std::string block_ = std::string(block_bytes, '\0');
};

ExitCode explain_usage(const Options& options, const std::string& name, std::optional<std::string> text) {
  if (!text) return refuse(name + " is larger than the 256 MiB that a usage log may have");
  strip_controls(*text);
  const auto log = read_usage_log(*text);
  if (!log) return refuse(name + " " + log.error());
  const auto report = judge_usage(*log, name);
  return print(
      options.format == Format::json ? usage_json(*log, report) : usage_text(*log, report, text_options(options)),
      report.exit_code(false));
}

ExitCode print_findings(const Options& options, const std::string& heading, Report report) {
  mask_secrets(report);
  if (options.format == Format::json) return print(findings_json(report), report.exit_code(false));
  Layout layout(text_options(options).colour);
  if (!heading.empty()) layout.paragraph("", heading);
  write_findings(layout, report.findings, options.verbose);
  write_result(layout, report);
  return print(layout.text(), report.exit_code(false));
}

ExitCode explain_report(const Options& options, const std::string& name, const std::optional<std::string>& text) {
  const auto document =
      text ? parse_document(*text) : std::unexpected("is larger than the 64 MiB that a report may have");
  if (!document || !document->findings) return refuse(name + " " + (document ? "has no findings" : document.error()));
  const auto& record = document->record;
  const auto heading = record ? formatted("Saved on {} at {}: {}, {}.", record->node.name, record->node.taken,
                                          record->node.system, gpus_text(record->node))
                              : "";
  return print_findings(options, heading, {.findings = mapped(*document->findings, finding_of)});
}

ExitCode explain_file(const Options& options, const std::string& path) {
  const auto name = path == "-" ? "the input" : shell_word(path);
  Input input(path);
  std::string first(input.next());
  if (first.starts_with("\x1f\x8b") || first.starts_with("\x28\xb5\x2f\xfd") || first.starts_with("PK\x03\x04"))
    return refuse(formatted(
        "{} is compressed, or a spreadsheet's own file; give the plain text, as in: zcat FILE | gpuready explain -",
        name));
  auto start = first.substr(0, 65536);
  strip_controls(start);
  if (is_usage_log(start)) return explain_usage(options, name, input.rest(first, largest_usage_bytes));
  // After a byte-order mark, if there is one.
  const bool may_be_report =
      trim(start).find('{') <= 3 && (start.contains("\"schema\"") || start.contains("\"facts\""));
  if (may_be_report && path.ends_with(".json"))
    return explain_report(options, name, input.rest(first, largest_document_bytes));
  // A job's log may begin with a report too, so only the whole tells.
  while (may_be_report && first.size() < largest_unnamed_report_bytes && !input.has_ended()) first += input.next();
  if (may_be_report && input.has_ended() && parse_document(first)) return explain_report(options, name, first);
  LogReader reader(all_codes());
  for (std::string_view block = first; !block.empty(); block = input.next()) reader.add(block);
  if (input.error() != 0) return refuse(name + " " + FileError::from_errno(input.error()).reason);
  return print_findings(options, "", judge_log(reader.finish(), path == "-" ? name : path, options.question.site));
}

}  // namespace

ExitCode run_explain(const Options& options) {
  const auto pages = all_pages();
  const bool as_json = options.format == Format::json;
  if (options.operands.empty())
    return print(as_json ? pages_json(pages) : page_list_text(pages, text_options(options)));
  const auto& code = options.operands.front();
  if (const auto* page = find_by(pages, lower(code), &Page::code))
    return print(as_json ? pages_json({*page}) : page_text(*page, text_options(options)));
  if (code == "-" || code.find_first_of("./") != std::string::npos || Files().exists(code))
    return explain_file(options, code);
  const auto meant = nearest(code, all_codes());
  return refuse(formatted("{} is no file, and no finding's code. {}`gpuready explain` lists them all.",
                          shell_word(code), meant ? formatted("The nearest is {}; ", *meant) : ""));
}

}  // namespace gpuready
