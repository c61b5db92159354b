#include "probes/software/script/launch.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/spelling.hpp"
#include "collect/variables.hpp"
#include "probes/software/command.hpp"
#include "probes/software/script/container.hpp"
#include "probes/software/script/setup.hpp"
#include "python/call.hpp"
#include "python/program.hpp"
#include "shell/containers.hpp"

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
  auto [start, doubt, fix] =
      follow_container(walk.files, walk.setting, mapped(words, &ShellWord::text), walk.shell.modules.path());
  if (!start) return walk.note({.what = std::move(doubt), .fix = std::move(fix)});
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
  const auto typed = if_known(word->text);
  const auto path = typed ? walk.setting.locate(*typed) : std::nullopt;
  if (!path || walk.files.exists(*path) || walk.may_have_made(*path, walk.made_files)) return;
  const auto others =
      mapped(walk.files.glob(parent_of(*path), "*.py"), [](const auto& one) { return std::string(name_of(one)); });
  if (others.empty() && !typed->starts_with('/')) return;
  const auto meant = nearest(name_of(*path), others);
  walk.note({.what = formatted("runs {}, which was not found here{}", shell_word(*typed),
                               meant ? "; there is " + shell_word(*meant) : ""),
             .fix = unless_on_nodes});
}

// The branches of an unknown condition have left different folders before the one that has it.
bool may_be_another(const Walk& walk, const std::string& name) {
  const auto path = walk.setting.variables["PATH"];
  return path.contains(differing_mark) &&
         !walk.files.find_program(name, known_entries(path.substr(0, path.find(differing_mark))));
}

Program program_started(Walk& walk, const std::string& path, Words words) {
  const auto call = python_call_of(walk.files, path, mapped(words, &ShellWord::text));
  const auto folder = walk.setting.locate(".");
  if (!folder || !is_known(call.source) || contains(walk.made_files, name_of(call.source))) return {.is_dynamic = true};
  auto program = program_called(walk.files, call, *folder).program;
  // The job may add what is missing now.
  if (walk.facts.is_uncertain || !is_known(walk.setting.variables["PYTHONPATH"]) || !walk.changed_environments.empty())
    program.leading.clear();
  if (walk.is_sure) return program;
  // Only the job can tell whether this line runs.
  Program doubtful{.possible = program.possible, .is_dynamic = program.is_dynamic, .doubt = program.doubt};
  for (const auto& import : program.sure) add_once(doubtful.possible, top_module(import));
  return doubtful;
}

void launch_program(Walk& walk, Words words) {
  const auto& typed = words.front().text;
  const auto& shell = walk.shell;
  const bool has_path = typed.contains('/');

  if (!has_path && !shell.is_python_known) {
    walk.starts_other_software = true;
    return;
  }
  const auto path = has_path ? walk.setting.locate(typed) : walk.files.find_program(typed, walk.setting.path());
  const bool exists = path && walk.files.exists(*path);
  const auto started = exists ? classify_program(walk.files, *path, walk.setting.known_variables()) : StartedProgram{};
  const bool is_inherited = exists ? started.kind == ProgramKind::python &&
                                         contains(gpuready::words(shell.doubted_path, ":"), parent_of(*path))
                                   : typed.starts_with("python");
  if (is_inherited && !has_path && !shell.python_doubt.empty()) {
    walk.starts_other_software = true;
    return walk.note({.what = formatted("starts {}, and {}", shell_word(typed), shell.python_doubt),
                      .fix = "Activate the environment in the script, just before that line."});
  }
  if (!has_path && (started.kind == ProgramKind::python || typed.starts_with("python")) &&
      may_be_another(walk, typed)) {
    walk.starts_other_software = true;
    return walk.note(
        {.what = formatted("starts {}, and only the job can tell which one is first on PATH", shell_word(typed))});
  }
  if (!exists)
    return walk.note(
        {.what = formatted("starts {}, which was not found here", shell_word(typed)), .fix = unless_on_nodes});
  if (started.kind == ProgramKind::script)
    walk.note({.what = formatted("starts {}, whose own steps are not followed", shell_word(typed))});
  if (started.kind == ProgramKind::system || started.target.empty()) return;
  add_launch(walk, started.target,
             started.kind == ProgramKind::python ? std::optional(program_started(walk, *path, words)) : std::nullopt);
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
  const auto name = if_known(call.environment->text);
  // It lasts only for this command, so a condition does not matter.
  if (const auto found = name ? walk.setting.find_environment(*name) : std::nullopt) {
    activate(walk, found->environment);
  } else {
    activate_named(walk, name);
  }
  return unwrapped(call.command);
}

// Where `bash -c TEXT` has its -c, or else the end.
Words::iterator text_option(Words words) {
  const auto first_operand =
      std::find_if(words.begin() + 1, words.end(), [](const ShellWord& word) { return !word.text.starts_with('-'); });
  const bool has_text = is_bourne_shell(name_of(words.front().text)) && first_operand != words.end() &&
                        has_letter((first_operand - 1)->text, 'c');
  return has_text ? first_operand - 1 : words.end();
}

void enter_shell(Walk& walk, Evaluator& evaluator, Words words) {
  const Words options(words.begin(), text_option(words) + 1);
  const auto has_option = [&](char letter) {
    return std::ranges::any_of(options, [&](const ShellWord& one) { return has_letter(one.text, letter); });
  };
  const auto arguments = mapped(words.subspan(options.size() + 1), &ShellWord::text);
  evaluator.run_in_new_shell(words[options.size()].text, arguments, [&] {
    auto& state = evaluator.state();
    state.export_changes(state.exported(), walk.setting.variables.values);
    walk.shell.has_conda = has_option('i');
    walk.shell.is_inner = true;
    start_shell(walk, evaluator, has_option('l') || contains(options, "--login", &ShellWord::text));
  });
}

// As in: site_wrapper bash -c TEXT
bool hides_shell_text(Words words) {
  for (auto rest = words.subspan(1); !rest.empty(); rest = rest.subspan(1)) {
    if (text_option(rest) != rest.end()) return true;
  }
  return false;
}

// After `TOKEN= secret`, the word is one that no report may show.
bool may_be_secret(const Walk& walk, const ShellNode& command, const std::string& typed) {
  const bool follows_blank = !command.assignments.empty() && command.assignments.back().raw.ends_with('=');
  return is_assignment(typed) ||
         (follows_blank && !typed.contains('/') && !walk.files.find_program(typed, walk.setting.path()));
}

bool changes_environment(std::string_view name, Words words) {
  const auto has_word = [&](const char* word) { return contains(words, word, &ShellWord::text); };
  if (name.starts_with("pip") || has_word("pip")) return has_word("install");
  return name == "virtualenv" || has_word("setup.py") || has_word("venv") ||
         (is_among(name, "uv pixi poetry pdm") && (has_word("sync") || has_word("install") || has_word("add")));
}

// As in: python -c 'import sys; print(sys.version)'
bool only_asks_python(Files& files, Words words) {
  const auto call = read_python_call(mapped(words.subspan(1), &ShellWord::text));
  if (call.kind != PythonSource::code || !is_known(call.source)) return false;
  auto imports = program_in(files, call.source, "");
  append(imports.sure, imports.possible);
  return !imports.sure.empty() && std::ranges::all_of(imports.sure, [](const std::string& import) {
    return is_among(top_module(import), "sys os platform site sysconfig socket time datetime json random");
  });
}

void launch_known(Walk& walk, Words words) {
  const auto& typed = words.front().text;
  const auto name = name_of(typed);
  if (name.starts_with("python") && only_asks_python(walk.files, words)) return;
  if (changes_environment(name, words)) {
    walk.unfollowed("changes the environment as the job runs");
    add_once(walk.changed_environments, walk.prefix());
  } else if (is_container_runtime(name)) {
    launch_container(walk, words);
  } else if (!name.starts_with("python") && hides_shell_text(words)) {
    walk.starts_other_software = true;
    walk.note({.what = formatted("leaves it to {} to start a shell, which is not followed", shell_word(typed))});
  } else if (!name.starts_with("pip") && !(words.size() > 2 && words[2].text == "pip")) {
    if (name.starts_with("python") || is_among(name, "torchrun accelerate deepspeed")) look_for_source(walk, words);
    launch_program(walk, words);
  }
}

}  // namespace

void add_launch(Walk& walk, const std::string& target, const std::optional<Program>& program) {
  auto& launches = walk.facts.launches;
  SoftwareStart start{.variables = walk.setting.known_variables(), .line = walk.line};
  // The job may have changed its folder.
  if (start.variables.has("PYTHONPATH") && walk.setting.locate(".").transform([&](const auto& path) {
        return walk.files.real_path(path);
      }) != walk.files.real_path(".")) {
    const auto located = [&](std::string_view entry) {
      return walk.setting.locate(std::string(entry)).value_or(std::string(entry));
    };
    start.variables.values["PYTHONPATH"] =
        join(mapped(gpuready::words(start.variables["PYTHONPATH"], ":"), located), ":");
  }
  // A loop over masks or ranks starts the same software each time.
  const auto same = std::ranges::find_if(launches, [&](const SoftwareStart& one) {
    return one.container.empty() &&
           (one.variables.values == start.variables.values ||
            software_variables(one.variables).values == software_variables(start.variables).values);
  });
  if (same != launches.end()) {
    start.targets = same->targets;
    start.programs = same->programs;
    launches.erase(same);
  }
  // Once one program there is unknown, everything is in use.
  const auto is_unknown = [](const Program& one) {
    return one.is_dynamic && one.sure.empty() && one.possible.empty() && one.doubt.empty();
  };
  if (!program || is_unknown(*program)) {
    start.programs.erase(target);
  } else if (!contains(start.targets, target) || start.programs.contains(target)) {
    add_program(start.programs[target], *program);
  }
  add_once(start.targets, target);
  if (has_room(walk)) launches.push_back(std::move(start));
}

void launch(Walk& walk, Evaluator& evaluator, const Strings& command) {
  const auto all = as_shell_words(command);
  const auto changes = changes_by_launchers(all);
  if (!walk.setting.apply(changes)) walk.blur("gives a search path a value that only the job can tell");
  if (changes.enters_container) return launch_container(walk, {});
  auto words = unwrapped(all);
  if (const auto call = read_managed_call(words)) words = enter_managed(walk, *call);
  if (words.empty() || is_housekeeping(words.front().text)) return;
  words = words.subspan(wrapper_length(walk.files, mapped(words, &ShellWord::text), walk.setting.variables));
  const auto& typed = words.front().text;
  if (is_known(typed) && words.size() == 2 && is_among(words[1].text, "--version -V")) return;
  if (text_option(words) != words.end()) return enter_shell(walk, evaluator, words);
  if (!is_known(typed) || may_be_secret(walk, evaluator.command(), typed)) {
    walk.note({.what = "starts a program that only the job can tell"});
  } else {
    launch_known(walk, words);
  }
  walk.has_made_anything = true;
}

}  // namespace gpuready
