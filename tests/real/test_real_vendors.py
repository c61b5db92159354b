"""Intel's real driver on a stand-in kernel driver, and real libraries of AMD's and Intel's."""

import json
import random
import subprocess

import pytest

from tests.support.native import compiles, same_calls
from tests.support.real import REAL
from tests.support.running import BINARY, SOURCE, environment_with, fake, report

LIBRARIES = REAL / "intel-driver/usr/lib/x86_64-linux-gnu"


def with_real_driver(folder, cards, variables, command="map"):
    """The devices that the driver lists, and how it ended. It needs its own distribution's loader and glibc."""
    links = folder / cards
    links.mkdir(exist_ok=True)
    for index in range(cards.count(",") + 1):
        (links / f"pci-0000:{0x18 + index:x}:00.0-render").touch()
    settings = {
        "ZE_ENABLE_ALT_DRIVERS": None,
        "NEOReadDebugKeys": 1,
        "EnableNullHardware": 1,
        "FAKE_XE": cards,
        "FAKE_XE_LINKS": links,
    } | variables
    loader = [
        LIBRARIES / "ld-linux-x86-64.so.2",
        "--library-path",
        LIBRARIES,
        "--preload",
        fake("xe") + "/xe_kernel.so",
    ]
    document = json.loads(
        subprocess.run(
            [*loader, BINARY, command, "--format", "json"], env=environment_with(settings), capture_output=True
        ).stdout
    )
    return document


def spelled(devices):
    def one(device):
        card = int(device["address"][5:7], 16) - 0x18 if device["address"] else device["card"]
        tiles = [f"{card}.{tile}" for tile in device["tiles"]]
        return tiles[0] if len(tiles) == 1 else f"{card}[{' '.join(tiles)}]"

    return ",".join(map(one, devices)) or "-"


def failures(document):
    return [finding["code"] for finding in document["findings"] if finding["status"] == "fail"]


def test_every_observed_mask(folder):
    for line in (SOURCE / "tests/cases/affinity-masks.tsv").read_text().splitlines()[2:]:
        number, tiles, denied, hierarchy, mask, outcome, exposed = line.split("\t")
        cards = ",".join("x" * (str(index) in denied) + count for index, count in enumerate(tiles.split(",")))
        variables = {
            name: json.loads(value)
            for name, value in (("ZE_FLAT_DEVICE_HIERARCHY", hierarchy), ("ZE_AFFINITY_MASK", mask))
            if value != "unset"
        }
        document = with_real_driver(folder, cards, variables)
        assert spelled(document["devices"]) == exposed, number
        expected = {"ok": [], "no-permission": [], "no-devices": ["no-visible-device"]}.get(
            outcome, ["affinity-mask-crashes"]
        )
        assert failures(document) == expected, (number, document["findings"])
        assert "enumeration-differs" not in str(document), number


def test_a_thousand_random_masks_agree_with_the_driver(folder):
    generator = random.Random(4)
    numbers = [*"0123" * 6, *"456789", "10", "010", "0x2", "08", "-1", "+1", " 1", "1 ", "4294967297", "1-2", "0 1"]

    def entry():
        if generator.random() < 0.03:
            return generator.choice(["", "x", "*", "all", "0..1", ".", "1.", "99999999999999999999"])
        return ".".join(generator.choice(numbers) for _ in range(generator.choice([1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 4])))

    for _ in range(1000):
        cards, tiles = generator.randint(1, 4), generator.choice([1, 2, 2, 4])
        variables = {
            "ZE_FLAT_DEVICE_HIERARCHY": generator.choice(["COMPOSITE", "COMPOSITE", "FLAT", "COMBINED", None]),
            "ZE_AFFINITY_MASK": ",".join(entry() for _ in range(generator.randint(1, 4)))
            + generator.choice(["", "", "", ","]),
        }
        real = with_real_driver(folder, ",".join([str(tiles)] * cards), variables)
        model = report("map", "--cards", cards, "--tiles", tiles, **variables).json
        assert spelled(real["devices"]) == spelled(model["devices"]), (cards, tiles, variables)
        assert ("level_zero" in real["interrupted"]) == (failures(model) == ["affinity-mask-crashes"]), (
            cards,
            tiles,
            variables,
        )


def test_the_real_driver_accepts_the_matmul_and_its_silence_is_caught(folder):
    document = with_real_driver(folder, "2", {"ZE_AFFINITY_MASK": "1"}, "check")
    assert [finding["summary"] for finding in document["findings"] if finding["status"] == "fail"] == [
        "XPU 0 (card 0 tile 1) reported success, but computed nothing"
    ]


def test_debians_rocrand():
    library = next((REAL / "amd-libraries").rglob("librocrand.so.1.*"))
    [file] = report("inspect", library).json["files"]
    expected = {
        word.split("--")[1]
        for word in subprocess.run(["strings", library], capture_output=True, text=True).stdout.split()
        if "hipv4-amdgcn" in word
    }
    assert {target for bundle in file["code"]["bundles"] for target in bundle["targets"]} == {
        word.rstrip("P") for word in expected
    }
    assert {"gfx908", "gfx90a", "gfx1030"} <= set(file["targets"])


def test_a_real_sycl_library():
    assert [file["targets"] for file in report("inspect", REAL / "pip-sycl/lib").json["files"]][0] == ["spir64"]


@pytest.mark.parametrize("vendor", ["hip", "ze"])
def test_declarations_agree_with_the_vendors_headers(vendor):
    if vendor == "ze":
        calls = same_calls((SOURCE / "probes/level_zero/api.hpp").read_text(), "gpuready::ze")
        return compiles(
            '#include <level_zero/zes_api.h>\n#include "probes/level_zero/api.hpp"\n' + calls,
            f"-I{REAL}/intel-driver/usr/include",
        )
    calls = same_calls((SOURCE / "probes/rocm/probe.cpp").read_text(), "gpuready")
    source = (
        '#define __HIP_DISABLE_CPP_FUNCTIONS__\n#include <hip/hip_runtime_api.h>\n#include "probes/rocm/probe.cpp"\n'
    )
    compiles(source + calls, "-D__HIP_PLATFORM_AMD__", f"-I{REAL}/amd-libraries/usr/include")
