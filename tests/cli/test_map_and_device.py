"""`map` with real hwloc on made-up topologies, and `device`."""

import os
from pathlib import Path

import pytest

from tests.support.environments import write
from tests.support.native import compiles, link
from tests.support.running import fake, report, run

TWO_GPUS = {"LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": "devices=2"}


@pytest.fixture
def topology(folder):
    """Two sockets. GPU 0 is on the second, whose core this machine does not have."""

    def package(index, core, bus):
        cores = (
            "0x" + ",".join(["00000001"] + ["00000000"] * (core // 32))
            if core
            else f"{(1 << min(os.cpu_count(), 32)) - 1:#x}"
        )
        sets = (
            f'cpuset="{cores}" complete_cpuset="{cores}" nodeset="{1 << index:#x}" complete_nodeset="{1 << index:#x}"'
        )
        numbers = [core] if core else range(min(os.cpu_count(), 32))
        units = "".join(
            f'<object type="PU" os_index="{n}" {sets if core else sets.replace(cores, hex(1 << n), 2)}/>'
            for n in numbers
        )
        card = f'<object type="PCIDev" pci_busid="0000:{bus}:00.0" pci_type="0302 [10de:20b0] [0000:0000] a1"/>'
        return f'<object type="Package" os_index="{index}" {sets}><object type="NUMANode" os_index="{index}" {sets}/>{units}{card}</object>'

    everything = "0x00000001," + "00000000," * 31 + f"{(1 << min(os.cpu_count(), 32)) - 1:08x}"
    sets = f'cpuset="{everything}" complete_cpuset="{everything}" allowed_cpuset="{everything}" nodeset="0x3" complete_nodeset="0x3" allowed_nodeset="0x3"'
    body = f'<object type="Machine" os_index="0" {sets}>{package(0, 0, "1b")}{package(1, 1024, "1a")}</object>'
    return {
        "HWLOC_XMLFILE": write(
            folder / "topology.xml",
            f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">{body}</topology>',
        )
    }


def test_one_table_with_numa_nodes_and_near_cores(topology):
    devices = report("map", **TWO_GPUS, **topology).json["devices"]
    assert [(d["index"], d["card"], d["tiles"], d["address"], d["numa_nodes"]) for d in devices] == [
        (0, 0, [0], "0000:1a:00.0", [1]),
        (1, 1, [0], "0000:1b:00.0", [0]),
    ]
    assert "  cuda:0  0     0     0000:1a:00.0  1     1024" in run("map", **TWO_GPUS, **topology).stdout
    assert [device["name"] for device in report("map", **topology).json["devices"]] == ["A100", "A100"]


def test_the_devices_are_listed_even_if_hwloc_fails(folder, topology):
    source = "int hwloc_topology_init(void **topology) { return -1; }"
    hwloc = link(folder / "hwloc/libhwloc.so.15", source=source)
    result = report("map", **TWO_GPUS | {"LD_LIBRARY_PATH": f"{fake('cuda')}:{hwloc.parent}"})
    assert (result.exit, result["locality-unknown"]["status"], len(result.json["devices"])) == (0, "not_checked", 2)
    assert "hwloc_topology_init failed" in result.text("locality-unknown")
    assert "locality-unknown" not in report("map", **TWO_GPUS, **topology).codes


def test_cards_keep_their_numbers_under_a_mask(machine):
    [device] = report("map", **TWO_GPUS, GPUREADY_SYSROOT=machine.nvidia(2).root, CUDA_VISIBLE_DEVICES="1").json[
        "devices"
    ]
    assert (device["index"], device["card"]) == (0, 1)


def test_map_makes_no_context(folder):
    report("map", LD_LIBRARY_PATH=fake("cuda"), FAKE_CUDA=f"log={folder}/log")
    assert "Retain" not in (folder / "log").read_text()


def test_each_rank_prints_its_own_line(topology):
    near = run("map", **TWO_GPUS, **topology, OMPI_COMM_WORLD_RANK=5, OMPI_COMM_WORLD_LOCAL_RANK=1).stdout
    assert (near.count("\n"), near[:6], "cuda:1 of 2" in near) == (1, "rank 5", True)
    step = {"SLURM_JOB_ID": 1, "SLURM_STEP_GPUS": "0,1", "SLURM_PROCID": 0, "SLURM_LOCALID": 0}
    assert "--gpu-bind=closest" in report("check", **TWO_GPUS, **topology, **step, SLURM_STEP_ID=0).text("cores-far")
    assert not run("map", **TWO_GPUS, **topology, **step).stdout.startswith("rank")


@pytest.mark.skipif(not Path("/usr/include/hwloc.h").exists(), reason="needs Debian's libhwloc-dev")
def test_declarations_agree_with_hwlocs_header():
    fields = {"attributes": "attr", "parent": "parent", "cpuset": "cpuset", "nodeset": "nodeset"}
    checks = "".join(
        f"static_assert(offsetof(Object, {ours}) == offsetof(hwloc_obj, {theirs}));" for ours, theirs in fields.items()
    )
    checks += "".join(
        f"static_assert(offsetof(PciAttributes, {name}) == offsetof(hwloc_obj_attr_u, pcidev.{name}));"
        for name in ("bus", "class_id", "device_id")
    )
    checks += (
        "static_assert(type_pci_device == HWLOC_OBJ_PCI_DEVICE && depth_of_pci_devices == HWLOC_TYPE_DEPTH_PCI_DEVICE);"
    )
    compiles('#include <hwloc.h>\n#include "probes/topology/hwloc.hpp"\nusing namespace gpuready::hwloc;' + checks)


def test_device_is_what_both_the_machine_and_the_environment_can_use(torch_env):
    def device(*arguments, script="devices=1", **variables):
        result = run(
            "device",
            *arguments,
            PATH=torch_env.python.parent,
            LD_LIBRARY_PATH=fake("cuda"),
            FAKE_CUDA=script,
            **variables,
        )
        return result.returncode, result.stdout, result.stderr

    torch_env.extension("broken", symbol="_ZN3c104goneEv")
    assert device()[:2] == device("--require")[:2] == (0, "cuda\n")
    assert device(script="devices=0")[:2] == (0, "cpu\n")
    assert device("--require", script="devices=0")[:2] == device("--require", "xpu")[:2] == (1, "")
    assert device("--require", script="fail=cuInit:802")[:2] == (3, "")
    code, printed, reasons = device(script="capability=120 version=12080")
    assert (code, printed, "torch has no code for" in reasons) == (0, "cpu\n", True)
    assert device(SLURM_JOB_ID=1)[1] == "cpu\n"


@pytest.mark.parametrize("kind", [[], ["cuda"]])
def test_a_target_may_follow_require(torch_env, kind):
    assert run("device", "--require", *kind, torch_env.prefix, **TWO_GPUS).stdout == "cuda\n"
