#include "probes/software/script/follower.hpp"

#include <set>
#include <utility>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/spelling.hpp"
#include "collect/modules.hpp"
#include "probes/software/command.hpp"
#include "probes/software/python/activation.hpp"
#include "probes/software/script/container.hpp"
#include "probes/software/script/modules.hpp"
#include "probes/software/script/shell_state.hpp"
#include "script/directives.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_steps = 20000;
constexpr std::size_t most_launches = 4;
constexpr std::size_t largest_sourced_bytes = 16U << 10U;

class Follower {
 public:
  Follower(Files& files, Reporter& reporter, ScriptFacts& facts)
      : files_(&files), reporter_(&reporter), facts_(&facts), state_(files, facts.path) {}

  void begin(std::string_view text) {
    const auto job = read_header(text).parts.front();
    if (job["chdir"] != nullptr) state_.change_folder(std::string(job.value("chdir")));
    const auto first = before(text, "\n");
    // Then the user's start-up files run first.
    has_conda_ = first.contains(" -l") || first.contains("--login") || first.contains(" -i") || first.contains(" -el");
    const auto name = interpreter_of(text);
    line_ = 1;
    if (is_bourne_shell(name)) return follow(parse_shell(text), "", 0);
    if (name.starts_with("python"))
      return launch(
          {.words = {
               {name, std::string(name_of(words(first.substr(2))[0]) == "env" ? name : words(first.substr(2))[0])}}});
    unfollowed(formatted("makes this a {} script, which is not followed", name));
  }

  void complete(const JobDraft& draft) {
    const auto chosen = draft.environment.empty() ? active_interpreter(*files_, state_.known_variables())
                                                  : state_.find_environment(draft.environment);
    if (chosen && (!draft.environment.empty() || chosen->environment.kind != EnvironmentKind::interpreter)) {
      facts_->prefix = chosen->environment.prefix;
      facts_->activation = state_.activation_lines(chosen->environment);
      activate(chosen->environment);
    }
    is_python_known_ = is_python_known_ && (chosen || draft.environment.empty());
    follow(parse_shell(draft.command), "", 0);
  }

  void end() {
    if (facts_->launches.empty() && is_python_known_ && !activated_.empty() && !has_container_)
      add_launch(activated_, state_);
    if (!facts_->launches.empty()) facts_->modules = read_modules(*files_, facts_->launches.back().variables);
  }

 private:
  void follow(const ShellScript& script, const std::string& function, int depth) {
    std::set<std::string_view> functions;
    for (const auto& command : script.commands) {
      if (!command.function.empty()) functions.insert(command.function);
    }
    steps_ += script.commands.size() / 100;
    for (const auto& command : script.commands) {
      if (command.function != function || is_over_) continue;
      if (depth == 0) line_ = command.line;
      if (++steps_ > most_steps) {
        is_over_ = true;
        return unfollowed("is past as many commands as are followed");
      }
      const bool was_sure = std::exchange(is_sure_, is_sure_ && !command.is_conditional);
      const bool is_call = command.name() != function && depth < 4 && functions.contains(command.name());
      if (is_call) {
        follow(script, std::string(command.name()), depth + 1);
      } else {
        step(command, depth);
      }
      is_sure_ = was_sure;
    }
  }

  void step(const ShellCommand& command, int depth) {
    const auto name = command.name();
    const auto arguments = std::span(command.words).subspan(command.words.empty() ? 0 : 1);
    if (!is_housekeeping(name) || name_of(name) == "gpuready") return launch(command);
    has_made_files_ = has_made_files_ || is_among(name, "cp mv rsync mkdir cat tee");
    if (command.is_apart) return;
    if (name.empty() || is_among(name, "export declare readonly local")) {
      for (const auto& word : name.empty() ? std::span(command.assignments) : arguments) {
        if (word.text.contains('=') && !state_.assign(word, is_sure_))
          blur(formatted("gives {} a value that only the job can tell", before(word.text, "=")));
        is_module_path_own_ = is_module_path_own_ || word.text.starts_with("MODULEPATH=");
      }
    } else if (name == "unset" && is_sure_) {
      for (const auto& word : arguments) state_.variables.values.erase(word.text);
    } else if (name == "cd" || name == "pushd" || name == "popd") {
      change_folder(is_sure_ && !arguments.empty() ? state_.expand(arguments.back()) : std::nullopt);
    } else if (name == "module" || name == "ml") {
      use_modules(command, arguments);
    } else if ((name == "source" || name == ".") && !arguments.empty()) {
      source(arguments, depth);
    } else if (is_among(name, "conda mamba micromamba") && !arguments.empty()) {
      use_conda(name, arguments);
    } else if (name == "eval") {
      const bool is_hook = std::ranges::any_of(
          arguments, [](const ShellWord& word) { return word.text.contains("hook") && word.text.contains("shell"); });
      has_conda_ = has_conda_ || is_hook;
      if (!is_hook) unfollowed("uses eval, which is not followed");
    } else if (name == "deactivate") {
      state_.deactivate("VIRTUAL_ENV");
    }
    is_over_ = name == "exit" && is_sure_;
  }

  void note(StepProblem problem) {
    problem.line = line_;
    if (facts_->problems.size() < 50 && !contains(facts_->problems, line_, &StepProblem::line))
      facts_->problems.push_back(std::move(problem));
  }

  // The libraries that will be found are in doubt from here on.
  void blur(std::string what) {
    note({.what = std::move(what)});
    facts_->is_uncertain = true;
  }

  // So is which Python will run.
  void unfollowed(std::string what) {
    blur(std::move(what));
    is_python_known_ = false;
  }

  void missing(std::string what) {
    if (!is_sure_ || has_made_files_ || facts_->is_uncertain) return unfollowed(what + " here");
    note({.fault = StepFault::missing, .what = std::move(what)});
    is_python_known_ = false;
  }

  // It may exist only on the nodes.
  void change_folder(const std::optional<std::string>& folder) {
    const auto path = folder && folder != "-" && !has_made_files_ ? state_.locate(*folder) : std::nullopt;
    if (path && !files_->is_folder(*path))
      note({.what = formatted("changes to {}, which was not found here", shell_word(*folder))});
    state_.change_folder(folder);
  }

  // Where a folder holds no Python at all, the script will be submitted from another.
  void look_for_source(std::span<const ShellWord> words, const ShellState& state) {
    const auto typed = words.size() > 1 && words[1].text.ends_with(".py") ? state.expand(words[1]) : std::nullopt;
    const auto path = typed ? state.locate(*typed) : std::nullopt;
    if (!path || files_->exists(*path)) return;
    const auto others =
        mapped(files_->glob(parent_of(*path), "*.py"), [](const auto& one) { return std::string(name_of(one)); });
    if (others.empty() && !typed->starts_with('/')) return;
    const auto meant = nearest(name_of(*path), others);
    note({.what = formatted("runs {}, which was not found here{}", shell_word(*typed),
                            meant ? "; there is " + shell_word(*meant) : "")});
  }

  void use_modules(const ShellCommand& command, std::span<const ShellWord> words) {
    auto arguments = state_.expand(words);
    if (!arguments) return unfollowed("names a module that only the job can tell");
    const bool is_forced = contains(*arguments, "--force");
    std::erase_if(*arguments, [](const auto& word) { return word.starts_with("--") || is_among(word, "-q -s -f -t"); });
    if (arguments->empty() ||
        is_among(arguments->front(), "list li avail av show display help spider whatis is-loaded is-avail save"))
      return;
    is_module_path_own_ = is_module_path_own_ || is_among(arguments->front(), "use unuse");
    const bool has_verb =
        is_among(arguments->front(), "load add try-load unload rm del purge swap switch reset restore use unuse");
    if (!has_verb && command.name() == "ml") arguments->insert(arguments->begin(), "load");
    const auto is_odd = [](const std::string& word) {
      return word.find_first_of("/.-") == 0 || word.contains("..") || shell_word(word) != word;
    };
    if (is_module_path_own_ || std::ranges::any_of(*arguments, is_odd) || (!has_verb && command.name() != "ml"))
      return unfollowed("uses modules beyond the names on your MODULEPATH, which are not run");
    if (!modules_.exists()) return unfollowed("needs a module system, and this shell has none");
    if (!is_sure_ || ++module_commands_ > 64) return unfollowed("changes modules in a way that only the job can tell");
    if (is_forced) arguments->insert(arguments->begin(), "--force");
    reporter_->step("module " + join(*arguments, " "));
    const auto outcome = modules_.run(*arguments, state_.variables);
    if (!outcome) return unfollowed("needs the module system, which could not be started");
    if (outcome->succeeded) return;
    const auto what = formatted("fails: module {}", join(*arguments, " "));
    if (facts_->is_uncertain || command.ending == "||") return unfollowed(what);
    note({.fault = StepFault::module_failed,
          .what = what,
          .evidence = outcome->message,
          .may_survive = !is_among(arguments->front(), "load add swap switch restore")});
    facts_->is_uncertain = true;
    is_python_known_ = false;
  }

  void activate(const Environment& environment) {
    state_.activate(environment);
    activated_ = environment.prefix;
    is_python_known_ = true;
  }

  void activate_named(const std::optional<std::string>& name) {
    if (!name || !is_sure_) return unfollowed("activates an environment that only the job can tell");
    if (const auto found = state_.find_environment(*name)) return activate(found->environment);
    missing(formatted("activates {}, which is no environment", shell_word(*name)));
  }

  void lack_conda(const std::string& what, const std::optional<std::string>& name) {
    if (facts_->is_uncertain || !is_sure_) return;
    const auto root = state_.conda_root();
    const auto wanted = name ? state_.find_environment(*name) : std::nullopt;
    note({.fault = StepFault::conda_not_set_up,
          .what = what,
          .evidence = "A batch shell has none of the functions that `conda init` defines, so the job would go on with "
                      "another Python.",
          .better = formatted("source {} && conda activate {}",
                              root.empty() ? "\"$(conda info --base)/etc/profile.d/conda.sh\""
                                           : script_word(root + "/etc/profile.d/conda.sh"),
                              script_word(name.value_or("NAME"))),
          .may_survive = wanted && wanted->environment.prefix == state_.variables["CONDA_PREFIX"]});
  }

  void use_conda(std::string_view program, std::span<const ShellWord> arguments) {
    const auto& verb = arguments.front().text;
    if (verb == "deactivate") state_.deactivate("CONDA_PREFIX");
    if (is_among(verb, "create install update run") ||
        (verb == "env" && arguments.size() > 1 && arguments[1].text != "list")) {
      has_made_files_ = true;
      unfollowed(formatted("uses {} {}, which is not followed", program, verb));
    }
    if (verb != "activate") return;
    const auto name = arguments.size() > 1 ? state_.expand(arguments.back()) : "base";
    if (!has_conda_ && !modules_.has_conda() && !state_.variables.has(formatted("BASH_FUNC_{}%%", program)))
      lack_conda(formatted("uses {} activate before {} is set up", program, program), name);
    activate_named(name);
  }

  // Debian's ~/.bashrc returns at once in a batch shell, before the lines that `conda init` added.
  void source_start_up(const std::string& path) {
    const auto text = files_->text(path);
    const auto lead = before(text, "conda initialize");
    const bool returns_early =
        lead.size() < text.size() && (lead.contains("*) return") || lead.contains("\"$PS1\" ] && return"));
    has_conda_ = has_conda_ || !returns_early;
  }

  void source(std::span<const ShellWord> arguments, int depth) {
    const auto typed = state_.expand(arguments.front());
    const auto name = name_of(arguments.front().text);
    const auto path = typed ? state_.locate(*typed) : std::nullopt;
    const auto argument = arguments.size() > 1 ? state_.expand(arguments[1]) : "base";
    if (is_among(name, "conda.sh mamba.sh micromamba.sh")) {
      has_conda_ = true;
      if (path && !files_->exists(*path)) return missing(formatted("sources {}, which does not exist", *path));
      if (path) state_.variables.values["CONDA_EXE"] = tidy_path(*path + "/../../../bin/conda");
    } else if (typed == "activate" && !(path && files_->exists(*path))) {
      if (!files_->find_program("activate", state_.variables["PATH"]) &&
          std::ranges::none_of(words(state_.variables["PATH"], ":"),
                               [&](auto folder) { return files_->exists(path_in(folder, "activate")); }))
        lack_conda("sources `activate`, which is not on PATH", argument);
      has_conda_ = true;
      activate_named(argument);
    } else if (!path) {
      unfollowed("sources a file that only the job can tell");
    } else if (is_among(name, ".bashrc .bash_profile .profile .zshrc bashrc profile modules.sh lmod.sh z00_lmod.sh") ||
               path->ends_with("/init/bash")) {
      source_start_up(*path);
    } else if (!files_->exists(*path)) {
      missing(formatted("sources {}, which does not exist", *typed));
    } else if (name == "activate") {
      const auto prefix = parent_of(parent_of(*path));
      const bool is_conda = files_->exists(prefix + "/conda-meta");
      has_conda_ = has_conda_ || is_conda;
      if (is_conda) state_.variables.values["CONDA_EXE"] = prefix + "/bin/conda";
      activate_named(is_conda && arguments.size() > 1 ? argument : prefix);
    } else if (path->contains("/etc/conda/activate.d/")) {
      apply_activation(*files_, std::string(before(*path, "/etc/conda/")), state_.variables);
    } else if (const auto text = files_->text(*path, largest_sourced_bytes);
               text.size() + 1 < largest_sourced_bytes && depth < 4) {
      follow(parse_shell(text), "", depth + 1);
    } else {
      unfollowed(formatted("sources {}, which is too long to follow", *typed));
    }
  }

  bool has_room() {
    if (facts_->launches.size() < most_launches) return true;
    note({.what = "starts software in a fifth setting, and four are checked"});
    return false;
  }

  void add_launch(const std::string& target, const ShellState& state) {
    auto& launches = facts_->launches;
    auto variables = state.known_variables();
    if (launches.empty() || launches.back().variables.values != variables.values ||
        !launches.back().container.empty()) {
      if (!has_room()) return;
      launches.push_back({.variables = std::move(variables)});
    }
    add_once(launches.back().targets, target);
  }

  void launch_container(std::span<const ShellWord> words, const ShellState& state) {
    has_container_ = true;
    auto [start, doubt] = follow_container(*files_, state, words, modules_.path());
    if (!start) return note({.what = std::move(doubt)});
    if (!doubt.empty()) blur(std::move(doubt));
    start->line = line_;
    if (!contains(facts_->launches, start->container, &SoftwareStart::container) && has_room())
      facts_->launches.push_back(std::move(*start));
  }

  void launch(const ShellCommand& command) {
    const auto words = unwrapped(command.words);
    if (words.empty() || is_housekeeping(words.front().text)) return;
    const bool may_be_made = std::exchange(has_made_files_, true);
    auto state = state_;
    if (!state.prepare(command)) blur("gives a search path a value that only the job can tell");
    const auto typed = state.expand(words.front());
    if (!typed ||
        typed->contains(' ') != (words.front().raw.find_first_of("\"'\\") != std::string::npos && typed->contains(' ')))
      return note({.what = "starts a program that only the job can tell"});
    const auto name = name_of(*typed);
    const auto has_word = [&](const char* word) { return contains(words, word, &ShellWord::text); };
    if (name.starts_with("pip") || has_word("pip") || name == "virtualenv" || has_word("venv")) {
      if (has_word("install") || !(name.starts_with("pip") || has_word("pip")))
        unfollowed("changes the environment as the job runs");
      return;
    }
    if (is_among(name, "apptainer singularity docker podman shifter enroot")) return launch_container(words, state);
    if (name.starts_with("python") && !may_be_made) look_for_source(words, state);
    const bool has_path = typed->contains('/');
    const auto path = has_path ? state.locate(*typed) : files_->find_program(*typed, state.variables["PATH"]);
    if (!has_path && !is_python_known_) return;
    if (!path || !files_->exists(*path))
      return note({.what = formatted("starts {}, which was not found here", shell_word(*typed))});
    const auto started = classify_program(*files_, *path, state.known_variables());
    if (started.kind == ProgramKind::script)
      note({.what = formatted("starts {}, whose own steps are not followed", shell_word(*typed))});
    if (started.kind != ProgramKind::system && !started.target.empty()) add_launch(started.target, state);
  }

  Files* files_;
  Reporter* reporter_;
  ScriptFacts* facts_;
  ShellState state_;
  ModuleSystem modules_;
  std::string activated_;
  int line_ = 0;
  std::size_t steps_ = 0;
  int module_commands_ = 0;
  // The current command is sure to run.
  bool is_sure_ = true;
  bool is_over_ = false;
  bool is_python_known_ = true;
  bool is_module_path_own_ = false;
  bool has_conda_ = false;
  bool has_container_ = false;
  // An earlier command may have made what is not there now.
  bool has_made_files_ = false;
};

}  // namespace

void follow_script(Files& files, std::string_view text, const Request& request, Reporter& reporter,
                   ScriptFacts& facts) {
  Follower follower(files, reporter, facts);
  follower.begin(text);
  if (request.draft) follower.complete(*request.draft);
  follower.end();
}

}  // namespace gpuready
