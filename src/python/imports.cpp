#include "python/imports.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr int deepest_import = 200;
constexpr std::size_t most_sources_of_a_package = 400;

Strings stems_of(const Statement& statement, std::string path) {
  for (auto rest = std::string_view(statement.module); rest.starts_with(".."); rest.remove_prefix(1))
    path = parent_of(path);
  Strings stems;
  for (const auto part : words(statement.module, "./")) stems.push_back(path = path_in(path, part));
  for (const auto& name : statement.names) stems.push_back(path_in(path, name));
  return stems;
}

ImportFollower::Guide within(const std::string& package_folder) {
  return {.holder_of =
              [=](std::string_view top) { return top == name_of(package_folder) ? parent_of(package_folder) : ""; },
          .most_sources = most_sources_of_a_package};
}

}  // namespace

bool ImportFollower::has_entry(const std::string& path) {
  const auto [folder, is_new] = folders_.try_emplace(parent_of(path));
  if (is_new) folder->second = files_->list(folder->first).value_or(std::vector<FolderEntry>{});
  return std::ranges::binary_search(folder->second, name_of(path), std::less<>{}, &FolderEntry::name);
}

void ImportFollower::follow(std::string_view source, const std::string& path, bool is_sure) {
  if (guide_.read) guide_.read(source, is_sure);
  const auto statements = statements_in(source, guide_.python);
  if (name_of(path) == "__init__.py" && (source.contains("__getattr__") || source.contains("LazyModule(")))
    lazy_[parent_of(path)] = statements;
  for (const auto& statement : statements) take(statement, path, is_sure && statement.is_sure);
}

void ImportFollower::import(std::string_view name) {
  Statement statement{.module = std::string(before(name, ":")), .is_sure = true};
  if (name.contains(':')) statement.names = {std::string(after(name, ":"))};
  take(statement, "", true);
}

void ImportFollower::take(const Statement& statement, const std::string& importer, bool is_sure) {
  if (!is_sure && !guide_.follows_possible && !statement.module.empty()) return;
  const auto start = statement.module.starts_with('.') ? parent_of(importer)
                     : statement.module.empty()        ? ""
                                                       : guide_.holder_of(before(statement.module, "."));
  const auto stems = start.empty() ? Strings{} : stems_of(statement, start);
  if (guide_.visit) guide_.visit({statement, stems, importer, is_sure});
  for (const auto& stem : stems) open(stem, is_sure);
  if (is_sure && !stems.empty() && !statement.names.empty()) take_lazy_names(parent_of(stems.back()), statement.names);
}

// Such a package lists for type checkers where each of its names comes from.
void ImportFollower::take_lazy_names(const std::string& package, const Strings& names) {
  const auto lazy = lazy_.find(package);
  if (lazy == lazy_.end() || depth_ >= deepest_import) return;
  for (const auto& name : names) {
    const auto sources = filtered(lazy->second, [&](const Statement& one) { return contains(one.names, name); });
    if (sources.size() != 1 || sources[0].is_sure || !seen_.emplace(formatted("{}:{}", package, name), true).second)
      continue;
    ++depth_;
    take({.module = sources[0].module, .names = {name}}, package + "/__init__.py", true);
    --depth_;
  }
}

void ImportFollower::open(const std::string& stem, bool is_sure) {
  if (has_stopped() || depth_ >= deepest_import || seen_.contains({stem, true}) || !seen_.emplace(stem, is_sure).second)
    return;
  auto path = has_entry(stem) && has_entry(stem + "/__init__.py") ? stem + "/__init__.py" : stem + ".py";
  // Many wheels ship Cython's source beside the module that was made from it.
  if (!has_entry(path)) path = stem + ".pyx";
  if (!has_entry(path)) return;
  ++opened_;
  ++depth_;
  follow(files_->read(path, largest_source_bytes).value_or(""), path, is_sure);
  --depth_;
}

std::string read_source(Files& files, const std::string& path) {
  return files.is_regular(path) ? files.read(path, largest_source_bytes + 1).value_or("") : "";
}

std::map<std::string, Reached> modules_reached(Files& files, const std::string& package_folder,
                                               const Strings& imports) {
  std::map<std::string, Reached> reached;
  auto guide = within(package_folder);
  guide.visit = [&](const ImportFollower::Import& import) {
    for (const auto& stem : import.stems)
      reached[stem] = std::max(reached[stem], import.is_sure ? Reached::surely : Reached::possibly);
  };
  // The sure ones first, so that the others cannot use up the files that are read.
  for (const bool follows_possible : {false, true}) {
    guide.follows_possible = follows_possible;
    guide.most_sources /= follows_possible ? 8 : 1;
    ImportFollower follower(files, guide);
    follower.import(name_of(package_folder));
    for (const auto& import : imports) follower.import(import);
  }
  return reached;
}

bool package_mentions(Files& files, const std::string& package_folder, const Strings& texts) {
  bool is_mentioned = false;
  auto guide = within(package_folder);
  guide.most_sources = 32;
  guide.read = [&](std::string_view source, bool) {
    is_mentioned =
        is_mentioned || std::ranges::any_of(texts, [&](const std::string& text) { return source.contains(text); });
  };
  ImportFollower(files, guide).import(name_of(package_folder));
  return is_mentioned;
}

}  // namespace gpuready
