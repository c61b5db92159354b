// Follows shell text without running any of it. What it claims to know is what bash would do. Under a condition that
// it cannot decide it follows both branches, and what differs afterwards is unknown.
#pragma once

#include <functional>
#include <span>

#include "base/files.hpp"
#include "shell/state.hpp"
#include "shell/words.hpp"

namespace gpuready {

class Evaluator;

struct CommandOutcome {
  Exit status = Exit::likely_success;
  std::string output = unknown_text;
};

// Of a variable that the shell was not given and has not set.
enum class Absent : std::uint8_t {
  unset,
  // A default such as ${NAME:-WORD} is taken, and a plain $NAME is unknown.
  likely_unset,
  unknown,
};

enum class EventKind : std::uint8_t {
  // `name` has got `value`, which may be partly known.
  assigned,
  // `name` was read under `set -u`, and is not set.
  unset_read,
  // `value` is a file that a command writes.
  written,
  // An `exit` under a condition that holds. If the host `passes_guards`, what follows is still evaluated.
  guard_exited,
  // These were not followed, and may have changed anything.
  unknown_eval,
  unknown_function,
  too_deep,
  too_long,
};

struct ShellEvent {
  EventKind kind;
  std::string name;
  std::string value;
};

// All that is outside the shell. By itself it knows files and a few harmless programs.
class ShellHost {
 public:
  explicit ShellHost(Files& files) : files_(&files) {}
  ShellHost(const ShellHost&) = delete;
  ShellHost(ShellHost&&) = delete;
  ShellHost& operator=(const ShellHost&) = delete;
  ShellHost& operator=(ShellHost&&) = delete;
  virtual ~ShellHost() = default;

  // A command that is no function, and no builtin of the evaluator's. `cd` and `source` come here.
  virtual CommandOutcome run(Evaluator& shell, const Strings& words);
  virtual void notice(Evaluator& /*shell*/, const ShellEvent& /*event*/) {}
  // A host with a state of its own restores that after the work.
  virtual void in_subshell(const std::function<void()>& work) { work(); }
  [[nodiscard]] virtual Absent absence_of(const std::string& name) const;
  // Whether a file that is not here now will not be there when the script runs.
  [[nodiscard]] virtual bool stays_absent(const std::string& /*path*/) const { return true; }
  [[nodiscard]] virtual bool passes_guards() const { return false; }
  // As an absolute path. Nothing if it, or the current folder, is unknown.
  [[nodiscard]] virtual std::optional<std::string> locate(const Evaluator& shell, const std::string& path) const;

  [[nodiscard]] Files& files() const { return *files_; }

 protected:
  // Follows the file. False if it cannot be read, or is too long.
  bool source_file(Evaluator& shell, const std::string& path, std::span<const std::string> arguments) const;

 private:
  Files* files_;
};

// The words that a word, or several, expand to.
struct Fields {
  Strings words;
  // Otherwise one that is not known may stand for any number.
  bool is_count_known = true;
};

class Evaluator {
 public:
  Evaluator(ShellHost& host, ShellState state) : host_(&host), state_(std::move(state)) {}

  // A script's own text. Its lines are the ones that `line` gives.
  void run_script(std::string_view text);
  void source(const std::string& path, std::string_view text, std::span<const std::string> arguments);
  // As `bash -c`.
  void run_in_new_shell(std::string_view text, std::span<const std::string> arguments,
                        const std::function<void()>& start_up);
  // As inside double quotes.
  std::string expand_text(std::string_view text);

  [[nodiscard]] ShellState& state() { return state_; }
  [[nodiscard]] const ShellState& state() const { return state_; }
  // Empty if it is unset.
  [[nodiscard]] std::string value_of(const std::string& name) const;
  void assign(const std::string& name, ShellVariable value);

  // These tell a host of the command that it is given.
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] bool is_sure() const { return doubts_ == 0; }
  [[nodiscard]] const ShellNode& command() const { return *command_; }
  // What stands after its ||, or null.
  [[nodiscard]] const ShellNode* fallback() const { return command_ == guarded_ ? fallback_ : nullptr; }
  // Its failure is asked about by an `if` or a loop.
  [[nodiscard]] bool is_in_condition() const { return conditions_ > 0; }
  // It is inside $(...).
  [[nodiscard]] bool is_in_substitution() const { return substitutions_ > 0; }

 private:
  // Where `return`, `break`, `continue` or `exit` leads. It gathers the states that have taken that way.
  struct Landing {
    ShellState state{.has_ended = true};
    // What follows an escape that is not sure is not sure either.
    int doubts = 0;
  };
  struct Loop {
    Landing broken;
    Landing continued;
  };
  // Of a word, before it is split.
  struct Piece {
    std::string text;
    bool is_quoted = false;
    bool is_expansion = false;
    bool starts_word = false;
    bool is_count_known = true;
  };
  using Pieces = std::vector<Piece>;
  using Work = std::function<void()>;

  // evaluator.cpp
  void run_text(std::string_view text);
  void run(const ShellNode& node);
  void run_kind(const ShellNode& node);
  void run_list(const ShellNode& list);
  void run_chain(std::span<const ShellNode> chain);
  void run_pipeline(const ShellNode& pipeline);
  void run_branches(std::span<const ShellNode> parts);
  void run_choices(const std::string& subject, std::span<const ShellNode> choices);
  void run_while(const ShellNode& node);
  void run_for(const ShellNode& node);
  void run_simple(const ShellNode& node);
  void run_words(const Fields& fields, bool may_be_function = true);
  void call(const std::string& name, const Fields& fields);
  std::optional<bool> holds(const ShellNode& condition);
  void choose(std::optional<bool> condition, const Work& if_true, const Work& if_false);
  void repeat_unknown_times(const Work& round);
  void in_loop(const std::function<void(const std::function<void(const ShellNode&)>&)>& rounds);
  void in_subshell(const Work& work);
  void in_callee(const Work& work);
  void escape_to(Landing* landing);
  void land(Landing& landing);
  void tell(EventKind kind, std::string name = "", std::string value = "");

  // builtins.cpp. False if the command is none of them.
  bool run_builtin(const Fields& fields);
  bool run_control(const Fields& fields);
  bool run_setting(const Fields& fields);
  void declare(const ShellNode& node);
  void forget_own_variables();
  void make_local(const std::string& name);
  void declare_one(const std::string& builtin, std::string_view options, const std::string& name);
  void set_options(const Fields& fields);
  void assign_word(const ShellWord& word);
  std::pair<std::string, ShellVariable> read_assignment(const ShellWord& word);
  void forget_names_in(std::string_view arithmetic);
  void print(std::string_view text);

  // expansion.cpp
  Fields fields_of(std::span<const ShellWord> words);
  std::string text_of(std::string_view raw);
  std::string pattern_of(std::string_view raw);
  Pieces pieces_of(std::string_view raw, bool is_quoted);
  Pieces expand_parameter(const Parameter& parameter, bool is_quoted);
  Pieces expand_default(const Parameter& parameter, const ShellVariable& value, Pieces plain, bool is_quoted);
  std::string edited(const Parameter& parameter, const std::string& text);
  ShellVariable look_up(const Parameter& parameter);
  std::string output_of(std::string_view text);
  void add_matches(const std::string& word, Fields& fields);

  // conditions.cpp
  std::optional<bool> test_words(std::span<const std::string> words);
  std::optional<bool> test_brackets(std::span<const ShellWord> words);
  std::optional<bool> test_one(const std::string& option, const std::string& operand);

  ShellHost* host_;
  ShellState state_;
  int line_ = 0;
  // How many of each thing the current command is inside.
  int doubts_ = 0;
  int conditions_ = 0;
  int choices_ = 0;
  int callees_ = 0;
  int substitutions_ = 0;
  int depth_ = 0;
  bool is_capturing_ = false;
  std::size_t steps_ = 0;
  const ShellNode* command_ = nullptr;
  const ShellNode* guarded_ = nullptr;
  const ShellNode* fallback_ = nullptr;
  Landing* on_exit_ = nullptr;
  Landing* on_return_ = nullptr;
  std::vector<Loop*> loops_;
};

// Whether a pattern of the shell's matches. Nothing if that depends on what is not known.
std::optional<bool> matches_pattern(const std::string& pattern, const std::string& text);

}  // namespace gpuready
