#include "collect/matmul.hpp"

#include <cstdlib>
#include <thread>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "collect/trials.hpp"
#include "probes/gaudi/probe.hpp"

namespace gpuready {
namespace {

// It only computes. The inputs come from gpuready, which also marks the answer.
constexpr const char* script = R"(
import sys
numbers = [float(word) for word in sys.stdin.read().split()]
rows = lambda start, count, width: [numbers[start + row * width:start + (row + 1) * width] for row in range(count)]
import torch
import habana_frameworks.torch.core
print("\ngpuready imported", flush=True)
a = torch.tensor(rows(0, 32, 64), dtype=torch.float32).to("hpu")
b = torch.tensor(rows(2048, 64, 32), dtype=torch.float32).to("hpu")
print("\ngpuready product", *(float(value) for row in (a @ b).cpu().tolist() for value in row), flush=True)
)";

void run_child(const std::string& python, const GaudiCard& card, Trial& trial) {
  const auto problem = MatmulProblem<float>::of_small_integers(trial.seed);
  const auto module = std::to_string(card.module.value_or(card.index));
  // With HLS_MODULE_ID alone, PyTorch takes any free card if that one is busy.
  Invocation invocation{.command = {python, "-B", "-c", script},
                        .variables = {{"HLS_MODULE_ID", module},
                                      {"HABANA_VISIBLE_MODULES", module},
                                      {"LOCAL_RANK", std::nullopt},
                                      {"OMPI_COMM_WORLD_LOCAL_RANK", std::nullopt}}};
  for (const auto* matrix : {&problem.a, &problem.b}) {
    for (const float value : *matrix) invocation.input += formatted("{} ", value);
  }
  const auto ended = run_program(invocation);
  if (!ended) throw CallFailed({.reason = Absence::failed, .call = "import", .detail = ended.error()});
  const auto answer = words(before(after(ended->output, "\ngpuready product"), "\n"));
  if (answer.size() != matmul_values) {
    throw CallFailed({.reason = Absence::failed,
                      .call = ended->output.contains("\ngpuready imported") ? "matmul" : "import",
                      .code = ended->status,
                      .detail = ended->last_words()});
  }
  MatmulMarker marker(problem);
  marker.mark(mapped(answer, [](std::string_view word) { return std::strtof(std::string(word).c_str(), nullptr); }),
              std::array{0U});
  trial.results.push_back(marker.result());
}

}  // namespace

void collect_gaudi_trials(const std::string& python, const std::vector<GaudiCard>& cards, Reporter& reporter) {
  const auto trials = mapped(
      cards, [](const GaudiCard& card) { return Trial{.device = card.module.value_or(card.index), .units = 1}; });
  const auto run = [&](Trial& trial, std::size_t index) {
    reporter.step("the matmul through habana_frameworks", trial.device);
    run_child(python, cards[index], trial);
  };
  // Closing a card resets it, and the job cannot take it until that is over.
  const auto wait_for_reset = [&](std::size_t index) {
    reporter.step("the reset after the matmul", trials[index].device, Party::driver);
    const auto is_resetting = [&] { return lower(Files().text(cards[index].status_file)).starts_with("in reset"); };
    while (is_resetting()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  };
  run_trials("gaudi", trials, {}, reporter, run, wait_for_reset);
}

}  // namespace gpuready
