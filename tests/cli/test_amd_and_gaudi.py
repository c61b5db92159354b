"""AMD and Gaudi nodes: made-up trees and fake libraries. No such hardware has run these paths."""

import struct
import time
import zlib
from pathlib import Path
from threading import Timer

import pytest

from tests.support.environments import write
from tests.support.native import bundle, link
from tests.support.running import SOURCE, check, fake, report, run

# Enough of torch for the matmul's script, with a card that a test can break.
FAKE_TORCH = """
import os
float32 = None
class tensor:
    def __init__(self, rows, dtype=None): self.rows = rows
    def to(self, device):
        assert device == "hpu" and os.environ["HLS_MODULE_ID"] == os.environ["HABANA_VISIBLE_MODULES"]
        if os.environ.get("BUSY") == os.environ["HLS_MODULE_ID"]: raise RuntimeError("synStatus=8 Device acquire failed.")
        if "RESETS" in os.environ: open(os.environ["RESETS"], "w").write("In reset after device release")
        return self
    def __matmul__(self, other):
        return tensor([[sum(a * b for a, b in zip(row, column)) + ("WRONG" in os.environ) for column in zip(*other.rows)] for row in self.rows])
    def cpu(self): return self
    def tolist(self): return self.rows
"""


def hip_library(path, content):
    return link(
        path,
        source=f'__attribute__((used, section(".hip_fatbin"))) static const unsigned char code[] = {{{",".join(map(str, content))}}};',
    )


@pytest.fixture
def hip(machine):
    return lambda script="devices=2", *arguments, **variables: check(
        *arguments, **{"GPUREADY_SYSROOT": machine.root, "LD_LIBRARY_PATH": fake("hip"), "FAKE_HIP": script} | variables
    )


def rocm_torch(env, targets="gfx90a:xnack- gfx942"):
    env.torch("2.6.0+rocm6.2.4", cuda=None)
    write(env.site / "torch/version.py", "__version__ = '2.6.0+rocm6.2.4'\ncuda = None\nhip = '6.2.41134'\n")
    hip_library(env.site / "torch/lib/libtorch_hip.so", bundle(targets))
    return env


@pytest.mark.parametrize(
    ("version", "flags", "kernel"),
    [(90010, "0x3f", "gfx90a"), (90402, "0x4c", "gfx942"), (90500, "0x4f", "gfx950"), (110000, "0x41", "gfx1100")],
)
def test_the_matmul_through_hip(hip, machine, version, flags, kernel):
    machine.amd(target=version)
    result = hip(f"devices=2 target={flags}")
    assert (result.status, result.codes.count("matmul-exact"), result["matmul-exact"]["evidence"]) == (
        "pass",
        2,
        [f"The kernel was {kernel}."],
    )


def test_what_goes_wrong_on_an_amd_node(hip, machine):
    machine.amd()
    assert hip("devices=2 compute=nothing").exit == 3
    assert "hipDeviceSynchronize on device 1" in hip("devices=2 hang=hipDeviceSynchronize@1", "--timeout", 2).text(
        "driver-hung"
    )
    assert hip("devices=0").problems == ["fail driver-sees-no-gpu"]
    assert hip("devices=0", ROCR_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="1")["no-visible-device"]["commands"] == [
        "unset CUDA_VISIBLE_DEVICES"
    ]
    assert hip("devices=1", ROCR_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="0").problems == []
    assert hip("devices=2 target=0x30", HSA_OVERRIDE_GFX_VERSION="9.0.8").problems == ["warn gfx-override"]
    assert hip(LD_LIBRARY_PATH=None).status == "not_checked"
    (machine.root / "dev/kfd").chmod(0)
    assert hip(LD_LIBRARY_PATH=None, ordinary=True).problems == ["fail gpu-not-permitted"]


def test_an_absent_runtime_is_not_checked_and_a_broken_one_fails(hip, machine, folder):
    machine.amd()
    absent = hip(LD_LIBRARY_PATH=None)
    assert (absent.problems, absent["matmul-not-run"]["status"]) == ([], "not_checked")
    assert "Load a ROCm module" in absent.text("matmul-not-run")
    for library in Path(fake("hip")).glob("libamdhip64*"):
        write(folder / "rocm" / library.name, "x" * 100)
    broken = hip(LD_LIBRARY_PATH=folder / "rocm")
    assert (broken.exit, broken.problems, "matmul-not-run" in broken.codes) == (1, ["fail runtime-missing"], False)
    assert "libamdhip64 does not load" in broken.text("runtime-missing")


def test_a_laptops_amd_graphics_are_no_fault(machine, torch_env):
    machine.amd(1, target=110003)
    for card in (machine.root / "sys/bus/pci/devices").iterdir():
        write(card / "class", "0x030000")
    assert check(torch_env.prefix, GPUREADY_SYSROOT=machine.root).problems == []


def test_rocm_pytorch(hip, machine, env):
    machine.amd()
    assert hip("devices=2", rocm_torch(env).prefix).status == "pass"
    assert run("device", env.prefix, GPUREADY_SYSROOT=machine.root, LD_LIBRARY_PATH=fake("hip")).stdout == "cuda\n"
    assert "whl/rocm" in check(env.prefix, "--gpu", "mi100").text("arch-not-built")
    assert check(env.prefix, "--gpu", "gfx90a", HSA_XNACK=1).problems == ["fail arch-not-built"]
    write(env.site / "torch/lib/rocblas/library/TensileLibrary_lazy_gfx942.dat")
    assert "rocblas/library holds gfx942" in check(env.prefix, "--gpu", "gfx90a").text("arch-not-built")


def test_compressed_bundles(folder):
    plain = bundle("gfx908")
    stream = zlib.compress(plain)
    first = (b"CCOB" + struct.pack("<HHIQ", 1, 0, len(plain), 0) + stream).ljust(4096, b"\0")
    second = b"CCOB" + struct.pack("<HHIIQ", 2, 0, 24 + len(stream), len(plain), 0) + stream
    third = (SOURCE / "tests/fixtures/compressed.hipfb").read_bytes()
    [file] = report("inspect", hip_library(folder / "lib.so", first + second.ljust(4096, b"\0") + third)).json["files"]
    assert (file["targets"], file["code"]["bundles"][0]["count"]) == (["gfx908", "gfx90a", "gfx942"], 2)
    assert run("inspect", hip_library(folder / "cut.so", third[:-40])).returncode == 2


@pytest.fixture
def hpu(machine, env):
    machine.gaudi()
    env.torch("2.6.0+hpu_1.21.0.git", cuda=None, init=FAKE_TORCH)
    write(env.site / "habana_frameworks/torch/core.py")
    write(env.site / "habana_frameworks/torch/required_version.txt", "2.6.0")
    env.record("habana-torch-plugin", "1.21.0.555", "habana_frameworks")
    return lambda *arguments, **variables: check(env.prefix, *arguments, GPUREADY_SYSROOT=machine.root, **variables)


JOB = {"SLURM_JOB_ID": 1, "SLURM_JOB_GPUS": "0,1"}


def proved(result):
    return [
        finding["subject"]
        for finding in result.json["findings"]
        if finding["code"] == "matmul-exact" and "Gaudi" in finding["subject"]
    ]


def test_gaudi_is_proved_only_in_a_job_and_only_on_its_own_modules(hpu):
    assert (hpu().status, proved(hpu())) == ("not_checked", [])
    assert proved(hpu("--deep", HABANA_VISIBLE_MODULES="3")) == ["Gaudi module 3"]
    assert proved(hpu(**JOB)) == ["Gaudi module 2", "Gaudi module 3"]
    assert proved(hpu(SLURM_JOB_ID=1, SLURM_JOB_GPUS="1")) == ["Gaudi module 2"]
    assert proved(hpu(SLURM_JOB_ID=1)) == []


def test_it_waits_for_the_reset_that_follows(hpu, machine):
    status = machine.root / "sys/class/accel/accel0/device/status"
    timer = Timer(1.5, write, [status, "Operational"])
    start = time.monotonic()
    timer.start()
    assert proved(hpu("--deep", HABANA_VISIBLE_MODULES="3", RESETS=status)) == ["Gaudi module 3"]
    assert time.monotonic() - start > 1.4


def test_no_card_no_software_broken_and_busy_are_told_apart(hpu, machine, env):
    assert check(env.prefix).problems == []
    assert run("device", env.prefix).stdout == "cpu\n"
    assert run("device", env.prefix, GPUREADY_SYSROOT=machine.root).stdout == "hpu\n"
    busy = hpu(BUSY=3, **JOB)
    assert (busy.exit, busy.problems, proved(busy)) == (0, ["warn gpu-busy"], ["Gaudi module 2"])
    assert hpu(BUSY=3, HABANA_VISIBLE_MODULES="3", **JOB).exit == 1
    assert hpu(WRONG=1, **JOB).problems == ["fail matmul-wrong"] * 2
    write(
        env.site / "habana_frameworks/torch/core.py", "raise OSError('libSynapse.so: cannot open shared object file')"
    )
    broken = hpu(**JOB)
    assert (broken.exit, broken.problems) == (1, ["fail gaudi-software-broken"])
    (env.site / "habana_frameworks").rename(env.site / "elsewhere")
    assert "fail gaudi-software-missing" in hpu().problems


def test_gaudi_variables_state_and_versions(hpu, machine, env):
    assert hpu(HABANA_VISIBLE_MODULES="5")["no-visible-device"]["commands"] == ["export HABANA_VISIBLE_MODULES=2,3"]
    assert [hpu(HABANA_VISIBLE_MODULES=value).problems for value in ("", "all", "2,5")] == [
        ["fail no-visible-device"]
    ] * 2 + [["warn visible-devices-misread"]]
    assert hpu(HABANA_VISIBLE_DEVICES="0")["visible-devices-misread"]["commands"] == ["export HABANA_VISIBLE_MODULES=3"]
    assert hpu(PT_HPU_LAZY_MODE=1).problems == []
    write(machine.root / "sys/module/habanalabs/version", "1.20.1-abc")
    write(machine.root / "sys/class/accel/accel0/device/status", "Malfunction")
    write(env.site / "torch/version.py", "__version__ = '2.7.0+cpu'\ncuda = None\n")
    assert sorted(hpu(PT_HPU_LAZY_MODE=1).problems) == [
        "fail extension-mismatch",
        "fail gpu-fault",
        "fail lazy-mode",
        "warn gaudi-release-differs",
    ]
