#include "probes/software/script/follower.hpp"

#include <memory>
#include <set>
#include <utility>

#include "base/lists.hpp"
#include "collect/modules.hpp"
#include "probes/software/script/launch.hpp"
#include "probes/software/script/setup.hpp"
#include "script/directives.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_steps = 20000;
constexpr int deepest = 8;

// As in: source one/activate || source other/activate
bool is_fallback(const ShellCommand& first, const ShellCommand& second) {
  const auto is_setup = [](const ShellCommand& command) {
    return is_among(command.name(), "source . conda mamba micromamba module ml eval");
  };
  const bool is_optional = is_among(first.name(), "source .") && first.words.size() == 2 &&
                           !first.words[1].text.ends_with("activate") && is_among(second.name(), "true :");
  return first.ending == "||" && is_setup(first) && first.name() != "eval" && !is_work(first.words) &&
         (is_setup(second) || is_optional);
}

// Whether what follows its || lets the script go on.
bool survives_failure(std::span<const ShellCommand> commands) {
  for (const auto& command : commands.subspan(1, std::min<std::size_t>(commands.size() - 1, 8))) {
    if (!command.is_conditional) break;
    if (is_among(command.name(), "exit return die")) return false;
  }
  return commands.front().ending == "||";
}

class Follower {
 public:
  Follower(Files& files, Reporter& reporter, ScriptFacts& facts)
      : walk_{.files = files, .reporter = reporter, .facts = facts, .shell = {.state = {files, facts.path}}} {}

  void begin(std::string_view text) {
    const auto job = read_header(text).parts.front();
    auto& state = walk_.shell.state;
    if (job["chdir"] != nullptr) state.change_folder(std::string(job.value("chdir")));
    walk_.interpreter = interpreter_of(text);
    const auto& name = walk_.interpreter;
    const auto exported =
        lower(state.variables.has("SBATCH_EXPORT") ? state.variables["SBATCH_EXPORT"] : job.value("export"));
    walk_.line = job["export"] != nullptr ? job["export"]->line : 1;
    if (!exported.empty() && !contains(split(exported, ','), "all")) leave_environment_behind(walk_);
    for (const auto item : split(job.value("export"), ',')) {
      if (item.contains('=')) state.variables.values[std::string(before(item, "="))] = after(item, "=");
    }
    walk_.line = 1;
    const auto first = words(after(before(text, "\n"), "#!"));
    const auto has_option = [&](char letter) {
      return std::ranges::any_of(first, [&](auto word) { return has_letter(word, letter); });
    };
    start_shell(walk_, has_option('l') || contains(first, "--login"));
    // Then ~/.bashrc is read to its end.
    walk_.shell.has_conda = walk_.shell.has_conda || has_option('i');
    walk_.shell.minds_unset = has_option('u');
    if (is_bourne_shell(name)) return follow(parse_shell(text), "", 0);
    if (name.starts_with("python"))
      return start({.words = as_shell_words({first[0].ends_with("/env") ? name : std::string(first[0])})}, 0);
    walk_.unfollowed(formatted("makes this a {} script, which is not followed", name));
  }

  void complete(const JobDraft& draft) {
    auto& shell = walk_.shell;
    const auto chosen = draft.environment.empty() ? active_interpreter(walk_.files, shell.state.known_variables())
                                                  : shell.state.find_environment(draft.environment);
    if (chosen && (!draft.environment.empty() || chosen->environment.kind != EnvironmentKind::interpreter)) {
      walk_.facts.prefix = chosen->environment.prefix;
      walk_.facts.activation = shell.state.activation_lines(chosen->environment);
      activate(walk_, chosen->environment);
    }
    shell.is_python_known = shell.is_python_known && (chosen || draft.environment.empty());
    follow(parse_shell(draft.command), "", 0);
  }

  void end() {
    auto& facts = walk_.facts;
    if (facts.launches.empty() && walk_.shell.is_python_known && !walk_.activated.empty() &&
        !walk_.starts_other_software)
      add_launch(walk_, walk_.activated);
    if (!facts.launches.empty()) facts.modules = read_modules(walk_.files, facts.launches.back().variables);
  }

 private:
  void follow(const ShellScript& script, const std::string& function, int depth) {
    if (depth > deepest) return walk_.unfollowed("nests deeper than is followed");
    std::set<std::string_view> functions;
    for (const auto& command : script.commands) {
      if (!command.function.empty()) functions.insert(command.function);
    }
    steps_ += script.commands.size() / 100;
    std::vector<std::shared_ptr<const Shell>> outer_shells;
    bool is_other_way = false;
    for (const auto& command : script.commands) {
      if (command.function != function || steps_ > most_steps) continue;
      if (depth == 0) walk_.line = command.line;
      if (++steps_ > most_steps) return walk_.unfollowed("is past as many commands as are followed");
      if (command.opens > 0)
        outer_shells.insert(outer_shells.end(), command.opens, std::make_shared<Shell>(walk_.shell));
      const bool is_needless = is_other_way && !walk_.has_failed;
      const bool was_sure = std::exchange(walk_.is_sure, walk_.is_sure && (is_other_way || !command.is_conditional));
      const bool has_fallback =
          walk_.is_sure && &command != &script.commands.back() && is_fallback(command, *(&command + 1));
      walk_.has_fallback = has_fallback;
      walk_.has_failed = false;
      walk_.may_fail = survives_failure({&command, script.commands.data() + script.commands.size()});
      if (command.name() != function && functions.contains(command.name())) {
        auto outer = command.is_piped || command.ending == "&" ? std::optional(walk_.shell) : std::nullopt;
        follow(script, std::string(command.name()), depth + 1);
        if (outer) return_to(std::move(*outer));
      } else if (!is_needless) {
        step(command, depth);
      }
      is_other_way = has_fallback;
      walk_.is_sure = was_sure;
      for (int count = 0; count < command.closes && !outer_shells.empty(); ++count) {
        return_to(*outer_shells.back());
        outer_shells.pop_back();
      }
    }
  }

  void return_to(Shell outer) {
    outer.is_python_known = outer.is_python_known && !contains(walk_.changed_environments, outer.prefix());
    walk_.shell = std::move(outer);
  }

  void start(const ShellCommand& command, int depth) {
    auto outer = walk_.shell;
    if (const auto text = launch(walk_, command)) follow(parse_shell(*text), "", depth + 1);
    return_to(std::move(outer));
  }

  void step(ShellCommand command, int depth) {
    if (is_work(command.words)) command.words = walk_.shell.state.split_variables(command.words);
    const auto name = command.name();
    const auto arguments = std::span(command.words).subspan(command.words.empty() ? 0 : 1);
    auto& shell = walk_.shell;
    walk_.note_made(command.outputs, walk_.made_files);
    if (contains(walk_.exported_functions, name) && name != "conda")
      return walk_.unfollowed(formatted("calls {} in another shell, where it is not followed", shell_word(name)));
    if (is_work(command.words)) return start(command, depth);
    if (const auto inner = unwrapped(command.words); !inner.empty()) note_what_it_makes(inner);
    if (command.is_piped) return;
    if (name == "export" && contains(arguments, "-f", &ShellWord::text)) {
      for (const auto& word : arguments.first(std::min<std::size_t>(arguments.size(), 32)))
        add_once(walk_.exported_functions, word.text);
    } else if (name.empty() || is_among(name, "export declare readonly local typeset")) {
      for (const auto& word : name.empty() ? std::span(command.assignments) : arguments) assign(word, depth);
    } else if (name == "unset" && walk_.is_sure) {
      for (const auto& word : arguments) shell.state.variables.values.erase(word.text);
    } else if (name == "set") {
      set_options(arguments);
    } else if (name == ":") {
      for (const auto& word : arguments) assign_default(word.text);
    } else if (is_among(name, "cd pushd popd")) {
      change_folder(walk_.is_sure && !arguments.empty() ? shell.state.expand(arguments.back()) : std::nullopt);
    } else if (is_among(name, "module ml")) {
      use_modules(walk_, command);
    } else if (is_among(name, "source .") && !arguments.empty()) {
      const auto text = source(walk_, arguments);
      if (text) follow(parse_shell(*text), "", depth + 1);
      walk_.has_failed = walk_.has_failed && !text;
    } else if (is_among(name, "conda mamba micromamba") && !arguments.empty()) {
      use_conda(walk_, name, arguments);
    } else if (name == "eval") {
      const bool is_hook = std::ranges::any_of(
          arguments, [](const ShellWord& word) { return word.text.contains("hook") && word.text.contains("shell"); });
      shell.has_conda = shell.has_conda || is_hook;
      shell.has_base = shell.has_base || is_hook;
      if (!is_hook) walk_.unfollowed("uses eval, which is not followed");
    } else if (name == "deactivate") {
      shell.state.deactivate("VIRTUAL_ENV");
    }
  }

  void set_options(std::span<const ShellWord> arguments) {
    bool is_on = false;
    for (const auto& [raw, text] : arguments) {
      const bool is_option = text.find_first_of("+-") == 0 && !text.starts_with("--");
      if (is_option) is_on = text.starts_with('-');
      if (text == "nounset" || (is_option && text.contains('u'))) walk_.shell.minds_unset = is_on && walk_.is_sure;
    }
  }

  // ${NAME:=VALUE}
  void assign_default(std::string_view text) {
    if (!text.starts_with("${") || !text.ends_with('}') || !text.contains(":=")) return;
    const auto assignment = formatted("{0}=${{{0}:-{1}", before(text.substr(2), ":="), after(text, ":="));
    walk_.shell.state.assign({assignment, assignment}, walk_.is_sure);
  }

  void note_what_it_makes(std::span<const ShellWord> words) {
    const auto& name = words.front().text;
    walk_.has_made_anything = walk_.has_made_anything || is_among(name, "cp mv rsync");
    if (is_among(name, "mkdir tee"))
      walk_.note_made(words.subspan(1), name == "tee" ? walk_.made_files : walk_.made_folders);
  }

  void assign(const ShellWord& word, int depth) {
    if (!word.text.contains('=')) return;
    auto& shell = walk_.shell;
    const std::string name(before(word.text, "="));
    const auto value = after(word.text, "=");
    // Before an activation, such a line only asks some Python for a port or a path.
    const bool is_chosen = !walk_.activated.empty() || value.contains("/python");
    if (is_chosen && value.starts_with("$(") && value.ends_with(')') && value.contains(".py")) {
      auto outer = shell;
      follow(parse_shell(value.substr(2, value.size() - 3)), "", depth + 1);
      return_to(std::move(outer));
    }
    const bool extends_itself = !value.contains(name + ":+") && !value.contains(name + "+") &&
                                (contains(split(value, ':'), "$" + name) || value.contains("${" + name + "}"));
    if (extends_itself && shell.minds_unset && walk_.is_sure && is_among(name, "LD_LIBRARY_PATH PYTHONPATH") &&
        !shell.state.variables.has(name) && !shell.has_read_start_up && !walk_.facts.is_uncertain) {
      walk_.note({.fault = StepFault::syntax,
                  .what = formatted("reads {}, which is not set, so `set -u` ends the job there", name),
                  .fix = formatted("Write ${{{0}:-}} in place of ${0}.", name)});
    }
    if (!shell.state.assign(word, walk_.is_sure))
      walk_.blur(formatted("gives {} a value that only the job can tell", name));
    shell.is_module_path_own = shell.is_module_path_own || name == "MODULEPATH";
  }

  // It may exist only on the nodes.
  void change_folder(const std::optional<std::string>& folder) {
    const auto path = folder && folder != "-" ? walk_.shell.state.locate(*folder) : std::nullopt;
    if (path && !walk_.files.is_folder(*path) && !walk_.may_have_made(*path, walk_.made_folders))
      walk_.note({.what = formatted("changes to {}, which was not found here", shell_word(*folder))});
    walk_.shell.state.change_folder(folder);
  }

  Walk walk_;
  std::size_t steps_ = 0;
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
