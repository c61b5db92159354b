// What would stop a package from compiling inside the job.
#include "advice/commands.hpp"
#include "base/text.hpp"
#include "judge/rules.hpp"

namespace gpuready {

Finding about_compiler(const Subject& subject, const CompilerProblem& problem, Code code, const std::string& trouble,
                       std::string evidence, Fixes fixes) {
  const bool fails = problem.is_sure && subject.context.wants_gpu();
  auto finding = about(subject, code, fails ? Status::fail : Status::warn, formatted("{} {}", problem.package, trouble),
                       {std::move(evidence)}, std::move(fixes));
  if (!fails) finding.evidence.emplace_back("Code that compiles nothing is not affected.");
  return finding;
}

void judge_host_compiler(const Subject& subject, Findings& findings) {
  for (const auto& problem : subject.package.compiler_problems) {
    if (problem.fault == CompilerFault::no_c_compiler) {
      Fixes fixes{advice("Load a GCC module, in the job too.")};
      if (!problem.found.empty()) fixes.insert(fixes.begin(), command("unset CC"));
      if (subject.environment()->kind == EnvironmentKind::conda)
        fixes.insert(fixes.begin(), install_command(conda_install(subject, {"gcc"})));
      findings.push_back(about_compiler(subject, problem, "c-compiler-missing", "would find no C compiler",
                                        problem.found.empty()
                                            ? "That needs gcc or clang on PATH, or CC."
                                            : formatted("CC={} is no program.", shell_word(problem.found)),
                                        fixes));
    } else if (problem.fault == CompilerFault::no_python_header) {
      findings.push_back(about_compiler(
          subject, problem, "python-headers-missing", "would find no Python.h",
          formatted("It is not in {}.", problem.path),
          {advice(
               "Make the environment again from a Python that has its headers, such as a module's, conda's or uv's."),
           advice("Ask the admins to install python3-dev or python3-devel on the nodes.")}));
    } else if (problem.fault == CompilerFault::stale_lock) {
      findings.push_back(about_compiler(
          subject, problem, "build-lock-stale", "may wait for ever on a lock",
          formatted("{} is left behind by a build that is killed. If no job is building now, remove it.", problem.path),
          {command("rm " + shell_word(problem.path))}));
    }
  }
}

}  // namespace gpuready
