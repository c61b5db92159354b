#include "facts/documents.hpp"

#include "base/files.hpp"
#include "facts/json_codec.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_values = 2'000'000;

// Holds the text to its limits before any of it takes memory, and empties the facts, which are most of a report and
// are never read back.
std::string without_facts(std::string_view text) {
  std::size_t values = 0;
  std::size_t facts_start = 0;
  std::size_t facts_end = 0;
  std::string_view key;
  int depth = 0;
  for (std::size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '"') {
      const auto start = place;
      for (++place; place < text.size() && text[place] != '"';) place += text[place] == '\\' ? 2 : 1;
      key = text.substr(start, place - start);
    } else if (letter == '{' || letter == '[') {
      if (++depth > deepest_json) throw Damaged(formatted("is nested deeper than {} levels", deepest_json));
      if (depth == 2 && key == "\"facts" && facts_start == 0) facts_start = place + 1;
      values += 8;
    } else if (letter == '}' || letter == ']') {
      if (--depth == 1 && facts_start > 0 && facts_end == 0) facts_end = place;
    } else if (letter == ',') {
      ++values;
    }
    if (values > most_values) throw Damaged("has more than the two million values that a report may have");
  }
  return facts_end == 0 ? std::string(text) : std::string(text.substr(0, facts_start)).append(text.substr(facts_end));
}

std::expected<Document, std::string> read_document(const std::string& path) {
  const auto text = Files().read(path, largest_document_bytes + 1);
  if (!text) return std::unexpected(text.error().reason);
  if (text->size() > largest_document_bytes) return std::unexpected("is larger than the 64 MiB that a report may have");
  auto document = parse_document(*text);
  if (document && !document->schema) return std::unexpected("is no report of gpuready's: it has no \"schema\"");
  return document;
}

}  // namespace

std::expected<Document, std::string> parse_document(std::string_view text) {
  if (trim(text).empty()) return std::unexpected("is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return std::unexpected("is UTF-16; save it as UTF-8");
  try {
    const auto tree = parse_json(without_facts(text));
    if (tree.kind != TreeKind::record) return std::unexpected("is no JSON object");
    if (const auto* schema = tree.find("schema");
        schema != nullptr && schema->kind == TreeKind::number && parse_number(schema->value) != newest_schema)
      return std::unexpected(formatted("has format {}, and this gpuready reads format {}; use a newer gpuready",
                                       schema->value, newest_schema));
    Document document;
    take_tree(tree, document, Numbers::counts);
    return document;
  } catch (const Damaged& damage) {
    return std::unexpected(damage.what());
  }
}

std::expected<Document, std::string> read_saved_report(const std::string& path) {
  auto document = read_document(path);
  if (document && (!document->record || !document->findings || document->record->node.machine.empty()))
    return std::unexpected("is no saved check; make one with gpuready check --save FILE");
  return document;
}

std::expected<std::vector<NodeRecord>, std::string> read_profile_file(const std::string& path) {
  auto document = read_document(path);
  if (!document) return std::unexpected(document.error());
  const auto is_measured = [](const NodeRecord& node) { return !node.name.empty() && node.taken.seconds > 0; };
  if (document->record || document->findings || !document->nodes || !std::ranges::all_of(*document->nodes, is_measured))
    return std::unexpected("is no profile");
  return std::move(*document->nodes);
}

std::expected<std::vector<NodeRecord>, std::string> read_nodes(const std::string& path) {
  auto document = read_document(path);
  if (!document) return std::unexpected(document.error());
  if (document->record && !document->record->node.machine.empty()) return std::vector{document->record->node};
  if (document->nodes) return std::move(*document->nodes);
  return std::unexpected("describes no node; make one with gpuready check --save FILE");
}

}  // namespace gpuready
