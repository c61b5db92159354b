// The flow of control.
#include "shell/evaluator.hpp"

#include "base/lists.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_steps = 20000;
constexpr int deepest_node = 200;
constexpr int deepest_callee = 12;
constexpr std::size_t most_rounds = 64;

// Gives a member another value until the end of the scope.
template <class Value>
class Override {
 public:
  Override(Value& place, std::type_identity_t<Value> value)
      : place_(&place), earlier_(std::exchange(place, std::move(value))) {}
  Override(const Override&) = delete;
  Override(Override&&) = delete;
  Override& operator=(const Override&) = delete;
  Override& operator=(Override&&) = delete;
  ~Override() { *place_ = std::move(earlier_); }

 private:
  Value* place_;
  Value earlier_;
};

std::optional<bool> has_succeeded(Exit status) {
  if (status == Exit::success || status == Exit::failure) return status == Exit::success;
  return std::nullopt;
}

void put_back(ShellState& state, const std::map<std::string, std::optional<ShellVariable>>& hidden) {
  for (const auto& [name, variable] : hidden) {
    if (variable) state.variables[name] = *variable;
    if (!variable) state.variables.erase(name);
  }
}

}  // namespace

void Evaluator::tell(EventKind kind, std::string name, std::string value) {
  host_->notice(*this, {kind, std::move(name), std::move(value)});
}

void Evaluator::run_script(std::string_view text) {
  Landing ended;
  const Override exits(on_exit_, &ended);
  run_text(text);
  land(ended);
}

void Evaluator::run_text(std::string_view text) {
  // Parsing takes time too.
  steps_ += text.size() / 1000;
  run(parse_tree(text).root);
}

void Evaluator::source(const std::string& path, std::string_view text, std::span<const std::string> arguments) {
  const auto earlier = state_.arguments;
  const auto earlier_file = std::exchange(state_.variables["BASH_SOURCE"], {.items = {path}});
  if (!arguments.empty()) state_.arguments = {.items = {arguments.begin(), arguments.end()}};
  in_callee([&] { run_text(text); });
  if (!arguments.empty()) state_.arguments = earlier;
  state_.variables["BASH_SOURCE"] = earlier_file.items.empty() ? ShellVariable::unknown() : earlier_file;
}

void Evaluator::run_in_new_shell(std::string_view text, std::span<const std::string> arguments, const Work& start_up) {
  in_subshell([&] {
    state_ = state_.inherited();
    // The first is $0.
    state_.arguments = {.items = {arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end()}};
    start_up();
    in_callee([&] { run_text(text); });
  });
}

void Evaluator::run(const ShellNode& node) {
  if (state_.has_ended || steps_ > most_steps) return;
  if (callees_ == 0) line_ = node.line;
  if (++steps_ > most_steps) return tell(EventKind::too_long);
  if (depth_ > deepest_node) return tell(EventKind::too_deep);
  const Override deeper(depth_, depth_ + 1);
  const Override capturing(is_capturing_, is_capturing_ && !node.redirects_output);
  for (const auto& output : node.outputs) tell(EventKind::written, "", text_of(output.raw));
  run_kind(node);
  if (node.is_negated) state_.status = status_of(negated(has_succeeded(state_.status)));
}

void Evaluator::run_kind(const ShellNode& node) {
  switch (node.kind) {
    case NodeKind::simple:
      return run_simple(node);
    case NodeKind::test:
      state_.status = status_of(test_brackets(node.words));
      return;
    case NodeKind::arithmetic:
      forget_names_in(node.words.front().raw);
      state_.status = Exit::unknown;
      return;
    case NodeKind::list:
      return run_list(node);
    case NodeKind::subshell:
      return in_subshell([&] { run_list(node); });
    case NodeKind::pipeline:
      return run_pipeline(node);
    case NodeKind::branch:
      return run_branches(node.children);
    case NodeKind::while_loop:
    case NodeKind::until_loop:
      return run_while(node);
    case NodeKind::for_loop:
      return run_for(node);
    case NodeKind::selection:
      return run_choices(text_of(node.words.front().raw), node.children);
    case NodeKind::function:
      steps_ += node.children.front().children.size() / 10;
      state_.functions[node.words.front().text].body = std::make_shared<const ShellNode>(node.children.front());
      state_.status = Exit::success;
  }
}

void Evaluator::run_list(const ShellNode& list) {
  for (std::span<const ShellNode> rest = list.children; !rest.empty();) {
    const auto last =
        std::find_if(rest.begin(), rest.end() - 1, [](const ShellNode& node) { return node.ending.size() == 1; });
    const std::span chain(rest.begin(), last + 1);
    rest = rest.subspan(chain.size());
    if (last->ending != "&") {
      run_chain(chain);
      continue;
    }
    const Override capturing(is_capturing_, false);
    in_subshell([&] { run_chain(chain); });
    state_.status = Exit::success;
    state_.output = unknown_text;
  }
}

// Commands with && or || between them.
void Evaluator::run_chain(std::span<const ShellNode> chain) {
  const auto run_link = [&](std::size_t index) {
    const bool has_fallback = chain[index].ending == "||" && index + 1 < chain.size();
    const Override guarded(guarded_, &chain[index]);
    const Override fallback(fallback_, has_fallback ? &chain[index + 1] : nullptr);
    run(chain[index]);
  };
  run_link(0);
  for (std::size_t index = 1; index < chain.size(); ++index) {
    const bool follows_success = chain[index - 1].ending == "&&";
    // No script is written to end whenever its work succeeds, so the && before an exit follows a test.
    const bool is_taken_to_run = follows_success && state_.status == Exit::likely_success && conditions_ == 0 &&
                                 !is_among(chain[index].name(), "exit return break continue");
    const auto succeeded = is_taken_to_run ? std::optional(true) : has_succeeded(state_.status);
    const auto skipped = follows_success                         ? Exit::failure
                         : state_.status == Exit::likely_success ? state_.status
                                                                 : Exit::success;
    choose(
        follows_success ? succeeded : negated(succeeded), [&] { run_link(index); }, [&] { state_.status = skipped; });
  }
}

void Evaluator::run_pipeline(const ShellNode& pipeline) {
  for (const auto& child : pipeline.children) {
    const Override capturing(is_capturing_, is_capturing_ && &child == &pipeline.children.back());
    in_subshell([&] { run(child); });
  }
  // An earlier command's failure may count too.
  if (state_.status == Exit::success) state_.status = Exit::likely_success;
}

std::optional<bool> Evaluator::holds(const ShellNode& condition) {
  const Override asking(conditions_, conditions_ + 1);
  run(condition);
  return has_succeeded(state_.status);
}

void Evaluator::choose(std::optional<bool> condition, const Work& if_true, const Work& if_false) {
  if (state_.has_ended || steps_ > most_steps) return;
  if (depth_ > deepest_node) return tell(EventKind::too_deep);
  const Override deeper(depth_, depth_ + 1);
  const Override chosen(choices_, choices_ + 1);
  if (condition) return *condition ? if_true() : if_false();
  ++doubts_;
  auto other = state_;
  if_true();
  std::swap(state_, other);
  if_false();
  state_.merge(std::move(other));
  --doubts_;
}

void Evaluator::run_branches(std::span<const ShellNode> parts) {
  if (parts.empty()) state_.status = Exit::success;
  if (parts.size() == 1) run(parts.front());
  if (parts.size() > 1) choose(holds(parts[0]), [&] { run(parts[1]); }, [&] { run_branches(parts.subspan(2)); });
}

void Evaluator::run_choices(const std::string& subject, std::span<const ShellNode> choices) {
  if (choices.empty()) {
    state_.status = Exit::success;
    return;
  }
  std::optional<bool> is_chosen = false;
  for (const auto& pattern : choices.front().words) {
    const auto fits = is_chosen == true ? false : matches_pattern(pattern_of(pattern.raw), subject);
    if (fits != false) is_chosen = fits;
  }
  const auto take = [&] {
    auto rest = choices;
    for (bool goes_on = true; goes_on && !rest.empty(); rest = rest.subspan(1)) {
      if (rest.front().children.empty()) state_.status = Exit::success;
      run_list(rest.front());
      goes_on = rest.front().ending == ";&";
      if (rest.front().ending == ";;&") run_choices(subject, rest.subspan(1));
    }
  };
  choose(is_chosen, take, [&] { run_choices(subject, choices.subspan(1)); });
}

// `rounds` is given the way to run the body once.
void Evaluator::in_loop(const std::function<void(const std::function<void(const ShellNode&)>&)>& rounds) {
  Loop loop;
  loops_.push_back(&loop);
  rounds([&](const ShellNode& body) {
    run(body);
    land(loop.continued);
  });
  loops_.pop_back();
  land(loop.broken);
  state_.status = Exit::likely_success;
}

// Until another round would teach nothing. Each can only make less known, so that comes soon.
void Evaluator::repeat_unknown_times(const Work& round) {
  constexpr int most_tries = 16;
  for (int tries = 0; !state_.has_ended && steps_ <= most_steps; ++tries) {
    if (tries == most_tries) return tell(EventKind::too_long);
    const auto earlier = state_;
    choose(std::nullopt, round, [] {});
    if (state_ == earlier) return;
  }
}

void Evaluator::run_while(const ShellNode& node) {
  const auto goes_on = [&] {
    const auto condition = holds(node.children[0]);
    return node.kind == NodeKind::while_loop ? condition : negated(condition);
  };
  in_loop([&](const auto& run_body) {
    auto condition = goes_on();
    for (std::size_t round = 0; condition == true && round < most_rounds && !state_.has_ended; ++round) {
      run_body(node.children[1]);
      condition = goes_on();
    }
    if (condition == false) return;
    repeat_unknown_times([&] {
      run_body(node.children[1]);
      goes_on();
    });
  });
}

void Evaluator::run_for(const ShellNode& node) {
  const auto& name = node.words.front().text;
  Fields values;
  for (const auto& word : std::span(node.words).subspan(1)) add_matches(word.raw, values);
  in_loop([&](const auto& run_body) {
    const auto round_with = [&](const std::string& value) {
      if (!state_.has_ended) assign(name, {.items = {value}});
      run_body(node.children.front());
    };
    if (values.is_count_known && values.words.size() <= most_rounds) {
      std::ranges::for_each(values.words, round_with);
      return;
    }
    repeat_unknown_times([&] { round_with(unknown_text); });
  });
}

void Evaluator::run_simple(const ShellNode& node) {
  const Override current(command_, &node);
  if (is_among(node.name(), "export declare typeset local readonly")) return declare(node);
  const auto fields = fields_of(node.words);
  if (fields.words.empty()) {
    // A substitution in a value leaves its own status.
    for (const auto& word : node.assignments) assign_word(word);
    const auto substitutes = [](const ShellWord& word) { return word.text.contains("$(") || word.text.contains('`'); };
    if (std::ranges::none_of(node.assignments, substitutes)) state_.status = Exit::success;
    // One in single quotes, or in a default that is not taken, is not run.
    else if (state_.status == Exit::failure)
      state_.status = Exit::unknown;
    return;
  }
  // These hold only for the command.
  std::map<std::string, std::optional<ShellVariable>> hidden;
  for (const auto& word : node.assignments) {
    auto [name, value] = read_assignment(word);
    const auto found = state_.variables.find(name);
    hidden.try_emplace(name, found == state_.variables.end() ? std::nullopt : std::optional(found->second));
    value.is_temporary = true;
    assign(name, std::move(value));
  }
  run_words(fields);
  for (auto& [name, earlier] : hidden) {
    if (!state_.variables[name].is_temporary) earlier = ShellVariable::anything();
  }
  put_back(state_, hidden);
}

void Evaluator::run_words(const Fields& fields, bool may_be_function) {
  const auto& words = fields.words;
  if (may_be_function && state_.functions.contains(words[0])) return call(words[0], fields);
  const bool only_runs = words.size() > 1 && is_among(words[0], "time command builtin") && !words[1].starts_with('-') &&
                         !is_among(words[1], "time command builtin");
  if (only_runs) return run_words({{words.begin() + 1, words.end()}, fields.is_count_known}, words[0] == "time");
  if (run_builtin(fields)) return;
  const auto outcome = host_->run(*this, words);
  state_.status = outcome.status;
  print(outcome.output);
}

void Evaluator::call(const std::string& name, const Fields& fields) {
  const auto body = state_.functions.at(name).body;
  if (!body) {
    state_.status = Exit::unknown;
    print(unknown_text);
    return tell(EventKind::unknown_function, name);
  }
  auto arguments = std::exchange(state_.arguments, {.items = {fields.words.begin() + 1, fields.words.end()},
                                                    .has_known_shape = fields.is_count_known});
  state_.hidden.emplace_back();
  const Override outside_loops(loops_, {});
  in_callee([&] { run(*body); });
  if (state_.has_ended) return;
  put_back(state_, state_.hidden.back());
  state_.hidden.pop_back();
  state_.arguments = std::move(arguments);
}

void Evaluator::in_callee(const Work& work) {
  if (callees_ >= deepest_callee) return tell(EventKind::too_deep);
  Landing returned;
  const Override returns(on_return_, &returned);
  const Override inside(callees_, callees_ + 1);
  work();
  land(returned);
}

void Evaluator::in_subshell(const Work& work) {
  if (state_.has_ended || steps_ > most_steps) return;
  auto outer = state_;
  Landing ended;
  const Override exits(on_exit_, &ended);
  const Override returns(on_return_, &ended);
  const Override outside_loops(loops_, {});
  const Override unconditional(choices_, 0);
  host_->in_subshell(work);
  land(ended);
  outer.status = state_.status;
  outer.output = std::move(state_.output);
  state_ = std::move(outer);
}

void Evaluator::escape_to(Landing* landing) {
  // What follows a possible exit runs if anything does.
  if (!is_sure() && landing != on_exit_) {
    ++landing->doubts;
    ++doubts_;
  }
  landing->state.merge(std::exchange(state_, {.has_ended = true}));
}

void Evaluator::land(Landing& landing) {
  doubts_ -= std::exchange(landing.doubts, 0);
  state_.merge(std::exchange(landing.state, {.has_ended = true}));
}

std::string Evaluator::output_of(std::string_view text) {
  auto earlier = std::exchange(state_.output, "");
  const Override capturing(is_capturing_, true);
  const Override substituting(substitutions_, substitutions_ + 1);
  const Override inside(callees_, callees_ + 1);
  if (callees_ > deepest_callee) {
    tell(EventKind::too_deep);
  } else {
    in_subshell([&] { run_text(text); });
  }
  auto output = std::exchange(state_.output, std::move(earlier));
  output.erase(output.find_last_not_of('\n') + 1);
  return callees_ > deepest_callee || steps_ > most_steps ? unknown_text : output;
}

}  // namespace gpuready
