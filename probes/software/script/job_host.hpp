// What a job script's commands mean to the evaluator: modules, environments, and the software that is started.
#pragma once

#include "probes/software/script/walk.hpp"

namespace gpuready {

class JobHost : public ShellHost {
 public:
  explicit JobHost(Walk& walk) : ShellHost(walk.files), walk_(&walk) {}

  CommandOutcome run(Evaluator& shell, const Strings& words) override;
  void notice(Evaluator& shell, const ShellEvent& event) override;
  void in_subshell(const std::function<void()>& work) override;
  [[nodiscard]] Absent absence_of(const std::string& name) const override;
  [[nodiscard]] bool stays_absent(const std::string& path) const override;
  // A script that wants an argument or a file first still has software to check.
  [[nodiscard]] bool passes_guards() const override {
    return walk_->facts.launches.empty() && !walk_->starts_other_software;
  }
  [[nodiscard]] std::optional<std::string> locate(const Evaluator& shell, const std::string& path) const override;

 private:
  void begin_step(const Evaluator& shell);
  std::optional<CommandOutcome> ask_conda(Evaluator& shell, const Strings& words);
  [[nodiscard]] std::optional<CommandOutcome> find_on_path(const Evaluator& shell, const Strings& words) const;
  CommandOutcome set_up(Evaluator& shell, const Strings& words);
  CommandOutcome follow_sourced(Evaluator& shell, const std::string& path, const Strings& words);
  void note_housekeeping(const Evaluator& shell, const Strings& words);
  void note_assignment(const ShellEvent& event);

  Walk* walk_;
};

}  // namespace gpuready
