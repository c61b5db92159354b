// A case that is seen from inside a container, by this same binary.
#include <iostream>

#include "engine/gate.hpp"
#include "engine/gather.hpp"
#include "facts/byte_codec.hpp"
#include "facts/codec.hpp"
#include "model/plugins.hpp"
#include "probes/container/probe.hpp"

namespace gpuready {
namespace {

// What the binary inside is to do.
struct InnerOrder {
  Wanted wanted;
  Strings command;
  // --cleanenv drops the variables that tell it.
  Job job;
  std::int64_t timeout_milliseconds = 0;
  // For `run`.
  bool rehearses = false;
  Strings gpus;
  GPUREADY_FIELDS(wanted, command, job, timeout_milliseconds, rehearses, gpus)
};

}  // namespace

Case observe_container(const Order& order) {
  const auto& wanted = order.wanted;
  InnerOrder inner{
      .wanted = {.devices = wanted.devices, .trials = wanted.trials, .software = true, .frameworks = wanted.frameworks},
      .command = order.request.command,
      .job = order.request.job,
      .timeout_milliseconds = order.timeout.count(),
      .rehearses = order.question.is_gate() && !order.request.command.empty(),
      .gpus = order.question.gpus};
  // The ranks have shared the work out here.
  inner.job.rank.reset();
  std::string bytes;
  put_bytes(bytes, inner);
  std::vector probes{container_probe(order.container.value(), bytes)};
  append(probes, outer_probes(order));
  auto seen = empty_case(order);
  // The deadlines inside come first, and say more.
  const int trials = (wanted.frameworks ? 4 : 0) + (inner.rehearses ? 1 : 0);
  gather(order, probes,
         (2 * order.deadline()) + std::chrono::seconds(5) + (trials * order.deadline(framework_deadline)), seen);

  auto& launch = seen.launch();
  if (!launch.container || !launch.container->error.empty()) return seen;
  std::erase_if(launch.variables.values,
                [](const auto& pair) { return !is_about_job(pair.first) && !is_about_rank(pair.first); });
  launch.variables.values.merge(std::exchange(launch.container->variables.values, {}));
  return seen;
}

std::string answer_from_container() {
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  std::string_view rest = bytes;
  const auto inner = take_bytes<InnerOrder>(rest);
  Order order{.question = {.purpose = inner.rehearses ? Purpose::gate : Purpose::check, .gpus = inner.gpus},
              .request = request_from_here(),
              .wanted = inner.wanted,
              .launcher = launcher_of(inner.command),
              .timeout = std::chrono::milliseconds(inner.timeout_milliseconds)};
  order.request.job = inner.job;
  order.request.command = inner.command;
  // Two images have the same paths, which is all that the cache goes by.
  order.request.use_cache = false;
  auto seen = observe(order);
  if (inner.rehearses) judge_and_rehearse(order, seen);
  return std::string(inside_marker) + encode({seen.node, seen.launch()});
}

}  // namespace gpuready
