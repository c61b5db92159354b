#include "probes/software/inspect.hpp"

#include <set>

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "collect/probe.hpp"
#include "probes/software/probe.hpp"
#include "probes/software/programs.hpp"

namespace gpuready {
namespace {

struct Listing {
  Strings files;
  // After the files, so that a file with both kinds of name goes by its own.
  Strings links;
  std::vector<BadPath> unreadable;
};

// Like find, it does not follow links to folders.
Listing list_tree(Files& files, const std::string& top) {
  Listing listing;
  for (Strings level{top}; !level.empty();) {
    std::vector<std::expected<std::vector<FolderEntry>, FileError>> contents(level.size());
    in_parallel(level.size(), [&](std::size_t index) { contents[index] = files.list(level[index]); });
    Strings next;
    for (std::size_t index = 0; index < level.size(); ++index) {
      if (!contents[index])
        listing.unreadable.push_back({.path = level[index], .reason = contents[index].error().reason});
      for (const auto& [name, kind] : std::move(contents[index]).value_or(std::vector<FolderEntry>{})) {
        // Nine in ten files of an environment.
        if (name.ends_with(".py") || name.ends_with(".pyc") || name.ends_with(".h") || kind == FileKind::other)
          continue;
        (kind == FileKind::folder ? next
         : kind == FileKind::link ? listing.links
                                  : listing.files)
            .push_back(path_in(level[index], name));
      }
    }
    level = std::move(next);
  }
  std::ranges::sort(listing.files);
  return listing;
}

struct Look {
  std::optional<FileInfo> info;
  std::optional<InspectedFile> file;
  std::optional<std::string> trouble;
};

Look look_at(Files& files, const std::string& path) {
  const auto file = files.open(path);
  if (!file) return {.trouble = file.error().number == EACCES ? std::optional(file.error().reason) : std::nullopt};
  try {
    ByteReader reader(*file);
    if (!is_binary(reader)) return {};
    return {.info = file->info(), .file = read_binary(files, path, reader)};
  } catch (const Damaged& damage) {
    return {.info = file->info(), .trouble = damage.what()};
  }
}

}  // namespace

std::expected<InspectedFile, std::string> inspect_file(Files& files, const std::string& path) {
  const auto file = files.open(path);
  if (!file) return std::unexpected(file.error().reason);
  try {
    ByteReader reader(*file);
    return read_binary(files, path, reader);
  } catch (const Damaged& damage) {
    return std::unexpected(damage.what());
  }
}

std::vector<InspectedFile> inspect_folder(Files& files, const std::string& folder, SoftwareFacts& facts) {
  auto [paths, links, unreadable] = list_tree(files, folder);
  append(contains(unreadable, folder, &BadPath::path) ? facts.bad_inputs : facts.unreadable, unreadable);
  std::vector<InspectedFile> executables;
  append(paths, links);
  std::vector<Look> found(paths.size());
  in_parallel(paths.size(), [&, &names = paths](std::size_t index) { found[index] = look_at(files, names[index]); });
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    auto& [info, file, trouble] = found[index];
    if (info && !seen.insert(info->identity).second) continue;
    if (trouble) (info ? facts.damaged_files : facts.unreadable).push_back({.path = paths[index], .reason = *trouble});
    if (file && !file->code.has_targets()) ++facts.files_without_code;
    if (file && (file->code.has_targets() || file->kind == "executable"))
      (file->code.has_targets() ? facts.files : executables).push_back(std::move(*file));
  }
  return executables;
}

void collect_inspection(const Request& request, Reporter& reporter) {
  Files files;
  Objects objects(files);
  const LoaderSystem system(objects, request.root, request.variables);
  SoftwareFacts facts;
  for (const auto& path : request.targets) {
    reporter.step("reading " + path);
    if (files.is_folder(path)) {
      inspect_folder(files, path, facts);
      continue;
    }
    std::expected<InspectedFile, std::string> file;
    std::optional<std::pair<Process, Opened>> loaded;
    side_by_side({[&] { file = inspect_file(files, path); }, [&] { loaded = load_alone(system, path); }});
    if (!file) {
      facts.bad_inputs.push_back({.path = path, .reason = file.error()});
      continue;
    }
    if (loaded) {
      file->libraries = loaded->first.tree(0);
      file->problems = loaded->second.problems;
    }
    facts.files.push_back(std::move(*file));
  }
  reporter.publish({.launch = {.software = std::move(facts)}});
}

}  // namespace gpuready
