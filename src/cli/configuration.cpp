#include "cli/configuration.hpp"

#include <toml++/toml.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/spelling.hpp"
#include "base/watchdog.hpp"
#include "cli/console.hpp"
#include "facts/documents.hpp"
#include "judge/catalogue.hpp"
#include "model/gpu_labels.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_file_bytes = 1U << 20U;
constexpr int most_dots = 10000;

[[noreturn]] void reject(const toml::source_region& place, const std::string& message) {
  throw std::invalid_argument(formatted("{}: {}", place.begin.line, message));
}

void expect_among(const toml::source_region& place, std::string_view word, const Strings& allowed, const char* what) {
  if (contains(allowed, word)) return;
  const auto meant = nearest(word, allowed);
  reject(place, formatted("unknown {} {}; {}", what, shell_word(word),
                          meant ? formatted("did you mean {}?", *meant) : "there are " + listed(allowed, 10)));
}

std::string text(const toml::node& node) {
  if (!node.is_string()) reject(node.source(), "this value must be text in quotes");
  return node.value_or(std::string());
}

Strings texts(const toml::node& node) { return node.is_array() ? mapped(*node.as_array(), text) : Strings{text(node)}; }

const toml::table& table(const toml::node& node, const Strings& keys = {}) {
  if (!node.is_table()) reject(node.source(), "this must be a table" + (keys.empty() ? "" : " with " + listed(keys)));
  for (const auto& [key, value] : *node.as_table()) {
    if (!keys.empty()) expect_among(key.source(), key.str(), keys, "key");
  }
  return *node.as_table();
}

Version driver(const toml::node& node) {
  const auto release = parse_driver_release(node.is_integer() ? std::to_string(node.value_or(0)) : text(node));
  if (!release) reject(node.source(), no_driver_release);
  return *release;
}

void read_hardware(const toml::node& node, Hardware& hardware) {
  const auto* gpus = node.is_table() ? table(node, {"gpu", "driver"}).get("gpu") : &node;
  if (const auto* release = node.is_table() ? node.as_table()->get("driver") : nullptr)
    hardware.driver = driver(*release);
  if (gpus == nullptr) return;
  hardware.gpus = texts(*gpus);
  for (const auto& name : hardware.gpus) {
    if (gpus_named(name).empty())
      reject(gpus->source(), formatted("{} is no GPU that gpuready knows; give its compute capability, as in \"8.6\"",
                                       shell_word(name)));
  }
}

void read_job(const toml::node& node, const std::string& folder, SiteSettings& site) {
  for (const auto& [key, value] : table(node, {"account", "partition", "modules", "gpu_request", "templates"})) {
    if (key == "account") site.account = text(value);
    if (key == "partition") site.partition = text(value);
    if (key == "modules") site.modules = texts(value);
    if (key == "templates") site.templates = path_in(folder, text(value));
    if (key != "gpu_request") continue;
    const Strings styles{"gres", "gpus-per-node", "gpus", "constraint"};
    expect_among(value.source(), text(value), styles, "way to ask");
    site.request_style = static_cast<RequestStyle>(std::ranges::find(styles, text(value)) - styles.begin());
  }
}

// A program is found from the file that names it, never from PATH or the current folder.
void read_probes(const toml::node& node, const std::string& folder, SiteSettings& site) {
  for (const auto& [name, settings] : table(node)) {
    const auto* given = settings.is_table() ? table(settings, {"command"}).get("command") : &settings;
    auto command = given == nullptr ? Strings{} : texts(*given);
    if (command.empty() || command[0].empty())
      reject(settings.source(), "a probe needs a command, as in: command = \"/opt/probes/scratch\"");
    command[0] = path_in(folder, command[0]);
    site.probes[std::string(name.str())] = command;
  }
}

void read_findings(const toml::node& node, SiteSettings& site) {
  const auto codes = all_codes();
  for (const auto& [code, settings] : table(node)) {
    if (!code.str().starts_with("site-")) expect_among(code.source(), code.str(), codes, "finding code");
    auto& policy = site.findings[std::string(code.str())];
    for (const auto& [key, value] : table(settings, {"advice", "silence"})) {
      if (key == "advice") policy.advice = text(value);
      if (key == "silence" && !value.is_boolean())
        reject(value.source(), "silence must be true or false, without quotes");
      if (key == "silence") policy.is_silent = value.value_or(false);
    }
  }
}

void read_file(const toml::table& file, const std::string& folder, SiteSettings& site) {
  for (const auto& [key, value] :
       table(file, {"format", "driver", "support", "labels", "partitions", "job", "findings", "profile", "probes"})) {
    if (key == "format" && value.value_or(0) != 1) reject(value.source(), "this gpuready reads only format = 1");
    if (key == "driver") site.driver = driver(value);
    if (key == "support") site.support = text(value);
    if (key == "profile") site.profile = path_in(folder, text(value));
    if (key == "probes") read_probes(value, folder, site);
    if (key == "job") read_job(value, folder, site);
    if (key == "findings") read_findings(value, site);
    if (key != "labels" && key != "partitions") continue;
    for (const auto& [name, hardware] : table(value))
      read_hardware(hardware,
                    key == "labels" ? site.labels[lower(name.str())] : site.partitions[std::string(name.str())]);
  }
}

std::expected<SiteSettings, std::string> read_configuration(const Strings& named) {
  Files files;
  const auto own =
      variable("XDG_CONFIG_HOME").starts_with('/') ? variable("XDG_CONFIG_HOME") : variable("HOME") + "/.config";
  Strings paths{variable("GPUREADY_SYSROOT") + "/etc/gpuready/config.toml", variable("GPUREADY_SITE_CONFIG"),
                own.starts_with('/') ? own + "/gpuready/config.toml" : ""};
  append(paths, named);
  SiteSettings site;
  for (const auto& path : paths) {
    const bool is_named = &path - paths.data() >= 3 || (&path == &paths[1] && !path.empty());
    note_step("reading " + path);
    if (!is_named && (path.empty() || !files.exists(path))) continue;
    const auto content = files.read(path, largest_file_bytes + 1);
    if (!content || content->size() > largest_file_bytes)
      return std::unexpected(
          formatted("{} {}", shell_word(path), content ? "is larger than 1 MiB" : content.error().reason));
    if (content->contains('\0'))
      return std::unexpected(formatted("{}:1: this is not UTF-8; save it as UTF-8, not as UTF-16", path));
    // toml++ limits the nesting of values, and recurses without a limit over the parts of a dotted key.
    if (std::ranges::count(*content, '.') > most_dots)
      return std::unexpected(formatted("{} has more than the 10,000 dots that are read", shell_word(path)));
    try {
      read_file(toml::parse(*content), files.real_path(parent_of(path)), site);
    } catch (const toml::parse_error& error) {
      const auto lines = split(*content, '\n');
      const auto number = error.source().begin.line;
      const auto line = number > 0 && number <= lines.size() ? lines[number - 1] : "";
      return std::unexpected(
          formatted("{}:{}: {}", path, number,
                    as_typed(line) != line ? "this line has a typographic quote, dash or space" : error.description()));
    } catch (const std::invalid_argument& error) {
      return std::unexpected(formatted("{}:{}", path, error.what()));
    }
  }
  return site;
}

}  // namespace

std::expected<void, std::string> read_settings(Options& options) {
  auto site = read_configuration(options.configurations);
  if (!site) return std::unexpected(site.error());
  options.question.site = std::move(*site);
  note_whole_nodes(options.question.site);
  for (const auto& path : options.node_files) {
    note_step("reading " + path);
    const auto nodes = read_nodes(path);
    if (!nodes) return std::unexpected(formatted("--node: {} {}", shell_word(path), nodes.error()));
    append(options.question.nodes, *nodes);
  }
  note_step("looking at the files that were named");
  return {};
}

}  // namespace gpuready
