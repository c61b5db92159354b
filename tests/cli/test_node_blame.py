"""Exit 3 can drain a node, so it needs evidence about the node."""

import json
import os
import subprocess

import pytest

from tests.support.native import link
from tests.support.running import BINARY, IS_SANITIZED, Report, check, environment_with, fake, report, run

DRIVER = f"{fake('cuda')}:{fake('nvml')}"
JOB = {"SLURM_JOB_ID": 7, "SLURM_JOB_GPUS": 0, "CUDA_VISIBLE_DEVICES": 0}
OTHERS = "process=4194000"


def node(cuda="", nvml="", *arguments, **variables):
    return check(*arguments, LD_LIBRARY_PATH=DRIVER, FAKE_CUDA=cuda, FAKE_NVML=nvml, **variables)


@pytest.mark.parametrize(
    ("mode", "error", "nvml", "code", "status", "told"),
    [
        (0, 2, OTHERS, "gpu-busy", 1, "Other people's processes"),
        (0, 2, "", "gpu-busy", 1, "too little memory"),
        (0, 46, f"process={os.getpid()}", "gpu-busy", 1, "your own processes"),
        (3, 46, OTHERS, "gpu-busy", 1, "exclusive mode"),
        (3, 101, OTHERS, "gpu-busy", 1, "exclusive mode"),
        (0, 46, "fail=nvmlInit:9", "gpu-busy", 1, "busy or unavailable"),
        (0, 46, "", "driver-failed", 3, "no process is on it"),
        (2, 999, "", "gpu-prohibited", 3, "prohibited mode"),
    ],
)
def test_a_refused_context_is_told_by_what_was_read(mode, error, nvml, code, status, told):
    result = node(f"mode={mode} fail=cuDevicePrimaryCtxRetain:{error}", nvml, **JOB)
    assert (result.problems, result.exit, told in result.text(code)) == ([f"fail {code}"], status, True), result


@pytest.mark.parametrize(("which", "status"), [("@0", 0), ("", 1)])
def test_a_busy_gpu_stops_a_command_only_if_none_is_left(which, status):
    script = f"devices=2 fail=cuDevicePrimaryCtxRetain{which}:2"
    result = run("run", "true", LD_LIBRARY_PATH=DRIVER, FAKE_CUDA=script, FAKE_NVML=OTHERS)
    assert (result.returncode, "gpu-busy" in result.stderr) == (status, True)


def test_an_exclusive_gpu_that_nothing_is_seen_to_hold_is_tried_again(folder):
    for nvml, is_retried in {"": True, OTHERS: False}.items():
        node(f"mode=3 fail=cuDevicePrimaryCtxRetain:46 log={folder}/{is_retried}", nvml)
        assert ((folder / str(is_retried)).read_text().count("CtxRetain") > 1) == is_retried


@pytest.mark.parametrize("uuid", ["GPU-11111111-2222", "MIG-11111111-2222"])
@pytest.mark.parametrize("layout", ["bare", "whole", "cgroup", "sandbox"])
def test_a_stale_uuid(machine, uuid, layout):
    if layout != "bare":
        machine.nvidia(2)
    if layout == "cgroup":
        (machine.root / "dev/nvidia1").unlink()
    if layout == "sandbox":
        subprocess.run(["rm", "-r", machine.root / "proc/driver"], check=True)
    result = node("fail=cuInit:100", GPUREADY_SYSROOT=machine.root, **JOB | {"CUDA_VISIBLE_DEVICES": uuid})
    assert (result.exit, uuid in str(result)) == (1, True), result


def test_a_uuid_of_this_node_that_the_driver_does_not_show(machine):
    assert node("fail=cuInit:100", GPUREADY_SYSROOT=machine.nvidia().root, CUDA_VISIBLE_DEVICES="GPU-a0a0").exit == 3


@pytest.mark.parametrize("script", ["fail=cuInit:805", "fail=cuDevicePrimaryCtxRetain:807", "hang=cuInit"])
def test_an_mps_daemon_that_cannot_be_reached(script):
    result = node(script, "", "--timeout", 2, CUDA_MPS_PIPE_DIRECTORY="/absent", **JOB)
    assert (result.exit, result["mps-unreachable"]["commands"]) == (1, ["unset CUDA_MPS_PIPE_DIRECTORY"])


def test_a_second_process_on_an_exclusive_gpu_shows_mps():
    step = JOB | {"SLURM_STEP_TASKS_PER_NODE": 8, "SLURM_GPUS_ON_NODE": 1}
    assert node("mode=3", "", **step).problems == ["warn gpu-exclusive"]
    assert node("mode=3", f"process={os.getpid()}", **step).problems == []


@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer reserves terabytes")
@pytest.mark.parametrize(
    ("script", "code", "status"),
    [
        ("fail=cuInit:2", "memory-limit", 1),
        ("fail=cuInit:304", "memory-limit", 1),
        ("crash=cuInit", "memory-limit", 1),
        ("fail=cuInit:803", "driver-mismatch", 3),
    ],
)
def test_the_users_ulimit(script, code, status):
    command = ["bash", "-c", 'ulimit -v 2000000; exec "$@"', "bash", BINARY, "--format", "json"]
    ended = subprocess.run(
        command, env=environment_with({"LD_LIBRARY_PATH": DRIVER, "FAKE_CUDA": script}), capture_output=True
    )
    result = Report(ended.returncode, json.loads(ended.stdout), "")
    assert (result.problems, result.exit) == ([f"fail {code}"], status)


def test_a_lost_gpu_is_named_by_nvml():
    result = node("fail=cuInit:999", "fail=nvmlDeviceGetHandleByIndex:999")
    assert (result.exit, "NVML" in result.text("gpu-lost"), "nvidia_uvm" in result.text("gpu-lost")) == (3, True, False)


@pytest.mark.parametrize("name", ["libcublas.so.13", "libcuda.so.1"])
def test_a_library_of_the_users_that_crashes(folder, name):
    link(folder / name, source="__attribute__((constructor)) static void crash(void) { __builtin_trap(); }")
    result = report("bench", "--sizes", 64, "--repeats", 1, LD_LIBRARY_PATH=f"{folder}:{fake('cuda')}")
    assert (result.exit, result.problems) == (1, ["fail library-crashed"])


def test_a_crash_in_the_users_cublas():
    result = report(
        "bench", "--sizes", 64, LD_LIBRARY_PATH=f"{fake('cublas')}:{fake('cuda')}", FAKE_CUBLAS="crash=cublasSgemm"
    )
    assert (result.exit, result.problems) == (1, ["fail library-crashed"])


def test_what_cannot_be_seen_is_not_called_absent():
    result = node("name=A100-MIG-1g.5gb", "ecc=1")
    assert ("not loaded" in result.text("driver-starts"), "(MIG-a0a0" in result.text("memory-errors")) == (False, True)
