"""The CUDA probe and its rules, against a fake libcuda that runs the shipped PTX."""

import os
import re
import shutil
import subprocess
import time
import tomllib
from pathlib import Path

import pytest

from tests.support.environments import write
from tests.support.native import compiles, link, same_calls
from tests.support.running import BINARY, SOURCE, TOOLKIT, check, environment_with, fake, run

needs_toolkit = pytest.mark.skipif(not TOOLKIT.exists(), reason="NVIDIA's stub and header come from conda-forge")


@pytest.fixture
def gpu(machine):
    """check() on a machine with the fake driver, and no sign of a GPU unless the test adds one."""

    def checked(script="", *arguments, **variables):
        return check(
            *arguments,
            **{"GPUREADY_SYSROOT": machine.root, "LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": script} | variables,
        )

    return checked


def driver_copy(folder, release):
    folder.mkdir()
    shutil.copy(Path(fake("cuda")) / "libcuda.so.1", folder / f"libcuda.so.{release}")
    (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{release}")
    return folder


def test_every_multiprocessor_is_proved(gpu):
    result = gpu("sms=132")
    assert (result.exit, result.status) == (0, "pass")
    assert "FP32, FP64 and tensor-core exact on 132 of 132 SMs" in result["matmul-exact"]["summary"]
    device = result.json["facts"]["node"]["facts"]["cuda"]["devices"]["value"][0]
    assert (device["capability"], device["memory_bytes"], device["address"]) == ("9.0", 80 << 30, "0000:1a:00.0")
    assert device["uuid"] == "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0"


@pytest.mark.parametrize(
    ("script", "kernel"),
    [
        ("capability=35", "compute_30"),
        ("capability=52", "sm_50"),
        ("capability=61", "sm_60"),
        ("capability=75", "sm_70"),
        ("capability=89", "sm_80"),
        ("capability=103", "sm_100"),
        ("capability=121", "sm_120"),
        ("capability=140", "compute_70"),
        ("cubins=refuse", "compute_70"),
    ],
)
def test_a_cubin_is_tried_first_and_ptx_serves_the_rest(gpu, script, kernel):
    assert gpu(script)["matmul-exact"]["evidence"] == [f"The kernel was {kernel}."]


def test_inputs_are_fresh(gpu):
    assert len({gpu().json["facts"]["node"]["trials"]["cuda"][0]["seed"] for _ in range(3)}) == 3


def test_devices_run_side_by_side_and_each_context_is_released(gpu, folder):
    result = gpu(f"devices=4 log={folder}/log delay=cuCtxSetCurrent:300")
    calls = [line.split()[0] for line in (folder / "log").read_text().splitlines()]
    assert result.codes.count("matmul-exact") == 4
    assert calls[: calls.index("cuLaunchKernel")].count("cuDevicePrimaryCtxRetain") == 4
    assert calls.count("cuDevicePrimaryCtxRelease") == 4


@pytest.mark.parametrize(("kernel", "bit"), [("fp32", 0), ("fp32", 31), ("fp64", 0), ("fp64", 63)])
def test_one_wrong_bit_fails_that_device(gpu, kernel, bit):
    result = gpu(f"devices=2 flip=matmul_{kernel}:{bit}@1")
    assert (result.exit, result.problems) == (3, ["fail matmul-wrong"])
    assert f"GPU 1 computed 1 of 4096 {kernel.upper()} values wrongly" in result.text("matmul-wrong")
    assert result["matmul-exact"]["subject"] == "GPU 0"


def test_success_without_work_is_caught(gpu):
    assert "computed nothing" in gpu("compute=nothing").text("matmul-wrong")


def test_multiprocessors_that_get_no_work_are_not_a_pass(gpu):
    result = gpu("sms=2 reach=1")
    assert (result.exit, result.status) == (0, "not_checked")
    assert "1 of 2 SMs" in result.text("matmul-incomplete")


@pytest.mark.parametrize(
    ("call", "error", "code", "owner"),
    [
        ("cuInit", 3, "driver-failed", "node"),
        ("cuInit", 34, "libcuda-stub", "user"),
        ("cuInit", 35, "driver-too-old", "user"),
        ("cuInit", 101, "no-visible-device", "user"),
        ("cuInit", 802, "fabric-not-ready", "node"),
        ("cuInit", 803, "driver-mismatch", "node"),
        ("cuInit", 804, "compat-unsupported", "user"),
        ("cuInit", 805, "mps-unreachable", "user"),
        ("cuInit", 999, "driver-failed", "node"),
        ("cuInit", 4242, "driver-failed", "node"),
        ("cuDeviceGetName", 999, "driver-failed", "node"),
        ("cuDevicePrimaryCtxRetain", 46, "gpu-busy", "user"),
        ("cuDevicePrimaryCtxRetain", 214, "gpu-fault", "node"),
        ("cuMemAlloc", 2, "gpu-busy", "user"),
        ("cuCtxSynchronize", 719, "gpu-fault", "node"),
    ],
)
def test_each_error_has_a_cause_and_an_owner(gpu, call, error, code, owner):
    result = gpu(f"fail={call}:{error}")
    assert result.problems == [f"fail {code}"]
    assert (result[code]["owner"], result.exit) == (owner, 3 if owner == "node" else 1)
    assert f"error {error}" in result.text(code)


@pytest.mark.parametrize("error", [200, 209, 218, 221, 222, 223])
def test_a_refusal_of_our_own_kernel_only_warns(gpu, error):
    result = gpu(f"fail=cuModuleLoadDataEx:{error}")
    assert (result.exit, result.problems) == (
        0,
        ["warn " + ("jit-unavailable" if error in (221, 223) else "kernel-rejected")],
    )
    assert "matmul-exact" not in result.codes


def test_a_context_is_released_after_a_failure(gpu, folder):
    gpu(f"fail=cuLaunchKernel:719 log={folder}/log")
    assert "cuDevicePrimaryCtxRelease" in (folder / "log").read_text()


def test_a_hung_driver_is_named_within_the_deadline_and_the_rest_is_kept(gpu, torch_env):
    start = time.monotonic()
    result = gpu("devices=2 hang=cuCtxSynchronize@1", torch_env.prefix, "--timeout", "3")
    assert time.monotonic() - start < 30
    assert (result.exit, result.problems) == (3, ["fail driver-hung"])
    assert "cuCtxSynchronize on device 1" in result["driver-hung"]["summary"]
    assert {"matmul-exact", "driver-starts", "arch-built"} <= set(result.codes)


@pytest.mark.parametrize("how", ["crash", "exit"])
def test_a_driver_that_ends_the_process_is_named(gpu, how):
    result = gpu(f"{how}=cuInit version=12080")
    assert (result.exit, result.problems) == (3, ["fail driver-crashed"])
    assert "cuInit" in result["driver-crashed"]["summary"]
    assert result.json["facts"]["node"]["facts"]["cuda"]["driver_cuda"]["value"] == "12.8"


def test_what_a_driver_prints_reaches_neither_stream(gpu):
    result = gpu("print=cuInit")
    assert (result.status, result.stderr) == ("pass", "")


def test_no_worker_outlives_an_interrupted_check(folder):
    variables = {"LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": f"hang=cuInit log={folder}/log"}
    log = write(folder / "log")
    with subprocess.Popen([BINARY], env=environment_with(variables)) as process:
        while "cuInit" not in log.read_text() and process.poll() is None:
            time.sleep(0.01)
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.terminate()
    time.sleep(0.5)
    assert workers
    assert not [pid for pid in workers if os.path.exists(f"/proc/{pid}/exe")]


def test_a_node_fault_wins_over_the_users(gpu, env):
    env.torch(targets="sm_70")
    result = gpu("compute=nothing", env.prefix)
    assert (result.exit, sorted(result.problems)) == (3, ["fail arch-not-built", "fail matmul-wrong"])


def test_software_is_judged_against_each_local_gpu(gpu, torch_env):
    result = gpu("devices=2 name=L40S,B200 capability=89,100 version=12080", torch_env.prefix)
    assert result.problems == ["fail arch-not-built"]
    assert "L40S (8.9) through sm_86" in result.text("arch-built")
    assert "the driver supports up to 12.8" in result.text("cuda-versions")
    assert gpu("version=11080", torch_env.prefix).problems == ["fail driver-too-old"]


def test_naming_a_gpu_leaves_this_machines_alone(gpu, folder):
    gpu(f"log={folder}/log", "--gpu", "a100")
    assert not (folder / "log").exists()


@pytest.mark.parametrize(
    ("name", "bad", "good", "told"),
    [("h100", 470, 535, "It needs driver 5"), ("k80", 535, 470, "ends with driver 470")],
)
def test_a_driver_from_before_or_after_the_gpus_time(name, bad, good, told):
    result = check("--gpu", name, "--driver", bad)
    assert (result.exit, result.problems) == (1, ["fail driver-lacks-gpu"])
    assert told in result.text("driver-lacks-gpu")
    assert check("--gpu", name, "--driver", good).problems == []


def test_a_job_without_gpus_touches_none(gpu, folder):
    result = gpu(f"log={folder}/log", SLURM_JOB_ID=7)
    assert "gpu-not-granted" in result.codes
    assert "Retain" not in (folder / "log").read_text()
    assert gpu(SLURM_JOB_ID=7, SLURM_JOB_GPUS=3).status == "pass"
    assert "--exclude=g012" in gpu("compute=nothing", SLURM_JOB_ID=7, SLURM_JOB_GPUS=3, SLURMD_NODENAME="g012").text(
        "matmul-wrong"
    )


@pytest.mark.parametrize("mask", ["", "-1", "all", '"0"', "2", "NoDevFiles"])
def test_a_mask_that_leaves_nothing(gpu, machine, mask):
    machine.nvidia(2)
    result = gpu("devices=2", CUDA_VISIBLE_DEVICES=mask)
    assert (result.exit, result.problems) == (1, ["fail no-visible-device"])


def test_a_mask_that_means_less_than_it_says(gpu, machine):
    machine.nvidia(2)
    assert gpu("devices=2", CUDA_VISIBLE_DEVICES="0 1")["visible-devices-misread"]["fixes"] == [
        "export CUDA_VISIBLE_DEVICES=0,1"
    ]
    assert gpu("devices=2", CUDA_VISIBLE_DEVICES="1,0").status == "pass"
    assert gpu("devices=1").problems == ["warn gpu-missing"]


def test_a_sound_mask_is_read_back(gpu, machine):
    machine.nvidia(2)
    finding = gpu("devices=2", CUDA_VISIBLE_DEVICES="1")["visible-devices"]
    assert (finding["status"], finding["summary"]) == ("pass", "CUDA_VISIBLE_DEVICES=1 leaves 1 GPU, numbered from 0")
    assert "visible-devices" not in gpu("devices=2").codes


def test_a_login_node_passes_with_or_without_a_libcuda(gpu):
    for result in gpu("devices=0"), gpu("devices=0", CUDA_VISIBLE_DEVICES="0"), gpu(LD_LIBRARY_PATH=None):
        assert (result.exit, result.status) == (0, "pass")
        assert result["matmul-exact"]["subject"] == "the CPU"
    assert gpu("devices=0", "--require", "cuda").problems == ["fail accelerator-required"]
    assert gpu("", "--require", "any").exit == 0


def test_a_card_without_a_driver(gpu, machine, torch_env):
    machine.card("0000:3b:00.0", "10de:20b0", driver="nouveau")
    result = gpu("", torch_env.prefix, LD_LIBRARY_PATH=None)
    assert (result.exit, result.problems) == (3, ["fail driver-not-loaded"])
    assert "A100 (8.0)" in result.text("arch-built")


def test_a_card_that_belongs_to_a_virtual_machine(gpu, machine):
    machine.card("0000:3b:00.0", "10de:20b0", driver="vfio-pci")
    assert gpu(LD_LIBRARY_PATH=None).status == "pass"


def test_a_kernel_module_without_the_rest(gpu, machine):
    machine.nvidia(uvm=False)
    assert gpu(LD_LIBRARY_PATH=None)["libcuda-missing"]["owner"] == "node"
    assert "--nv" in gpu(LD_LIBRARY_PATH=None, APPTAINER_CONTAINER="x.sif").text("libcuda-missing")
    assert gpu("devices=0").problems == ["fail driver-sees-no-gpu"]
    assert gpu("fail=cuInit:999").problems == ["fail uvm-missing"]


def test_closed_device_files(gpu, machine, folder):
    machine.nvidia()
    (machine.root / "dev/nvidia0").chmod(0)
    result = gpu("devices=0", ordinary=True, LD_LIBRARY_PATH=driver_copy(folder / "driver", "550.54.15"))
    assert result.problems == ["fail gpu-not-permitted"]


def test_forward_compatibility_and_its_twins(gpu, machine, folder):
    machine.nvidia(release="535.104.05")
    compat = driver_copy(folder / "compat", "580.173.02")
    assert "forward compatibility" in gpu("version=13000", LD_LIBRARY_PATH=compat).text("driver-starts")
    stale = gpu("fail=cuInit:803", LD_LIBRARY_PATH=f"/opt/mpi/lib:{compat}")
    assert (stale.exit, stale["driver-mismatch"]["fixes"]) == (1, ["export LD_LIBRARY_PATH=/opt/mpi/lib"])
    upgraded = gpu("fail=cuInit:803", LD_LIBRARY_PATH=driver_copy(folder / "lib64", "535.129.03"))
    assert upgraded.exit == 3
    assert "535.129.03; the kernel module is 535.104.05" in upgraded.text("driver-mismatch")


def test_a_private_copy_of_the_driver_is_not_the_nodes_fault(gpu, machine, folder):
    machine.nvidia(release="535.104.05")
    own, nodes = driver_copy(folder / "env", "525.60.13"), driver_copy(folder / "lib64", "535.104.05")
    hiding = gpu("fail=cuInit:803", LD_LIBRARY_PATH=f"{own}:{nodes}")
    assert (hiding.exit, hiding["driver-mismatch"]["fixes"]) == (1, [f"export LD_LIBRARY_PATH={nodes}"])
    assert (
        gpu("fail=cuInit:803", LD_LIBRARY_PATH=own, CONDA_PREFIX=folder / "env")["driver-mismatch"]["owner"] == "user"
    )


def test_a_libcuda_that_is_no_driver(gpu, folder):
    write(folder / "text/libcuda.so.1", "x" * 100)
    assert gpu(LD_LIBRARY_PATH=folder / "text")["libcuda-broken"]["owner"] == "user"
    link(folder / "empty/libcuda.so.1")
    assert "cuInit" in gpu(LD_LIBRARY_PATH=folder / "empty").text("libcuda-broken")


@needs_toolkit
def test_nvidias_stub(gpu, folder, env):
    stubs = folder / "lib"
    stubs.mkdir()
    shutil.copy(TOOLKIT / "lib/stubs/libcuda.so", stubs)
    assert gpu(LD_LIBRARY_PATH=None, LIBRARY_PATH=stubs).problems == []
    assert gpu(LD_LIBRARY_PATH=stubs).problems == ["warn libcuda-stub"]
    env.pure("numba_cuda", "0.30")
    env.pure("numba", "0.68")
    assert "fail libcuda-stub" in gpu("", env.prefix, LD_LIBRARY_PATH=stubs).problems
    (stubs / "libcuda.so.1").symlink_to("libcuda.so")
    for arguments in [], ["--gpu", "a100"]:
        result = gpu("", *arguments, LD_LIBRARY_PATH=stubs)
        assert (result.exit, result.problems) == (1, ["fail libcuda-stub"])


@needs_toolkit
def test_declarations_and_error_names_agree_with_nvidias_header():
    header = (TOOLKIT / "include/cuda.h").read_text()
    ours = (SOURCE / "probes/cuda/driver_api.hpp").read_text()
    for number, error in tomllib.loads((SOURCE / "data/cuda-errors.toml").read_text()).items():
        # The runtime library gives these two; only newer headers list them for the driver.
        assert number in ("35", "36") or re.search(rf"CUDA_ERROR_{error['name']} += {number}\b", header)
    attributes = {
        "multiprocessors": "MULTIPROCESSOR_COUNT",
        "compute_mode": "COMPUTE_MODE",
        "capability_major": "COMPUTE_CAPABILITY_MAJOR",
        "capability_minor": "COMPUTE_CAPABILITY_MINOR",
    }
    checks = [
        f"static_assert({re.search(rf'attribute_{mine} = ([0-9]+)', ours)[1]} == CU_DEVICE_ATTRIBUTE_{theirs});"
        for mine, theirs in attributes.items()
    ]
    compiles(
        '#include <cuda.h>\n#include "probes/cuda/driver_api.hpp"\n'
        + "".join(checks)
        + same_calls(ours, "gpuready::cuda"),
        f"-I{TOOLKIT}/include",
    )


def test_text_report(machine):
    machine.nvidia(2)
    text = run(
        GPUREADY_SYSROOT=machine.root, LD_LIBRARY_PATH=fake("cuda"), FAKE_CUDA="devices=2 flip=matmul_fp32:3@1"
    ).stdout
    assert "GPU 1        NVIDIA H100  9.0  80.0 GiB  0000:1b:00.0" in text
    assert text.index("FAIL  matmul-wrong") < text.index("This is the node's problem") < text.index("PASS")


def test_the_kernel_modules_files_may_be_vague(machine):
    root = machine.nvidia(1).root
    for path in root.glob("proc/driver/nvidia/gpus/*/information"):
        path.write_text("Model: Unknown\nGPU UUID: GPU-????????-????-????-????-????????????\n")
    (root / "dev/nvidia3").touch()
    result = check(LD_LIBRARY_PATH=fake("cuda"), GPUREADY_SYSROOT=root)
    assert (result.problems, result.json["facts"]["node"]["facts"]["cuda"]["kernel_gpus"][0]["uuid"]) == ([], "")
