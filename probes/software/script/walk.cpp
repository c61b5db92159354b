#include "probes/software/script/walk.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {

void Walk::note(StepProblem problem) {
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
  shell.doubted_path = shell.state.variables["PATH"];
}

void Walk::missing(const std::string& path, std::string what) {
  if (!is_sure || may_have_made(path, made_files) || facts.is_uncertain) return unfollowed(what + " here");
  if (falls_back()) return;
  if (may_fail) return unfollowed(what + " here");
  note({.fault = StepFault::missing, .what = std::move(what)});
  shell.is_python_known = false;
}

void Walk::note_made(std::span<const ShellWord> paths, Strings& list) const {
  for (const auto& word : paths) {
    const auto path = shell.state.expand(word).value_or(word.text);
    for (const auto name : words(path, "/")) {
      const bool is_known = name.find_first_of("$`{") == std::string_view::npos;
      const auto ending = name.substr(std::min(name.rfind('.'), name.size()));
      if (list.size() < 1000) add_once(list, is_known ? std::string(name) : formatted("*{}", before(ending, "$")));
    }
  }
}

bool Walk::may_have_made(std::string_view path, const Strings& list) const {
  return has_made_anything || std::ranges::any_of(list, [&](const auto& made) { return matches(made, name_of(path)); });
}

}  // namespace gpuready
