"""The shipped code objects in AMD's real HIP, ROCr and comgr, over a stand-in for the kernel driver."""

import subprocess
from pathlib import Path

import pytest

from tests.support.environments import write
from tests.support.running import IS_SANITIZED, SOURCE, check, fake

HIP = SOURCE / ".deps/hip/usr/lib/x86_64-linux-gnu"


@pytest.mark.skipif(
    IS_SANITIZED or not Path(fake("kfd")).exists(), reason="needs Debian's HIP, which cannot load under ASan"
)
@pytest.mark.parametrize(
    ("target", "kernel"), [(90006, "gfx906"), (90008, "gfx908"), (90010, "gfx90a"), (100300, "gfx1030")]
)
def test_each_that_this_release_knows_is_loaded_and_launched(machine, target, kernel):
    result = check(
        GPUREADY_SYSROOT=machine.amd(1, target).root,
        LD_LIBRARY_PATH=f"{fake('kfd')}:{HIP}",
        FAKE_KFD=f"target={target}",
        HSA_ENABLE_SDMA=0,
    )
    (trial,) = result.json["facts"]["node"]["trials"]["rocm"]
    assert (trial["kernel"], trial.get("error"), len(trial["results"])) == (kernel, None, 2)
    # That GPU executes nothing, and that must be noticed.
    assert set(result.problems) == {"fail matmul-wrong"}


@pytest.mark.parametrize("path", sorted((SOURCE / "kernels/rocm").iterdir()), ids=lambda path: path.stem)
def test_each_has_the_symbol_table_that_rocr_reads(path):
    listing = subprocess.run(["readelf", "--symbols", "--wide", path], capture_output=True, text=True).stdout
    assert all(f" {name}.kd" in listing.partition("'.symtab'")[2] for name in ("matmul_fp32", "matmul_fp64"))


@pytest.mark.parametrize(
    ("cards", "parts", "target"), [(8, 8, 90402), (8, 4, 90402), (2, 1, 0)], ids=["mi300x-cpx", "mi308", "old-kernel"]
)
def test_the_shapes_of_real_healthy_nodes(machine, cards, parts, target):
    """As in the KFD trees of ROCm/k8s-device-plugin: a card's partitions share its unique_id, and count as its functions."""
    nodes = machine.amd(cards, target).root / "sys/devices/virtual/kfd/kfd/topology/nodes"
    for index in range(cards * parts):
        card, part = divmod(index, parts)
        values = f"simd_count 8\nsimd_per_cu 4\nlocation_id {(0xC1 + card) << 8 | part}\nunique_id {card + 1}\n"
        write(
            nodes / f"{index + 1}/properties", f"{values}drm_render_minor {128 + index}\ngfx_target_version {target}\n"
        )
        write(machine.root / f"dev/dri/renderD{128 + index}").chmod(0o666)
    assert check(GPUREADY_SYSROOT=machine.root).problems == []
    assert (
        check(
            GPUREADY_SYSROOT=machine.root, LD_LIBRARY_PATH=fake("hip"), FAKE_HIP=f"devices={cards} target=0x4c"
        ).status
        == "pass"
    )
