// What an import would load in its turn, as far as the text of the source tells. Nothing is run.
#pragma once

#include <functional>
#include <set>

#include "base/files.hpp"
#include "python/statements.hpp"

namespace gpuready {

// Goes through source files in the order in which Python would.
class ImportFollower {
 public:
  struct Import {
    const Statement& statement;
    // The modules that it may load, as paths without an ending: each package on the way, and each name.
    const Strings& stems;
    // The file that it is in.
    const std::string& importer;
    bool is_sure;
  };

  struct Guide {
    // The folder that holds a top-level module. Empty if it is not to be entered.
    std::function<std::string(std::string_view top)> holder_of;
    std::function<void(const Import&)> visit;
    // It is given each file's text.
    std::function<void(std::string_view source, bool is_sure)> read;
    bool follows_possible = true;
    std::size_t most_sources = 0;
    std::optional<Version> python;
  };

  ImportFollower(Files& files, Guide guide) : files_(&files), guide_(std::move(guide)) {}

  void follow(std::string_view source, const std::string& path, bool is_sure = true);
  // "a.b", or "a.b:c".
  void import(std::string_view name);
  // No more files are opened.
  void stop() { opened_ = guide_.most_sources; }
  [[nodiscard]] bool has_stopped() const { return opened_ >= guide_.most_sources; }

 private:
  void take(const Statement& statement, const std::string& importer, bool is_sure);
  void open(const std::string& stem, bool is_sure);
  void take_lazy_names(const std::string& package, const Strings& names);
  bool has_entry(const std::string& path);

  Files* files_;
  Guide guide_;
  // Most names after `from` are no modules, and one listing answers for all of them.
  std::map<std::string, std::vector<FolderEntry>> folders_;
  std::set<std::pair<std::string, bool>> seen_;
  // What the packages that import on demand would import, by their stems.
  std::map<std::string, std::vector<Statement>> lazy_;
  std::size_t opened_ = 0;
  int depth_ = 0;
};

inline constexpr std::size_t largest_source_bytes = 1U << 20U;

// The start of a file that the user named. Empty unless it is a regular file.
std::string read_source(Files& files, const std::string& path);

enum class Reached : std::uint8_t { never, possibly, surely };

// How a plain import of a package, and then those imports, reach each module in it, by stem.
std::map<std::string, Reached> modules_reached(Files& files, const std::string& package_folder, const Strings& imports);
// Whether the source that a plain import of a package goes through has any of the texts.
bool package_mentions(Files& files, const std::string& package_folder, const Strings& texts);

}  // namespace gpuready
