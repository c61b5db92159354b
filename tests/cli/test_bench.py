"""What `bench` reports and refuses. No test here depends on how long anything takes, except by a wide margin."""

from pathlib import Path

import pytest

from tests.support.native import compiles, same_calls
from tests.support.running import SOURCE, fake, report, run

CUDA = {"LD_LIBRARY_PATH": f"{fake('cuda')}:{fake('cublas')}"}
CUBLAS = Path("/usr/local/cuda/include/cublas_api.h")


def bench(*arguments, sizes="33,64", **variables):
    return report("bench", "--sizes", sizes, "--repeats", 2, *arguments, **variables)


@pytest.mark.parametrize("options", [[], ["--built-in"], ["--built-in", "--threads", 3]])
def test_without_a_gpu_it_times_the_cpu(options):
    result = bench(*options, sizes="300,1,7,300")
    assert (result.status, [size["n"] for size in result.json["sizes"]], result.json["device"]) == (
        "pass",
        [1, 7, 300],
        None,
    )
    assert "the right answer here" in result["no-gpu-here"]["summary"]
    timing = result.json["sizes"][2]["cpu"]
    assert timing["tflops"] * timing["seconds"] == pytest.approx(2 * 300**3 / 1e12)
    assert result.json["cpu"]["threads"] <= 4


@pytest.mark.skipif(not list(Path("/usr/lib").glob("*/libopenblas.so.0")), reason="needs Debian's OpenBLAS")
def test_the_library_is_named_and_keeps_to_the_jobs_cores():
    cpu = bench(SLURM_JOB_ID=1, SLURM_CPUS_PER_TASK=1).json["cpu"]
    assert (cpu["library"].startswith("OpenBLAS 0."), cpu["threads"]) == (True, 1)


def test_cublas_in_fp32_and_on_tensor_cores():
    result = bench(**CUDA)
    size = result.json["sizes"][1]
    assert (result.status, result.json["device"]["library"], size["tensor"]["precision"]) == (
        "pass",
        "cuBLAS 12.4",
        "TF32",
    )
    assert size["speed_up"] == pytest.approx(size["cpu"]["seconds"] / size["device"]["seconds"])
    assert size["speed_up_with_transfer"] < size["speed_up"]
    assert bench(FAKE_CUDA="capability=70", **CUDA).json["sizes"][0]["tensor"]["precision"] == "FP16"
    assert bench(FAKE_CUDA="capability=60", **CUDA).json["sizes"][0]["tensor"] is None


def test_the_timer_waits_for_the_device():
    assert bench(sizes="8", FAKE_CUDA="delay=cuCtxSynchronize:30", **CUDA).json["sizes"][0]["device"]["seconds"] >= 0.03


def test_its_own_kernel_where_cublas_does_not_work():
    text = run("bench", "--sizes", "5,70", "--repeats", 1, FAKE_CUBLAS="fail=cublasCreate:1", **CUDA).stdout
    assert all(
        words in " ".join(text.split())
        for words in ("own plain kernel", "cublasCreate gave 1", "every product on GPU 0 was right")
    )
    assert max(map(len, text.splitlines())) <= 80


def test_amd():
    result = bench(LD_LIBRARY_PATH=fake("hip"))
    assert (result.status, result.json["device"]["library"]) == ("pass", "built-in")


@pytest.mark.parametrize(("mode", "lost"), [(0, "device"), (3, "tensor")])
def test_one_wrong_value_fails_and_has_no_time(mode, lost):
    result = bench(FAKE_CUBLAS=f"spoil={mode}", **CUDA)
    assert (result.exit, result.problems, result.json["sizes"][1][lost]) == (1, ["fail matmul-wrong"], None)
    assert "--built-in" in result.text("matmul-wrong")


@pytest.mark.parametrize(("cublas", "sides"), [("", {"the CPU", "GPU 0"}), ("spoil=0", {"the CPU"})])
def test_each_side_whose_products_were_right_is_named(cublas, sides):
    findings = bench(FAKE_CUBLAS=cublas, **CUDA).json["findings"]
    assert {f["subject"] for f in findings if (f["status"], f["code"]) == ("pass", "bench-verified")} == sides


def test_a_size_that_cannot_fit_is_refused_before_allocating(folder):
    result = run("bench", "--sizes", "64,2048", FAKE_CUDA="free=16", **CUDA)
    assert (result.returncode, result.stdout, "the largest that fits is 1106" in result.stderr) == (2, "", True)
    assert "this job has 100 MiB" in run("bench", "--sizes", "4096", SLURM_JOB_ID=1, SLURM_MEM_PER_NODE=100).stderr


def test_a_gpu_that_is_broken_or_not_granted_is_left_alone():
    assert bench(FAKE_CUDA="fail=cuInit:803", **CUDA).problems == ["fail driver-mismatch"]
    assert bench(SLURM_JOB_ID=1, **CUDA).json["device"] is None


@pytest.mark.skipif(not CUBLAS.exists(), reason="needs a CUDA toolkit")
def test_declarations_agree_with_nvidias_header():
    compiles(
        '#include <cublas_v2.h>\n#include "probes/cuda/cublas_api.hpp"\nusing namespace gpuready::cublas;\n'
        "static_assert(default_math == CUBLAS_DEFAULT_MATH && fp16_math == CUBLAS_TENSOR_OP_MATH && tf32_math == CUBLAS_TF32_TENSOR_OP_MATH);\n"
        + same_calls((SOURCE / "probes/cuda/cublas_api.hpp").read_text(), "gpuready::cublas"),
        f"-I{CUBLAS.parent}",
    )
