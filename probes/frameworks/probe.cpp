#include "probes/frameworks/probe.hpp"

#include <cmath>

#include "base/embedded.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "collect/matmul.hpp"
#include "model/plugins.hpp"
#include "probes/frameworks/rehearsal.hpp"

namespace gpuready {
namespace {

constexpr std::size_t window_side = 3;
// Winograd's and FFT convolutions round, the more so in TF32. A matmul of these inputs is exact everywhere.
constexpr double convolution_tolerance = 0.05;

std::string matrix_text(std::span<const float> values, std::size_t width) {
  std::string text;
  for (std::size_t index = 0; index < values.size(); ++index)
    text += formatted("{}{}", index == 0 ? "" : index % width == 0 ? ";" : " ", values[index]);
  return text + "\n";
}

// A as the image, and the first values of B as the window.
std::vector<float> convolution_of(const MatmulProblem<float>& problem) {
  std::vector<float> expected;
  for (std::size_t row = 0; row + window_side <= matmul_side; ++row) {
    for (std::size_t column = 0; column + window_side <= matmul_depth; ++column) {
      float& sum = expected.emplace_back();
      for (std::size_t cell = 0; cell < window_side * window_side; ++cell)
        sum +=
            problem.b[cell] * problem.a[((row + (cell / window_side)) * matmul_depth) + column + (cell % window_side)];
    }
  }
  return expected;
}

Operation mark(const std::vector<std::string_view>& answer, const MatmulProblem<float>& problem) {
  Operation operation{
      .name = std::string(answer[1]), .device = std::string(answer[2]), .ran_on = std::string(answer[3])};
  const bool is_matmul = operation.name == "matmul";
  const auto expected = is_matmul ? problem.expected : convolution_of(problem);
  const auto values = std::span(answer).subspan(4);
  operation.values = expected.size();
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const double seen = values.size() == expected.size() ? parse_real(values[index]).value_or(NAN) : NAN;
    if (!(std::abs(seen - expected[index]) <= (is_matmul ? 0 : convolution_tolerance * expected[index])))
      ++operation.wrong_values;
  }
  return operation;
}

// The line of its start-up noise that says why it has no GPU.
std::string reason_for_cpu(std::string_view errors) {
  for (const auto line : words(errors, "\n")) {
    if (std::ranges::any_of(std::array{"CUDA initialization", "Could not load", "Cannot dlopen", "cuInit",
                                       "Unable to load", "Falling back", "cudaError"},
                            [&](const char* sign) { return line.contains(sign); }))
      return std::string(line.substr(line.contains("Warning: ") ? line.find("Warning: ") : 0, 600));
  }
  return "";
}

FrameworkTrial read_answer(const Completion& ended, const MatmulProblem<float>& problem) {
  FrameworkTrial trial{.failed_in = "the import", .remark = reason_for_cpu(ended.errors)};
  for (const auto line : words(ended.output, "\n")) {
    const auto answer = words(line.starts_with("gpuready ") ? after(line, " ") : "");
    if (answer.empty()) continue;
    const auto rest = after(after(line, " "), " ");
    if (answer[0] == "imported") std::tie(trial.imported, trial.failed_in) = std::pair(true, "listing its devices");
    if (answer[0] == "starts") trial.failed_in = formatted("the {}", rest);
    if (answer[0] == "result" && answer.size() > 3) trial.operations.push_back(mark(answer, problem));
    if (answer[0] == "error") trial.error = rest.substr(0, 500);
    if (answer[0] == "done") trial.failed_in.clear();
  }
  if (!trial.failed_in.empty() && trial.error.empty())
    trial.error = formatted("Python ended with status {}. {}", ended.status, ended.last_words());
  return trial;
}

}  // namespace

bool has_framework_trial(std::string_view package) { return is_among(package, "torch tensorflow jax cupy"); }

Probe framework_probe(const std::string& name, const Environment& environment, const std::string& package,
                      bool on_devices, const Strings& imports) {
  const auto collect = [=](const Request& request, Reporter& reporter) {
    reporter.step(package.empty() ? "trying the imports" : "running " + package);
    const auto problem = MatmulProblem<float>::of_small_integers(fresh_seed());
    Invocation invocation{
        .command = {environment.python, "-B", "-c", std::string(embedded("probes/frameworks/trial.py")), package},
        .input = matrix_text(problem.a, matmul_depth) + matrix_text(problem.b, matmul_side) +
                 matrix_text(std::span(problem.b).first(window_side * window_side), window_side)};
    append(invocation.command, imports);
    auto& variables = invocation.variables;
    for (const auto& [variable, value] : request.variables.values) variables[variable] = value;
    for (const auto& [variable, value] : environment.activation.values) variables[variable] = value;
    variables.merge(modest_framework_settings());
    if (!on_devices) {
      for (const auto& vendor : vendors()) {
        if (!vendor.hiding.empty()) variables[std::string(before(vendor.hiding, "="))] = after(vendor.hiding, "=");
      }
      variables["JAX_PLATFORMS"] = "cpu";
    }
    const auto ended = run_program(invocation);
    auto trial =
        ended ? read_answer(*ended, problem) : FrameworkTrial{.failed_in = "starting Python", .error = ended.error()};
    trial.package = package;
    reporter.publish({.launch = {.frameworks = {{name, trial}}}});
  };
  return {.name = name, .collect = collect, .starts_programs = true, .subject = environment.python};
}

}  // namespace gpuready
