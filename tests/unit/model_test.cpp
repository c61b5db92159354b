#include "advice/builds.hpp"
#include "cases.hpp"
#include "model/gpu_labels.hpp"
#include "probes/cuda/facts.hpp"
#include "probes/cuda/mask_model.hpp"

namespace gpuready {
namespace {

std::string capabilities(std::string_view label) {
  Strings found;
  for (const auto& gpu : gpus_named(label)) add_once(found, gpu.capability.text());
  return join(found, " ");
}

TEST_CASE("GPUs are known as people spell them") {
  const std::map<std::string, std::string> expected{{"a100", "8.0"},
                                                    {"A100-SXM4-80GB", "8.0"},
                                                    {"NVIDIA A100 80GB PCIe", "8.0"},
                                                    {"a10", "8.6"},
                                                    {"a10g", "8.6"},
                                                    {"tesla_v100", "7.0"},
                                                    {"L40S", "8.9"},
                                                    {"l4", "8.9"},
                                                    {"rtx 4090", "8.9"},
                                                    {"RTX_2080Ti", "7.5"},
                                                    {"a6000", "8.6"},
                                                    {"rtx_pro_6000", "12.0"},
                                                    {"RTX 6000 Ada", "8.9"},
                                                    {"Quadro RTX 6000", "7.5"},
                                                    {"rtx6000", "7.5 8.9 12.0"},
                                                    {"h200_3g.71gb", "9.0"},
                                                    {"8.6", "8.6"},
                                                    {"sm_90a", "9.0"},
                                                    {"120", "12.0"},
                                                    {"15.0", "15.0"},
                                                    {"a1000", ""},
                                                    {"banana", ""},
                                                    {"", ""},
                                                    {"8", ""},
                                                    {"4090", "8.9"}};
  for (const auto& [label, capability] : expected) {
    INFO(label);
    CHECK(capabilities(label) == capability);
  }
  CHECK(gpus_named("gh200").at(0).machine == "aarch64");
}

TEST_CASE("every model has a generation") {
  for (const auto& model : gpu_models())
    CHECK((model.vendor != nvidia_id || generation_of(model.capability) != nullptr));
}

TEST_CASE("CUDA_VISIBLE_DEVICES is read as the driver reads it") {
  const Strings uuids{"GPU-8932f937-aa", "GPU-8932f111-bb", "GPU-77-cc"};
  const std::vector<std::tuple<std::string, std::string, bool>> cases{{"", "", true},
                                                                      {"2,1", "2,1", false},
                                                                      {"0,2,-1,1", "0,2", true},
                                                                      {"1,5,0", "1", true},
                                                                      {"-1", "", true},
                                                                      {"NoDevFiles", "", true},
                                                                      {"all", "", true},
                                                                      {"\"0\"", "", true},
                                                                      {"0, 1", "0,1", false},
                                                                      {"+1", "1", false},
                                                                      {"1gpu2", "1", true},
                                                                      {"0,", "0", false},
                                                                      {"0 1", "0", true},
                                                                      {"0;1", "0", true},
                                                                      {"0-3", "0", true},
                                                                      {"0,1,0", "", true},
                                                                      {"GPU-8932f9", uuids[0], false},
                                                                      {"GPU-8932", "", true},
                                                                      {"GPU-77,GPU-7", "", true},
                                                                      {"GPU-77,2", uuids[2], true},
                                                                      {"0,GPU-77", "0", true},
                                                                      {"MIG-abc", "MIG-abc", false},
                                                                      {"99999999999999999999999", "", true}};
  for (const auto& [value, devices, has_remark] : cases) {
    INFO(value);
    const auto visible = read_visible_devices(value, uuids);
    CHECK(join(visible.items, ",") == devices);
    CHECK(visible.remark.empty() != has_remark);
  }
}

std::string wheel_for(const Strings& labels, std::string_view driver, std::string_view installed,
                      const Platform& platform = {.python = version("3.11")}) {
  const auto targets = destination_of({}, {.gpus = labels, .driver = Version::parse(driver)});
  const auto* build = choose_torch_wheel(targets.gpus, platform, version(installed));
  return build == nullptr ? "none" : formatted("{} {}", build->release->torch, build->index);
}

TEST_CASE("the suggested PyTorch serves every GPU, driver, Python and glibc") {
  CHECK(wheel_for({"a40", "12.0"}, "570", "2.5.1") == "2.8.0 cu128");
  CHECK(wheel_for({"v100"}, "580", "2.11.0") == "2.11.0 cu126");
  CHECK(wheel_for({"v100", "12.0"}, "580", "2.12.0") == "2.10.0 cu128");
  CHECK(wheel_for({"a100"}, "535", "2.16.0") == "2.14.1 cu126");
  CHECK(wheel_for({"a100"}, "470", "2.8.0") == "2.5.1 cu118");
  CHECK(wheel_for({"a100"}, "", "2.13.0") == "2.13.0 cu126");
  CHECK(wheel_for({"p100", "12.0"}, "580", "2.8.0") == "none");
  CHECK(wheel_for({"h100"}, "535", "2.8.0", {.python = version("3.11"), .glibc = version("2.17")}) == "2.5.1 cu121");
  CHECK(wheel_for({"h100"}, "535", "1.13.1", {.python = version("3.12"), .has_numpy2 = true}) == "2.3.1 cu121");
  CHECK(wheel_for({"gh200"}, "550", "2.8.0", {.machine = "aarch64", .python = version("3.11")}) == "2.11.0 cu126");
}

}  // namespace
}  // namespace gpuready
