#include "facts/allocation.hpp"

#include "base/lists.hpp"

namespace gpuready {
namespace {

std::vector<int> numbers_in(std::string_view list) {
  std::vector<int> numbers;
  for (const auto item : words(list, ",")) {
    if (const auto number = parse_number(item)) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Grant grant_of(const Variables& variables) {
  const auto of_job = numbers_in(variables["SLURM_JOB_GPUS"]);
  // A step has a copy of the script's list, which holds only on the script's node.
  const bool is_step = in_step(variables) || variables.has("SLURM_STEP_GPUS");
  Grant grant{.own = is_step ? numbers_in(variables["SLURM_STEP_GPUS"]) : of_job};
  // A task that is bound to one GPU is still told the node's count.
  grant.count =
      grant.own.empty() ? parse_number<std::size_t>(variables["SLURM_GPUS_ON_NODE"]).value_or(0) : grant.own.size();
  grant.allowed = grant.own;
  if (is_step && grant.count > 0 && variables["SLURM_JOB_NUM_NODES"] == "1") {
    for (const int index : of_job) add_once(grant.allowed, index);
  }
  return grant;
}

bool keeps_to_grant(const Variables& variables, const std::string& mask_name) {
  const auto allowed = grant_of(variables).allowed;
  return !variables[mask_name].empty() && std::ranges::all_of(words(variables[mask_name], ", "), [&](auto item) {
    // A UUID can only have come from Slurm, or from someone who meant that very device.
    const auto index = parse_number(before(item, "."));
    return !index || contains(allowed, *index);
  });
}

}  // namespace gpuready
