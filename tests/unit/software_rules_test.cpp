#include "cases.hpp"

namespace gpuready {
namespace {

const auto* const hopper_and_older = "sm_50,sm_60,sm_70,sm_75,sm_80,sm_86,sm_90";

Package torch() { return framework("torch", "2.5.1+cu124", "12.4", {part(hopper_and_older)}); }

Package with_component(Package package, const std::string& id, std::string_view release,
                       RuntimeCode compiles = RuntimeCode::none) {
  package.components.push_back({.id = id, .file = {.name = id, .path = "/env/lib/" + id}, .version = version(release)});
  package.compiles = compiles;
  return package;
}

Package program() {
  auto package = framework("openmm", "7.7", "", {});
  package.role = Role::program;
  return package;
}

TEST_CASE("one command mends torch and its companions, and is told once") {
  auto vision = framework("torchvision", "0.20.1", "", {part(hopper_and_older)});
  vision.role = Role::extension;
  vision.extends = "torch";
  auto seen = with_packages({torch(), vision});
  environment_of(seen).companions = {"torchvision==0.20.1", "torchaudio==2.5.1"};
  const auto report = verdict(seen, {"a40", "rtx5090"}, "570");
  REQUIRE(problems(report) == Strings{"arch-not-built"});
  CHECK(report.findings[0].fixes.at(0).text ==
        "python -m pip install --force-reinstall torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0 --index-url "
        "https://download.pytorch.org/whl/cu128");
  CHECK(all_text(report.findings[0]).contains("The same goes for torchvision"));
  CHECK(report.exit_code(false) == ExitCode::will_fail);
}

TEST_CASE("it says so when no single build serves every GPU") {
  CHECK(all_text(verdict(with_packages({torch()}), {"p100", "b200"}, "580").findings[0])
            .contains("No single PyTorch wheel"));
}

TEST_CASE("a change of CUDA major first removes the wheels that would be overwritten") {
  auto seen = with_packages({framework("torch", "2.11.0+cu130", "13.0", {part("sm_80")})});
  environment_of(seen).cuda_wheels = {"nvidia-cudnn-cu13"};
  CHECK(verdict(seen, {"a100"}, "535")
            .findings[0]
            .fixes.at(0)
            .text.starts_with("python -m pip uninstall -y nvidia-cudnn-cu13 && "));
}

TEST_CASE("the table of generations only informs") {
  const auto report = verdict(with_packages({torch()}));
  CHECK(problems(report) == Strings{"gpu-not-named"});
  CHECK(contains(report.columns.at(0).cells, Cell::fail));
  CHECK(report.exit_code(false) == ExitCode::fine);
  CHECK(report.exit_code(true) == ExitCode::will_fail);
  CHECK(verdict(with_packages({torch()}), {}, "470").findings[0].code.text() == "driver-too-old");
}

TEST_CASE("an unknown driver or GPU is never a pass") {
  const auto report = verdict(with_packages({torch()}), {"a100"});
  CHECK(problems(report) == Strings{"driver-unknown"});
  CHECK(report.findings[0].summary.contains("525.60.13"));
  CHECK(problems(verdict(with_packages({torch()}), {"z9000"}, "550")) == Strings{"input-unreadable"});
}

TEST_CASE("a newer CUDA minor than the driver's passes, with a note") {
  const auto report = verdict(with_packages({torch()}), {"l40s"}, "535");
  CHECK(report.status() == Status::pass);
  CHECK(all_text(*find_by(report.findings, Code("arch-built"), &Finding::code)).contains("through sm_86"));
  CHECK(all_text(*find_by(report.findings, Code("arch-built"), &Finding::code)).contains("is newer than driver 535"));
}

TEST_CASE("a run-time compiler must know the GPU") {
  CHECK(problems(verdict(with_packages({with_component(program(), "nvrtc", "10.2", RuntimeCode::ptx)}), {"rtx3090"},
                         "470")) == Strings{"compiler-lacks-gpu"});
  CHECK(problems(
            verdict(with_packages({with_component(program(), "nvrtc", "11.2", RuntimeCode::ptx)}), {"rtx3090"}, "470"))
            .empty());
  const auto cupy = with_component(framework("cupy", "14.0", "13", {}), "nvrtc", "13.0", RuntimeCode::cubin);
  CHECK(problems(verdict(with_packages({cupy}), {"v100"}, "580")) == Strings{"compiler-lacks-gpu"});
  // PyTorch uses its NVRTC for few kernels, and is known to run on Ada with 11.7.
  CHECK(problems(verdict(with_packages({with_component(torch(), "nvrtc", "11.7")}), {"l40s"}, "535")).empty());
}

TEST_CASE("PTX made at run time must suit the driver, and cubins need not") {
  CHECK(problems(verdict(with_packages({with_component(program(), "nvrtc", "11.7", RuntimeCode::ptx)}), {"a100"},
                         "510.47.03")) == Strings{"ptx-too-new"});
  CHECK(problems(verdict(with_packages({with_component(program(), "nvrtc", "11.7", RuntimeCode::cubin)}), {"a100"},
                         "510.47.03"))
            .empty());
}

TEST_CASE("ptxas: a newer one than the driver is fine, and a faulty one is a warning") {
  const auto jax = [](const char* ptxas) {
    return with_packages({with_component(framework("jax", "0.6.1", "12", {part("sm_80,sm_90")}), "ptxas", ptxas)});
  };
  CHECK(problems(verdict(jax("12.3.107"), {"a100"}, "535.154.05")).empty());
  CHECK(problems(verdict(jax("12.6.77"), {"h100"}, "560")) == Strings{"known-fault"});
  CHECK(verdict(jax("12.6.77"), {"h100"}, "560").status() == Status::warn);
  CHECK(problems(verdict(jax("12.6.85"), {"h100"}, "560")).empty());
}

TEST_CASE("cuDNN 9.11 dropped Volta") {
  const auto report = verdict(with_packages({with_component(torch(), "cudnn", "9.11.0")}), {"v100"}, "550");
  CHECK(report.findings[0].fixes.at(0).text == "python -m pip install nvidia-cudnn-cu12==9.10.2.21");
  CHECK(problems(verdict(with_packages({with_component(torch(), "cudnn", "9.10.2")}), {"v100"}, "550")).empty());
}

TEST_CASE("CUDA 10 frameworks fail on Ampere although their PTX fits") {
  const auto old = with_packages({framework("tensorflow", "2.3.0", "10.1", {part("sm_70,compute_70", 64)})});
  CHECK(problems(verdict(old, {"a100"}, "535")) == Strings{"known-fault"});
  CHECK(problems(verdict(old, {"v100"}, "535")).empty());
}

TEST_CASE("the CPU must be the node's") {
  CHECK(problems(verdict(with_packages({torch()}), {"gh200"}, "550")) == Strings{"wrong-cpu"});
  auto arm = torch();
  arm.machine = "aarch64";
  CHECK(problems(verdict(with_packages({arm}), {"gh200"}, "550")).empty());
  arm.backend = backend::cpu;
  arm.files.clear();
  CHECK(verdict(with_packages({arm}), {"gh200"}, "550").findings[0].fixes.at(0).text.contains("--index-url"));
}

TEST_CASE("a CPU build is a failure only where a GPU is wanted and nothing else can use it") {
  auto cpu = framework("tensorflow", "2.20.0", "", {});
  cpu.backend = backend::cpu;
  CHECK(verdict(with_packages({cpu}), {"a100"}, "550").status() == Status::fail);
  CHECK(verdict(with_packages({torch(), cpu}), {"a100"}, "550").status() == Status::warn);
  CHECK(verdict(with_packages({cpu})).status() == Status::not_checked);
}

}  // namespace
}  // namespace gpuready
