#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "probes/cuda/probe.hpp"
#include "probes/host/probe.hpp"
#include "probes/software/probe.hpp"
#include "render/json.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

// Slowest first. A vendor is one more line here.
constexpr std::array device_probes{Probe{"cuda", collect_cuda}};
constexpr std::array common_probes{Probe{"software", collect_software}, Probe{"host", collect_host}};
constexpr std::array cpu_probes{Probe{"cpu", collect_cpu_trial}};

}  // namespace

ExitCode run_check(const Options& options) {
  const auto request = request_for(options);
  const auto deadline = options.timeout > 0ms ? options.timeout : 60s;
  // A question about other GPUs leaves this machine's alone.
  const bool is_local = options.question.gpus.empty();
  std::vector<Probe> probes(device_probes.begin(), is_local ? device_probes.end() : device_probes.begin());
  probes.insert(probes.end(), common_probes.begin(), common_probes.end());
  Snapshot snapshot{.context = {.variables = request.variables}};
  gather(probes, request, deadline, snapshot);
  if (is_local && snapshot.trials.empty() && snapshot.interruptions.empty())
    gather(cpu_probes, request, deadline, snapshot);

  const auto report = judge(snapshot, options.question);
  const auto code = report.exit_code(options.strict);
  complain_of_inputs(report);
  if (options.format == Format::json) return print(check_json(snapshot, report), code);
  const bool has_nothing_to_tell =
      code == ExitCode::bad_call && snapshot.software && snapshot.software->targets.empty();
  return has_nothing_to_tell ? code : print(check_text(snapshot, report, text_options(options)), code);
}

}  // namespace gpuready
