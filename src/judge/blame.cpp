#include "judge/blame.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

const Module* module_behind(const Context& context, const LibraryChoice& choice) {
  const auto& modules = context.launch.modules;
  if (!modules || choice.reason != LoadReason::ld_library_path) return nullptr;
  const auto found = std::ranges::find_if(
      *modules, [&](const Module& module) { return contains(module.library_folders, choice.entry); });
  return found == modules->end() ? nullptr : &*found;
}

}  // namespace

LibraryChoice choice_behind(const Context& context, const std::string& path) {
  LibraryChoice choice{.name = std::string(name_of(path)), .path = path, .reason = LoadReason::loader_cache};
  for (const auto entry : words(context.variables()["LD_LIBRARY_PATH"], ":")) {
    if (tidy_path(entry) == tidy_path(parent_of(path)))
      return {choice.name, path, LoadReason::ld_library_path, std::string(entry)};
  }
  if (contains(words(context.variables()["LD_PRELOAD"], ": "), path)) choice.reason = LoadReason::ld_preload;
  return choice;
}

std::string origin_text(const Context& context, const LibraryChoice& choice) {
  switch (choice.reason) {
    case LoadReason::ld_library_path: {
      const auto* module = module_behind(context, choice);
      const auto entry = choice.entry.empty() ? "an empty entry (the current folder)" : choice.entry;
      return formatted("{} on LD_LIBRARY_PATH{}", entry,
                       module != nullptr ? ", put there by the module " + module->name : "");
    }
    case LoadReason::ld_preload:
      return "LD_PRELOAD";
    case LoadReason::rpath:
      return "the RPATH entry " + choice.entry;
    case LoadReason::runpath:
      return "the RUNPATH entry " + choice.entry;
    case LoadReason::loader_cache:
    case LoadReason::default_folder:
      return "the system's libraries";
    default:
      return "a path that the package gives";
  }
}

Fixes fixes_without(const Context& context, const LibraryChoice& choice) {
  if (choice.reason == LoadReason::rpath || choice.reason == LoadReason::runpath) {
    return {advice(formatted("Link it again without {} in its run path (-Wl,-rpath).", choice.entry))};
  }
  const bool is_preload = choice.reason == LoadReason::ld_preload;
  const std::string variable = is_preload ? "LD_PRELOAD" : "LD_LIBRARY_PATH";
  const auto entries =
      is_preload ? words(context.variables()[variable], ": ") : split(context.variables()[variable], ':');
  Strings kept;
  for (const auto entry : entries) {
    if (is_preload ? entry != choice.path && entry != choice.name : entry != choice.entry) kept.emplace_back(entry);
  }
  if (kept.size() == entries.size()) {
    return {advice(formatted("Take {} out of {} in the activation script or kernel file that sets it.",
                             is_preload ? choice.path : choice.entry, variable))};
  }
  Fixes fixes;
  if (const auto* module = module_behind(context, choice))
    fixes.push_back(command("module unload " + shell_word(module->name)));
  fixes.push_back(command(formatted("export {}={}", variable, shell_word(join(kept, ":")))));
  return fixes;
}

std::string assignment(const Context& context, const std::string& name) {
  constexpr std::size_t longest = 200;
  const auto value = context.variables()[name];
  return formatted("{}={}{}", name, shell_word(value.substr(0, longest)), value.size() > longest ? "..." : "");
}

Fixes node_fixes(const Context& context, const std::string& for_the_admins) {
  Fixes fixes{advice(for_the_admins.empty()
                         ? "Send this report to the admins. Reinstalling your software will not help."
                         : for_the_admins)};
  const auto& host = context.seen.node.host;
  const auto node = context.job.node.empty() && host ? before(host->name, ".") : context.job.node;
  const auto option = context.scheduler().exclusion;
  if (context.job.exists() && !node.empty() && !option.empty() && context.question.purpose != Purpose::visit)
    fixes.push_back(advice(formatted("Submit again with {}{}", option, shell_word(node))));
  return fixes;
}

Fix unshadow(const Context& context, const Shadow& shadow) {
  if (shadow.source != "PYTHONPATH") return command("export PYTHONNOUSERSITE=1");
  Strings kept;
  for (const auto entry : words(context.variables()["PYTHONPATH"], ":")) {
    if (tidy_path(entry) != shadow.folder) kept.emplace_back(entry);
  }
  return command("export PYTHONPATH=" + shell_word(join(kept, ":")));
}

}  // namespace gpuready
