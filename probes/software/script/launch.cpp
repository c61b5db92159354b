#include "probes/software/script/launch.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/spelling.hpp"
#include "probes/software/command.hpp"
#include "probes/software/script/container.hpp"
#include "probes/software/script/setup.hpp"
#include "script/containers.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_launches = 4;

using Words = std::span<const ShellWord>;

bool has_room(Walk& walk) {
  if (walk.facts.launches.size() < most_launches) return true;
  walk.note({.what = "starts software in a fifth setting, and four are checked"});
  return false;
}

void launch_container(Walk& walk, Words words) {
  walk.starts_other_software = true;
  auto [start, doubt] = follow_container(walk.files, walk.shell.state, words, walk.shell.modules.path());
  if (!start) return walk.note({.what = std::move(doubt)});
  if (!doubt.empty()) walk.blur(std::move(doubt));
  start->line = walk.line;
  if (!contains(walk.facts.launches, start->container, &SoftwareStart::container) && has_room(walk))
    walk.facts.launches.push_back(std::move(*start));
}

// Where a folder holds no Python at all, the script will be submitted from another.
void look_for_source(Walk& walk, Words words) {
  const auto torchrun = torchrun_length(words);
  const auto own = words.subspan(std::max<std::size_t>(torchrun, 1));
  const auto word = std::ranges::find_if(
      own, [](const ShellWord& one) { return is_among(one.text, "-m -c") || one.text.ends_with(".py"); });
  const bool is_argument =
      word != own.begin() && !(word - 1)->text.starts_with('-') && torchrun == 0 && (word - 1)->text != "launch";
  if (word == own.end() || word->text.starts_with('-') || is_argument) return;
  const auto typed = walk.shell.state.expand(*word);
  const auto path = typed ? walk.shell.state.locate(*typed) : std::nullopt;
  if (!path || walk.files.exists(*path) || walk.may_have_made(*path, walk.made_files)) return;
  const auto others =
      mapped(walk.files.glob(parent_of(*path), "*.py"), [](const auto& one) { return std::string(name_of(one)); });
  if (others.empty() && !typed->starts_with('/')) return;
  const auto meant = nearest(name_of(*path), others);
  walk.note({.what = formatted("runs {}, which was not found here{}", shell_word(*typed),
                               meant ? "; there is " + shell_word(*meant) : "")});
}

void launch_program(Walk& walk, const std::string& typed) {
  const auto& shell = walk.shell;
  const bool has_path = typed.contains('/');

  if (!has_path && !shell.is_python_known) {
    walk.starts_other_software = true;
    return;
  }
  const auto path =
      has_path ? shell.state.locate(typed) : walk.files.find_program(typed, shell.state.variables["PATH"]);
  const bool exists = path && walk.files.exists(*path);
  const auto started = exists ? classify_program(walk.files, *path, shell.state.known_variables()) : StartedProgram{};
  const bool is_inherited =
      exists ? started.kind == ProgramKind::python && contains(words(shell.doubted_path, ":"), parent_of(*path))
             : typed.starts_with("python");
  if (is_inherited && !has_path && !shell.python_doubt.empty()) {
    walk.starts_other_software = true;
    return walk.note({.what = formatted("starts {}, and {}", shell_word(typed), shell.python_doubt),
                      .fix = "Activate the environment in the script, just before that line."});
  }
  if (!exists) return walk.note({.what = formatted("starts {}, which was not found here", shell_word(typed))});
  if (started.kind == ProgramKind::script)
    walk.note({.what = formatted("starts {}, whose own steps are not followed", shell_word(typed))});
  if (started.kind != ProgramKind::system && !started.target.empty()) add_launch(walk, started.target);
}

// The command inside, or nothing.
Words enter_managed(Walk& walk, const ManagedCall& call) {
  walk.starts_other_software = true;
  if (!call.is_conda) {
    walk.note({.what = formatted("leaves it to {} to choose the environment", call.manager),
               .fix = formatted("Check it as the job starts: {} run gpuready run -- COMMAND", call.manager)});
    return {};
  }
  if (!call.environment) return unwrapped(call.command);
  const auto name = walk.shell.state.expand(*call.environment);
  // It lasts only for this command, so a condition does not matter.
  if (const auto found = name ? walk.shell.state.find_environment(*name) : std::nullopt) {
    activate(walk, found->environment);
  } else {
    activate_named(walk, name);
  }
  return unwrapped(call.command);
}

// A new shell has the variables, and none of the functions.
std::optional<std::string> enter_shell(Walk& walk, Words words) {
  const auto option = std::ranges::find_if(words, [](const ShellWord& word) { return has_letter(word.text, 'c'); });
  const auto is_option = [](const ShellWord& word) { return word.text.starts_with('-'); };
  if (words.end() - option != 2 || !std::ranges::all_of(words.begin() + 1, option, is_option)) return std::nullopt;
  const auto& word = words.back();
  auto text = walk.shell.state.expand(word);
  if (!text && word.text.starts_with('$')) return text;
  if (!text) text = unmarked(word.text);
  const auto has_option = [&](char letter) {
    return std::any_of(words.begin(), option + 1, [&](const ShellWord& one) { return has_letter(one.text, letter); });
  };
  walk.shell.has_conda = has_option('i') || contains(walk.exported_functions, "conda");
  walk.shell.minds_unset = false;
  walk.shell.is_inner = true;
  start_shell(walk, has_option('l') || contains(words, "--login", &ShellWord::text));
  return text;
}

bool changes_environment(std::string_view name, Words words) {
  const auto has_word = [&](const char* word) { return contains(words, word, &ShellWord::text); };
  if (name.starts_with("pip") || has_word("pip")) return has_word("install");
  return name == "virtualenv" || has_word("venv") ||
         (is_among(name, "uv pixi poetry pdm") && (has_word("sync") || has_word("install") || has_word("add")));
}

}  // namespace

void add_launch(Walk& walk, const std::string& target) {
  auto& launches = walk.facts.launches;
  auto variables = walk.shell.state.known_variables();
  if (launches.empty() || launches.back().variables.values != variables.values || !launches.back().container.empty()) {
    if (!has_room(walk)) return;
    launches.push_back({.variables = std::move(variables)});
  }
  add_once(launches.back().targets, target);
}

std::optional<std::string> launch(Walk& walk, const ShellCommand& command) {
  auto& state = walk.shell.state;

  const auto changes = changes_by_launchers(command.words);
  if (!state.prepare(command.assignments, changes)) walk.blur("gives a search path a value that only the job can tell");
  if (changes.enters_container) {
    launch_container(walk, {});
    return std::nullopt;
  }
  auto words = unwrapped(command.words);
  if (const auto call = read_managed_call(words)) words = enter_managed(walk, *call);
  if (words.empty() || is_housekeeping(words.front().text)) return std::nullopt;
  const auto as_text = [&](const ShellWord& word) { return state.expand(word).value_or(word.text); };
  words = words.subspan(wrapper_length(walk.files, mapped(words, as_text), state.variables));
  const auto typed = state.expand(words.front());
  // Those words may be secrets.
  const bool is_value = typed && (is_assignment(*typed) ||
                                  (!command.assignments.empty() && command.assignments.back().raw.ends_with('=') &&
                                   !walk.files.find_program(*typed, state.variables["PATH"]) && !typed->contains('/')));
  if (!typed || is_value || (typed->contains(' ') && words.front().raw.find_first_of("\"'\\") == std::string::npos)) {
    walk.note({.what = "starts a program that only the job can tell"});
    walk.has_made_anything = true;
    return std::nullopt;
  }
  if (words.size() == 2 && is_among(words[1].text, "--version -V")) return std::nullopt;
  const auto name = name_of(*typed);
  if (auto text = is_bourne_shell(name) ? enter_shell(walk, words) : std::nullopt) return text;
  if (changes_environment(name, words)) {
    walk.unfollowed("changes the environment as the job runs");
    add_once(walk.changed_environments, walk.shell.prefix());
  } else if (is_container_runtime(name)) {
    launch_container(walk, words);
  } else if (!name.starts_with("pip") && !(words.size() > 2 && words[2].text == "pip")) {
    if (name.starts_with("python") || is_among(name, "torchrun accelerate deepspeed")) look_for_source(walk, words);
    launch_program(walk, *typed);
  }
  walk.has_made_anything = true;
  return std::nullopt;
}

}  // namespace gpuready
