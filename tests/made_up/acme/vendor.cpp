// A vendor that does not exist. Its cards are the lines of /proc/acme, and compute on the CPU.
#include "base/files.hpp"
#include "collect/matmul.hpp"
#include "collect/trials.hpp"
#include "judge/device_errors.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

struct AcmeFacts {
  static constexpr const char* name = "acme";

  Strings cards;
  GPUREADY_FIELDS(cards)
};

bool is_hidden(const Variables& variables) {
  return variables.has("ACME_VISIBLE") && variables["ACME_VISIBLE"].empty();
}

void collect_acme(const Request& request, Reporter& reporter) {
  AcmeFacts facts;
  append(facts.cards, words(Files().text(request.system_path("/proc/acme")), "\n"));
  reporter.publish_own(facts);
  if (!request.may_compute() || is_hidden(request.variables)) return;
  const auto run = [](Trial& trial, std::size_t) {
    const MatmulProblem<float> problem(trial.seed);
    std::vector<float> product(matmul_values);
    for (std::size_t index = 0; index < matmul_values; ++index) {
      for (std::size_t step = 0; step < matmul_depth; ++step)
        product[index] += problem.a[(index / matmul_side * matmul_depth) + step] *
                          problem.b[(step * matmul_side) + (index % matmul_side)];
    }
    MatmulMarker marker(problem);
    marker.mark(product, std::array{0U});
    trial.results = {marker.result()};
  };
  const auto trials =
      mapped(facts.cards, [index = 0](const std::string&) mutable { return Trial{.device = index++, .units = 1}; });
  run_trials(AcmeFacts::name, trials, {}, reporter, run, [](std::size_t) {});
}

VendorView view(const Case& seen) {
  const auto facts = seen.node.find<AcmeFacts>();
  if (!facts || is_hidden(seen.launch().variables)) return {};
  return {.devices = mapped(facts->cards, [index = 0](const std::string& name) mutable {
            return Device{.index = index++, .name = name};
          })};
}

void rules(const Context& context, Findings& findings) {
  if (is_hidden(context.variables()))
    findings.push_back({.code = "no-visible-device",
                        .status = Status::fail,
                        .summary = "ACME_VISIBLE leaves no card",
                        .fixes = {command("unset ACME_VISIBLE")}});
}

}  // namespace

void add_acme(Plugins& plugins) {
  plugins.vendors.push_back(
      {.id = "acme",
       .name = AcmeFacts::name,
       .title = "Acme",
       .noun = "Rocket",
       .framework_device = "acme",
       .backend = "acme",
       .mask = "ACME_VISIBLE",
       .variables = "ACME_VISIBLE",
       .owns = [](unsigned vendor, unsigned) { return vendor == 0xac3e; },
       .probe = [] { return Probe{AcmeFacts::name, collect_acme}; },
       .view = view,
       .rules = rules,
       .judge_error =
           [](const Context& context, const Missing& error, const std::string& subject, const Trial*) {
             return finding_for_call(context, error, subject, {.number = std::to_string(error.code)});
           },
       .fit =
           [](const Subject& subject, const GpuKind&) {
             return judge_whole_files(subject, [](const DeviceCode&) { return Fit::native; });
           }});
}

}  // namespace gpuready
