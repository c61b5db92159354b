#include "probes/software/python/imports.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_files = 64;
constexpr std::size_t largest_source_bytes = 256U << 10U;

// Dotted names. An import inside try, if or def is indented, and so may never run.
Strings imported_by(std::string_view source) {
  Strings modules;
  bool in_string = false;
  for (const auto line : words(source.starts_with("\xef\xbb\xbf") ? source.substr(3) : source, "\r\n")) {
    const bool counts = !in_string && line.front() != ' ' && line.front() != '\t';
    for (const auto* quotes : {R"(""")", "'''"}) {
      for (auto rest = line; rest.contains(quotes); rest = after(rest, quotes)) in_string = !in_string;
    }
    for (const auto statement : words(counts ? before(line, "#") : "", ";")) {
      const auto parts = words(statement);
      if (!parts.empty() && statement.contains(':')) break;
      if (parts.size() > 2 && parts[0] == "from") modules.emplace_back(parts[1]);
      for (const auto item : words(parts.size() > 1 && parts[0] == "import" ? after(statement, "import") : "", ","))
        modules.emplace_back(before(trim(item), " "));
    }
  }
  return modules;
}

}  // namespace

Strings imports_of(Files& files, const std::string& program, const Strings& command) {
  Strings modules;
  std::string folder = ".";
  const auto read = [&](const std::string& path) {
    for (const auto& name : imported_by(files.text(path, largest_source_bytes))) {
      if (modules.size() < 4096) add_once(modules, name);
    }
  };
  const bool is_python = name_of(program).starts_with("python");
  if (!is_python) read(program);
  // Only a launcher's script is run. Any other .py among the arguments is data.
  bool takes_script =
      is_python || is_among(name_of(program), "torchrun accelerate deepspeed horovodrun conda mamba micromamba");
  for (std::size_t index = 1; index < command.size() && takes_script; ++index) {
    const auto& word = command[index];
    const auto& option = command[index - 1];
    if (option == "-c") append(modules, imported_by(word));
    if (option == "-m") modules.push_back(word);
    if (word.ends_with(".py")) {
      folder = parent_of(word);
      read(word);
    }
    takes_script =
        option != "-c" && !word.ends_with(".py") && (option != "-m" || word.starts_with("torch.distributed."));
  }
  for (std::size_t index = 0; index < std::min(modules.size(), most_files); ++index) {
    auto path = modules[index];
    std::ranges::replace(path, '.', '/');
    if (path.starts_with('/')) continue;
    for (const auto* ending : {".py", "/__init__.py"}) read(path_in(folder, path + ending));
  }
  Strings tops;
  for (const auto& name : modules) add_once(tops, before(name, "."));
  std::erase(tops, "");
  return tops;
}

}  // namespace gpuready
