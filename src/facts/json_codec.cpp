#include "facts/json_codec.hpp"

#include <nlohmann/json.hpp>

#include "facts/documents.hpp"

namespace gpuready {
namespace {

// What nlohmann's parser calls for each value.
class TreeBuilder {
 public:
  explicit TreeBuilder(std::size_t size_bytes) : size_bytes_(size_bytes) {}

  bool null() { return put({}); }
  bool boolean(bool value) { return put(to_tree(value)); }
  bool number_integer(std::int64_t value) { return put(to_tree(value)); }
  bool number_unsigned(std::uint64_t value) { return put(to_tree(value)); }
  bool number_float(double /*value*/, const std::string& text) { return put({TreeKind::number, text}); }
  bool string(std::string& text) { return put({TreeKind::text, std::move(text)}); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*count*/) { return open(TreeKind::record); }
  bool start_array(std::size_t /*count*/) { return open(TreeKind::list); }
  bool end_object() { return end_array(); }

  bool end_array() {
    auto whole = std::move(open_.back());
    open_.pop_back();
    return put(std::move(whole));
  }

  bool key(std::string& name) {
    open_.back().names.push_back(std::move(name));
    return true;
  }

  [[noreturn]] bool parse_error(std::size_t place, const std::string& /*token*/,
                                const nlohmann::json::exception& error) const {
    constexpr int number_overflow = 406;
    if (error.id == number_overflow) throw Damaged("holds a number that is too large");
    throw Damaged(place > size_bytes_ ? "is cut short" : formatted("is not JSON, from byte {} on", place));
  }

  Tree take() { return std::move(open_.front().items.front()); }

 private:
  bool open(TreeKind kind) {
    if (open_.size() > deepest_json) throw Damaged(formatted("is nested deeper than {} levels", deepest_json));
    open_.push_back({kind});
    return true;
  }

  bool put(Tree item) {
    open_.back().items.push_back(std::move(item));
    return true;
  }

  std::size_t size_bytes_;
  // The first holds the whole text's value.
  std::vector<Tree> open_{1};
};

}  // namespace

nlohmann::ordered_json to_json(const Tree& tree) {
  using Json = nlohmann::ordered_json;
  if (tree.kind == TreeKind::none) return nullptr;
  if (tree.kind == TreeKind::truth) return tree.value == "true";
  if (tree.kind == TreeKind::number)
    return tree.value.starts_with('-') ? Json(parse_number<std::int64_t>(tree.value).value())
                                       : Json(parse_number<std::uint64_t>(tree.value).value());
  if (tree.kind == TreeKind::word || tree.kind == TreeKind::text) return tree.value;
  auto json = tree.kind == TreeKind::list ? Json::array() : Json::object();
  for (std::size_t index = 0; index < tree.items.size(); ++index)
    (tree.kind == TreeKind::list ? json[index] : json[tree.names[index]]) = to_json(tree.items[index]);
  return json;
}

Tree parse_json(std::string_view text) {
  TreeBuilder builder(text.size());
  nlohmann::json::sax_parse(text, &builder);
  return builder.take();
}

std::string profile_json(const std::vector<NodeRecord>& nodes) {
  return to_json(to_tree(Document{.schema = newest_schema, .nodes = nodes}))
             .dump(1, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

}  // namespace gpuready
