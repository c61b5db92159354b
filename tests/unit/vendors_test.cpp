#include "cases.hpp"
#include "model/offload_fit.hpp"
#include "model/placement.hpp"
#include "probes/level_zero/facts.hpp"
#include "probes/level_zero/mask_model.hpp"
#include "probes/level_zero/rules.hpp"
#include "probes/level_zero/selector_model.hpp"
#include "probes/rocm/mask_model.hpp"

namespace gpuready {
namespace {

// These strings have no escapes but \".
std::string from_json(const std::string& text) {
  auto plain = text.substr(1, text.size() - 2);
  std::erase(plain, '\\');
  return plain;
}

std::string spelled(const Device& device) {
  const auto tiles = mapped(device.tiles, [&](int tile) { return formatted("{}.{}", device.card, tile); });
  return tiles.size() == 1 ? tiles[0] : formatted("{}[{}]", device.card, join(tiles, " "));
}

TEST_CASE("every observed affinity mask is modelled exactly") {
  const auto rows = case_rows("affinity-masks.tsv");
  REQUIRE(rows.size() > 110);
  for (const auto& row : rows) {
    INFO(row.at("id") << " " << row.at("mask"));
    const auto tiles = split(row.at("tiles_per_card"), ',');
    auto facts = imagined_intel_node(static_cast<int>(tiles.size()), 2);
    for (std::size_t card = 0; card < tiles.size(); ++card) {
      facts.cards[card].tiles = parse_number(tiles[card]);
      facts.cards[card].render_node.error = row.at("denied_cards").contains(std::to_string(card)) ? EPERM : 0;
    }
    Case seen{.question = {.purpose = Purpose::map}};
    seen.node.keep(facts);
    auto& variables = seen.launch().variables;
    if (row.at("hierarchy") != "unset") variables.values["ZE_FLAT_DEVICE_HIERARCHY"] = from_json(row.at("hierarchy"));
    if (row.at("mask") != "unset") variables.values["ZE_AFFINITY_MASK"] = from_json(row.at("mask"));
    const auto report = judge(seen);
    CHECK((report.devices.empty() ? "-" : join(mapped(report.devices, spelled), ",")) == row.at("exposed"));
    const std::map<std::string, Strings> failures{{"ok", {}},
                                                  {"no-devices", {"no-visible-device"}},
                                                  {"abort", {"affinity-mask-crashes"}},
                                                  {"segv", {"affinity-mask-crashes"}},
                                                  {"no-permission", {"gpu-not-permitted"}}};
    CHECK(mapped(filtered(report.findings, [](const auto& one) { return one.status == Status::fail; }),
                 [](const auto& one) { return one.code.name(); }) == failures.at(row.at("outcome")));
    const auto layout = intel_layout(facts, variables);
    const auto outcome = apply_affinity_mask(variables["ZE_AFFINITY_MASK"], layout.hierarchy, layout.tiles).outcome;
    CHECK((outcome == MaskOutcome::segfault) == (row.at("outcome") == "segv"));
  }
}

TEST_CASE("the mask that was meant") {
  const std::vector tiles{2, 2, 2, 2};
  CHECK(meant_affinity_mask("0.0,0.1,1.0,1.1", Hierarchy::FLAT, tiles) == "0,1,2,3");
  CHECK(meant_affinity_mask("0-3", Hierarchy::FLAT, tiles) == "0,1,2,3");
  CHECK(meant_affinity_mask("0.0 1:1", Hierarchy::COMPOSITE, tiles) == "0.0,1.1");
  CHECK(meant_affinity_mask("\"0,,1.*\"", Hierarchy::FLAT, tiles) == "0,2,3");
  CHECK(meant_affinity_mask("all", Hierarchy::FLAT, tiles).empty());
}

TEST_CASE("ONEAPI_DEVICE_SELECTOR") {
  for (const auto* fine :
       {"level_zero:gpu", "level_zero:0,1", "*:*", "LEVEL_ZERO:*.*", "opencl:cpu;level_zero:1.0", "!opencl:*"}) {
    INFO(fine);
    CHECK(read_device_selector(fine, 2).selects_gpu);
  }
  for (const auto* empty : {"level_zero:2", "opencl:cpu", "*:*;!*:gpu"})
    CHECK(!read_device_selector(empty, 2).selects_gpu);
  CHECK(read_device_selector("level_zero:gpu:2", 6).meant == "level_zero:2");
  CHECK(read_device_selector("levelzero:gpu", 6).meant == "level_zero:gpu");
  for (const auto* wrong : {"", "level_zero", "gpu", "level_zero:x", ":", "level_zero:0,"})
    CHECK(!read_device_selector(wrong, 2).error.empty());
}

std::vector<std::size_t> amd(std::map<std::string, std::string> values) {
  return apply_rocm_masks({std::move(values)}, {"GPU-aa11", "GPU-aa22", "GPU-bb33", "GPU-cc44"}).gpus;
}

TEST_CASE("AMD's variables stack") {
  using Gpus = std::vector<std::size_t>;
  CHECK(amd({{"ROCR_VISIBLE_DEVICES", "2,3"}, {"CUDA_VISIBLE_DEVICES", "2,3"}}).empty());
  CHECK(amd({{"ROCR_VISIBLE_DEVICES", "1"}, {"CUDA_VISIBLE_DEVICES", "0"}}) == Gpus{1});
  CHECK(amd({{"HIP_VISIBLE_DEVICES", "3,3,1"}, {"CUDA_VISIBLE_DEVICES", "0"}}) == Gpus{3, 1});
  CHECK(amd({{"ROCR_VISIBLE_DEVICES", "0x3, 0,3,1"}}) == Gpus{3, 0});
  CHECK(amd({{"HIP_VISIBLE_DEVICES", "0, 1"}}) == Gpus{0});
  CHECK(amd({{"ROCR_VISIBLE_DEVICES", "gpu-BB,GPU-aa"}}) == Gpus{2});
  CHECK(amd({{"HIP_VISIBLE_DEVICES", ""}}).empty());
}

TEST_CASE("AMD's targets match exactly") {
  const auto fit = [](Strings targets, const char* gpu, bool xnack = false) {
    return fit_bundles({.bundles = {{std::move(targets)}}}, gpu, xnack);
  };
  CHECK(fit({"gfx908"}, "gfx90a") == Fit::none);
  CHECK(fit({"gfx90a"}, "gfx90a", true) == Fit::native);
  CHECK(fit({"gfx90a:xnack+"}, "gfx90a") == Fit::none);
  CHECK(fit({"gfx9-generic"}, "gfx90a") == Fit::none);
  CHECK(fit({"gfx9-4-generic"}, "gfx950") == Fit::native);
  CHECK(fit_bundles({.bundles = {{{"gfx90a"}}, {{"gfx908"}}}}, "gfx90a", false) == Fit::partial);
  CHECK(fit_sycl({.sycl_architectures = {"intel_12.55"}}, "12.60") == Fit::none);
  CHECK(fit_sycl({.sycl_architectures = {"spir64_gen"}}, "12.60") == Fit::unknown);
}

Case on_two_sockets(std::vector<int> cores, std::map<std::string, std::string> variables) {
  variables.insert({{"SLURM_JOB_ID", "1"},
                    {"SLURM_STEP_ID", "0"},
                    {"SLURM_STEP_GPUS", "0,1"},
                    {"SLURM_PROCID", "1"},
                    {"SLURM_LOCALID", "1"}});
  Case seen{.question = {.purpose = Purpose::map},
            .job = job_of({variables}),
            .node = {.host = HostFacts{.cores = 32}},
            .launches = {{.variables = {variables}}}};
  seen.node.keep(imagined_intel_node(2, 1));
  seen.node.limits = Limits{.cores = static_cast<int>(cores.size()), .affinity = std::move(cores)};
  seen.node.topology = Topology{.devices = {{.card = {.address = {.bus = 1}}, .numa_nodes = {0}, .cores = {0, 1}},
                                            {.card = {.address = {.bus = 2}}, .numa_nodes = {1}, .cores = {2, 3}}},
                                .domains = {{0, 1}, {2, 3}, {4, 5}, {6, 7}}};
  return seen;
}

TEST_CASE("a task's cores should be near its own device, and enough") {
  CHECK(problems(judge(on_two_sockets({2, 3}, {}))).empty());
  CHECK(problems(judge(on_two_sockets({0, 1}, {}))) == Strings{"cores-far"});
  CHECK(problems(judge(on_two_sockets({2}, {}))) == Strings{"cores-too-few"});
  CHECK(all_text(judge(on_two_sockets({2, 3}, {{"SLURM_CPUS_PER_TASK", "8"}})).findings.at(0))
            .contains("--cpus-per-task=8 to the srun line"));
  CHECK(problems(judge(on_two_sockets({0, 2, 4, 6}, {}))) == Strings{"rank-unbound"});
}

}  // namespace
}  // namespace gpuready
