"""NVIDIA's own tools and libraries as the oracle."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from tests.support.real import REAL, site_of
from tests.support.running import SOURCE, check, report


@pytest.mark.parametrize(
    ("name", "library", "tool"),
    [
        ("pip-torch-1.13", "torch/lib/libtorch_cuda_cpp.so", "tools"),
        ("pip-torch-2.5", "torch/lib/libtorch_cuda.so", "tools"),
        ("pip-torch-2.16", "torch/lib/libtorch_cuda.so", "cuobjdump-13"),
        ("conda-torch-1.10", "torch/lib/libtorch_cuda.so", "tools"),
        ("conda-torch-2.10", "torch/lib/libtorch_cuda.so", "tools"),
        ("pip-vllm", "vllm/_C.abi3.so", "tools"),
        ("pip-torch-2.5", "torchvision/_C.so", "tools"),
    ],
)
def test_targets_agree_with_cuobjdump(name, library, tool):
    path = site_of(REAL / name) / library
    listing = subprocess.run(
        [REAL / tool / "bin/cuobjdump", "-lelf", "-lptx", path], capture_output=True, text=True, check=True
    ).stdout
    # It drops or invents the "a" and "f", and it lists the stubs too.
    theirs = Counter((kind, int(number)) for number, kind in re.findall(r"\.sm_(\d+)[af]?\.(cubin|ptx)", listing))
    code = report("inspect", path).json["files"][0]["code"]
    ours = Counter()
    for group in code["groups"]:
        for kind, capability, _ in {(entry["kind"], entry["capability"], entry["scope"]) for entry in group["entries"]}:
            ours[kind, int(capability.replace(".", ""))] += group["parts"]
    assert ours
    assert all(0 <= theirs[target] - ours[target] <= 3 * code["stubs"] for target in theirs | ours), (
        ours,
        theirs,
        code["stubs"],
    )


def test_a_cpu_build_has_no_device_code():
    assert report("inspect", site_of(REAL / "conda-torch-cpu")).json["files"] == []
    assert check(REAL / "conda-torch-cpu", "--gpu", "a100").problems == ["fail cpu-only-build"]


@pytest.mark.parametrize(
    ("name", "gpu", "driver", "problems"),
    [
        ("pip-torch-1.13", "l40s", "535", []),
        ("pip-torch-1.13", "h100", "535", ["fail arch-not-built"]),
        ("pip-vllm", "a100", "570", []),
        ("pip-vllm", "h100", "570", []),
        ("pip-torch-2.5", "rtx5090", "570", ["fail arch-not-built"]),
        ("pip-torch-2.16", "a100", "575", ["fail driver-too-old"]),
        ("pip-torch-2.16", "v100", "580", ["fail arch-not-built"]),
        ("conda-torch-2.10", "v100", "535", []),
        ("conda-torch-2.10", "b200", "570", []),
        ("pip-jax", "v100", "580", ["fail known-fault"]),
        ("pip-tensorflow-2.20", "rtx5090", "580", ["fail known-fault"]),
        ("pip-torch-1.3", "a100", "535", ["fail known-fault"]),
        ("conda-torch-1.10", "h100", "535", ["warn jit-only", "warn library-lacks-gpu"]),
    ],
)
def test_verdicts_of_the_framework(name, gpu, driver, problems):
    result = check(REAL / name, "--gpu", gpu, "--driver", driver)
    framework = result.json["facts"]["launches"][0]["software"]["targets"][0]["packages"][0]["name"]
    assert [
        f"{f['status']} {f['code']}"
        for f in result.json["findings"]
        if f["subject"] == framework and f["status"] != "pass"
    ] == problems, result


@pytest.mark.parametrize(("name", "cuda"), [("driver-575", "12.9"), ("driver-595", "13.2")])
def test_a_real_libcuda_without_a_gpu(folder, name, cuda):
    library = next((REAL / name).rglob("libcuda.so.5*"))
    shutil.copy(library, folder)
    (folder / "libcuda.so.1").symlink_to(library.name)
    result = check(ordinary=True, LD_LIBRARY_PATH=folder)
    facts = result.json["facts"]["node"]["facts"]["cuda"]
    assert (result.status, facts["driver_cuda"]["value"], facts["devices"]["missing"]["code"]) == ("pass", cuda, 100)
    exported = subprocess.run(
        ["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True
    ).stdout.split()
    assert set(re.findall(r'"(cu\w+)"', (SOURCE / "probes/cuda/driver_api.hpp").read_text())) <= set(exported)


@pytest.mark.parametrize("name", ["pip-jax", "conda-torch-2.10"])
def test_the_shipped_ptx_assembles_for_every_target(folder, name):
    ptxas = next((REAL / name).glob("**/bin/ptxas"))
    for target in "sm_50", "sm_75", "sm_90", "sm_103", "sm_121":
        subprocess.run(
            [ptxas, "-arch", target, SOURCE / "kernels/cuda/compute_30.ptx", "-o", folder / "out"],
            check=True,
            capture_output=True,
        )
