"""Seeded random programs and libraries, judged by gpuready and by the real loader."""

import os
import random
import re
import subprocess

import pytest

from tests.support.native import as_machine, link
from tests.support.running import environment_with, report

FOLDERS = ["a", "b", "c", "d"]


def build_case(generator, root):
    """A program over five libraries, each with copies that differ in their paths, symbols and versions."""

    def search_path():
        entries = [
            generator.choice([f"{root}/{name}", f"$ORIGIN/../{name}", f"${{ORIGIN}}/../{name}/"])
            for name in generator.sample(FOLDERS, 3)
        ]
        return {generator.choice(["rpath", "rpath", "runpath"]): ":".join(entries)} if generator.random() < 0.8 else {}

    def needs(after):
        chosen = [index for index in range(after + 1, 5) if generator.random() < 0.45]
        return {
            "needs": [root / "link" / f"lib{index}.so.1" for index in chosen],
            "uses": [f"new{index}" for index in chosen],
        }

    for index in reversed(range(5)):
        versioned = generator.random() < 0.5
        whole = {
            "defines": [f"old{index}", f"new{index}"],
            "version": "V_1 V_2" * versioned,
            "source": f"int data{index};",
        }
        link(root / "link" / f"lib{index}.so.1", **whole)
        for name in generator.sample(FOLDERS, 3):
            flaws = [
                {"defines": [f"old{index}"]},
                {"version": "V_1" * versioned},
                {"source": ""},
                {"flags": ["-Wl,--hash-style=sysv"]},
                *[{}] * 12,
            ]
            copy = link(
                root / name / f"lib{index}.so.1", **whole | generator.choice(flaws), **needs(index), **search_path()
            )
            if generator.random() < 0.08:
                as_machine(copy)
    wanted = needs(0)
    wanted["needs"].append(root / "link/lib0.so.1")
    program = link(
        root / "bin/program",
        program=True,
        source="extern int data0; int get(void) { return data0; }",
        flags=["-fPIE"],
        **wanted,
        **search_path(),
    )
    variables = {
        "LD_LIBRARY_PATH": ":".join(
            f"{root}/{name}" for name in generator.sample(FOLDERS, generator.choice([0, 1, 2, 3]))
        )
    }
    if generator.random() < 0.2:
        variables["LD_PRELOAD"] = f"{root}/link/lib{generator.randrange(5)}.so.1"
    (root / "elsewhere/deep").mkdir(parents=True)
    (root / "elsewhere/deep/alias").symlink_to(program)
    return generator.choice([program, root / "elsewhere/deep/alias"]), variables


@pytest.mark.parametrize("seed", range(int(os.environ.get("GPUREADY_LOADER_CASES", "60"))))
def test_the_model_agrees_with_the_loader(folder, seed):
    program, variables = build_case(random.Random(seed), folder)
    real = subprocess.run(
        [program],
        env=environment_with(variables | {"LD_BIND_NOW": 1, "LD_DEBUG": "libs"}),
        capture_output=True,
        text=True,
    )
    variables["GPUREADY_SYSROOT"] = None
    result = report("inspect", program, **variables).json["files"][0]
    assert (real.returncode == 0) == (not result["problems"]), (real.stderr[-600:], result["problems"])
    assert (report("check", program, **variables).exit == 0) == (real.returncode == 0)
    if real.returncode == 0:
        loaded = {os.path.realpath(path) for path in re.findall(r"calling init: (.*)", real.stderr)}
        assert {os.path.realpath(line["library"]["path"]) for line in result["libraries"]} == loaded
    else:
        kind = (
            "library"
            if "cannot open shared" in real.stderr
            else "version"
            if "not found (required by" in real.stderr
            else "symbol"
        )
        assert result["problems"][0]["fault"] == f"missing_{kind}"
