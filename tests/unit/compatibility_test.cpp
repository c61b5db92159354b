#include "cases.hpp"
#include "probes/cuda/facts.hpp"

namespace gpuready {
namespace {

using Row = std::map<std::string, std::string>;

Case case_for(const Row& row) {
  const auto& condition = row.at("condition");
  const auto isa = Version::parse(row.at("ptx_isa")).value_or(Version(8, 5));
  auto group = part(row.at("code"), (isa.major() * 10) + isa.minor());
  for (auto& entry : group.entries) entry.zstd = condition == "zstd";
  auto package = framework(row.at("note").starts_with("TensorFlow 2.") ? "tensorflow" : "torch", "2.5.0",
                           row.at("built_with_cuda"), {group});
  if (package.name == "tensorflow") package.version = before(after(row.at("note"), " "), " ");
  if (condition == "driver-api") package.role = Role::program;
  auto seen = with_packages({package});
  if (condition.starts_with("CUDA_")) seen.launch().variables.values[std::string(before(condition, "="))] = "1";
  const LibraryChoice libcuda{"libcuda.so.1", "/opt/x/libcuda.so.1", LoadReason::ld_library_path, "/opt/x"};
  if (condition == "stub-libcuda") seen.launch().software->driver_overrides = {{.file = libcuda, .is_stub = true}};
  if (condition.starts_with("compat=")) {
    const auto* release = find_by(cuda_table().releases, version(after(condition, "=")), &CudaRelease::cuda);
    seen.launch().software->driver_overrides = {{.file = libcuda, .release = Version(release->driver, 10)}};
  }
  return seen;
}

// Some rows can only be told on the node itself.
Report judge_on_node(const Row& row) {
  auto seen = case_for(row);
  CudaFacts cuda{.gpu_files = {{"/dev/nvidia0"}}, .library = Missing{.reason = Absence::absent}};
  seen.node.keep(cuda);
  if (row.at("condition") == "no-libcuda") return verdict(seen);
  cuda.library = VendorLibrary{.path = "/usr/lib64/libcuda.so.1"};
  cuda.driver_cuda = version(row.at("driver_cuda"));
  cuda.devices =
      std::vector<CudaDevice>{{.name = "GPU", .capability = *Capability::parse(row.at("device_capability"))}};
  seen.node.keep(cuda);
  if (row.at("condition") == "no-jit-library")
    seen.node.trials["cuda"] = {{.error = Missing{Absence::failed, "cuModuleLoadDataEx", 221}}};
  return verdict(seen);
}

TEST_CASE("every compatibility case gets its outcome") {
  const auto rows = case_rows("compatibility.tsv");
  REQUIRE(rows.size() == 82);
  for (const auto& row : rows) {
    INFO(row.at("id"));
    const bool on_node =
        row.at("condition").starts_with("no-") || (row.at("driver_branch") == "-" && row.at("driver_cuda") != "-");
    const auto gpu = row.at("note") == "GeForce GPU" ? "rtx4090" : row.at("device_capability");
    const auto report = on_node ? judge_on_node(row) : verdict(case_for(row), {gpu}, row.at("driver_branch"));
    const auto text = join(
        mapped(filtered(report.findings, [&](const auto& one) { return one.status == report.status(); }), all_text),
        "\n");
    INFO(text);
    const auto& outcome = row.at("outcome");
    CHECK(report.status() == (outcome == "native" ? Status::pass : outcome == "jit" ? Status::warn : Status::fail));
    if (outcome == "fails") {
      CHECK(text.contains("error " + row.at("error")));
      continue;
    }
    if (outcome == "jit") CHECK(problems(report) == Strings{"jit-only"});
    auto code = case_for(row).launch().software->targets[0].packages[0].files[0].code;
    code.built_with = Version::parse(row.at("built_with_cuda"));
    const auto& target = report.destination.gpus.at(0);
    CHECK(fit_code(code, target.capability, target.driver).chosen.value().text() == row.at("chosen"));
  }
}

Fit fit(std::vector<CodeGroup> groups, int gpu, Weighing weighing = Weighing::every_kernel,
        std::string_view driver = "580") {
  return fit_code({.groups = std::move(groups)}, {gpu}, CudaDriver::of_release(version(driver)), weighing).fit;
}

TEST_CASE("each container is judged on its own") {
  CHECK(fit({part("sm_80"), part("sm_90")}, 80) == Fit::partial);
  CHECK(fit({part("sm_80,sm_90"), part("sm_80,compute_80")}, 90) == Fit::jit);
  CHECK(fit({part("sm_80,sm_90"), part("compute_80", 87)}, 90, Weighing::every_kernel, "550") == Fit::partial);
  CHECK(fit({}, 90) == Fit::no_code);
}

TEST_CASE("kernels for one architecture do not count against the others") {
  CHECK(fit({part("sm_80,sm_90"), part("sm_90a")}, 80) == Fit::native);
  CHECK(fit({part("sm_90a")}, 80) == Fit::none);
}

TEST_CASE("a package that chooses its kernels needs only its own") {
  CHECK(fit({part("sm_80,sm_90"), part("sm_80,sm_89")}, 90, Weighing::chosen_kernels) == Fit::native);
  CHECK(fit({part("sm_80,sm_90"), part("compute_80")}, 120, Weighing::chosen_kernels) == Fit::partial);
  CHECK(fit({part("sm_90"), part("compute_80", 87)}, 90, Weighing::chosen_kernels, "550") == Fit::partial);
}

TEST_CASE("NVIDIA's libraries are weighed by their bytes") {
  CHECK(fit({part("sm_90", 0, 900), part("sm_80", 0, 100)}, 80, Weighing::share_of_bytes) == Fit::native);
  CHECK(fit({part("sm_75", 0, 996), part("sm_70", 0, 4)}, 70, Weighing::share_of_bytes) == Fit::none);
}

TEST_CASE("what is not understood is never a pass or a failure") {
  CodeGroup strange{.entries = {{.kind = CodeKind::unknown}}, .parts = 1};
  CHECK(fit({strange}, 80) == Fit::unknown);
  CHECK(fit_code({.groups = {part("sm_87")}, .built_with = version("13.2")}, {89}, {}).fit == Fit::unknown);
  CHECK(fit_code({.incomplete = "stripped"}, {89}, {}).fit == Fit::unknown);
}

TEST_CASE("Thor is one device under two numbers, and a GPU newer than the tables is still judged") {
  CHECK(fit({part("sm_101")}, 110) == Fit::native);
  CHECK(fit({part("sm_100")}, 101) == Fit::none);
  CHECK(fit({part("sm_120,compute_120")}, 140) == Fit::jit);
}

TEST_CASE("a full driver version can fall short within the floor's branch") {
  CHECK(CudaDriver::of_release(version("525.53")).runs_cuda(version("12.1")) == false);
  CHECK(CudaDriver::of_release(version("525.60.13")).runs_cuda(version("12.9")) == true);
  CHECK(CudaDriver::of_release(version("525")).runs_cuda(version("12.9")) == true);
  CHECK(!CudaDriver::of_release(version("700")).runs_cuda(version("14.0")).has_value());
}

}  // namespace
}  // namespace gpuready
