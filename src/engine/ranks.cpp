#include "engine/ranks.hpp"

#include <sys/socket.h>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "facts/byte_codec.hpp"
#include "facts/job.hpp"

namespace gpuready {
namespace {

// MPICH's and Intel's mpiexec give each rank a socket to the one process that started those of this node.
std::string hydra_proxy() {
  ucred peer{};
  socklen_t size = sizeof peer;
  const int socket = parse_number(variable("PMI_FD")).value_or(-1);
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 ? std::to_string(peer.pid) : "";
}

// By the launcher that numbered this rank. A step's number does not tell apart two runs of mpirun inside it.
std::string launch_name(const Job& job) {
  const auto& rank = job.rank.value();
  if (rank.variable == "OMPI_COMM_WORLD_RANK") return variable("PMIX_NAMESPACE");
  if (rank.variable == "PALS_RANKID") return variable("PALS_APID");
  if (rank.variable == "PMI_RANK") return hydra_proxy();
  // torchrun makes a folder for each attempt, and one in that for each rank.
  if (const auto file = variable("TORCHELASTIC_ERROR_FILE"); !file.empty()) return parent_of(parent_of(file));
  return job.task && job.task->global == rank.global ? "step" : "";
}

}  // namespace

std::optional<Sharer> this_rank(const Job& job, std::chrono::system_clock::time_point started) {
  const auto& rank = job.rank;
  if (!rank) return std::nullopt;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const auto name = launch_name(job);
  const auto launch = formatted("{}|{}|{}|{}|{}|{}", host.data(), name, job.node, job.id, job.step, job.restarts);
  return Sharer{.rank = rank->global,
                .tidies_up = rank->local == 0,
                .launch = launch,
                .is_launch_named = !name.empty(),
                .started = started};
}

Strings claim_untold(const Order& order, Strings things) {
  const auto sharer = this_rank(order.request.job, order.started);
  if (!sharer) return things;
  RankFile file("log", *sharer, Reuse::recent);
  if (!file.lock(std::chrono::seconds(2))) return things;
  const auto stored = file.take();
  std::string_view rest = stored ? std::string_view(*stored) : "";
  auto told = stored ? take_bytes<Strings>(rest) : Strings{};
  std::erase_if(things, [&](const std::string& thing) { return contains(told, thing); });
  append(told, things);
  std::string content;
  put_bytes(content, told);
  file.put(std::move(content));
  return things;
}

}  // namespace gpuready
