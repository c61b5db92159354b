#include "probes/software/script/walk.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {

void Walk::with_setting(Evaluator& evaluator, const std::function<void()>& work) {
  const auto earlier = evaluator.state().exported();
  setting.variables.values = earlier;
  work();
  evaluator.state().export_changes(earlier, setting.variables.values);
}

void Walk::note(StepProblem problem) {
  has_doubt = true;

  problem.line = line;
  if (facts.problems.size() < 50 && !contains(facts.problems, line, &StepProblem::line))
    facts.problems.push_back(std::move(problem));
}

void Walk::blur(std::string what) {
  note({.what = std::move(what)});
  facts.is_uncertain = true;
}

void Walk::unfollowed(std::string what) {
  blur(std::move(what));
  shell.is_python_known = false;
}

void Walk::doubt_python(std::string why) {
  shell.python_doubt = std::move(why);
  shell.doubted_path = setting.path();
}

void Walk::missing(const std::string& path, std::string what) {
  if (!is_sure || may_have_made(path, made_files) || facts.is_uncertain) return unfollowed(what + " here");
  if (falls_back()) return;
  if (may_fail) return unfollowed(what + " here");
  note({.fault = StepFault::missing, .what = std::move(what)});
  shell.is_python_known = false;
}

void Walk::note_made(std::string_view path, Strings& list) {
  for (const auto name : words(path, "/")) {
    const auto ending = name.substr(std::min(name.rfind('.'), name.size()));
    if (list.size() < 1000) add_once(list, if_known(name).value_or("*" + if_known(ending).value_or("")));
  }
}

bool Walk::may_have_made(std::string_view path, const Strings& list) const {
  return has_made_anything || std::ranges::any_of(list, [&](const auto& made) { return matches(made, name_of(path)); });
}

}  // namespace gpuready
