"""What docs/architecture.md says of the source."""

import re

import pytest

from tests.support import running
from tests.support.environments import write
from tests.support.running import BUILD, SOURCE, check, run

FILES = [*(SOURCE / "src").rglob("*.?pp"), *(SOURCE / "probes").rglob("*.?pp")]
PURE = ["base", "script", "shell", "facts", "model", "judge", "advice"]
MAY_USE = {
    "base": [],
    "script": ["base"],
    "shell": ["base", "script"],
    "facts": ["base"],
    "binary": ["base", "facts"],
    "loader": ["base", "facts", "binary"],
    "python": ["base", "facts", "shell", "model"],
    "model": ["base", "script", "shell", "facts"],
    "collect": ["base", "facts", "model"],
    "judge": PURE,
    "advice": PURE,
    "render": PURE,
}
MACHINE_ACCESS = {f"base/{name}.hpp" for name in ("files", "shared_library", "process", "descriptor")}
MACHINE_ACCESS |= {"shell/evaluator.hpp"}


def includes(path):
    return re.findall(r'#include "(.*/.*)"', path.read_text())


def test_dependencies_point_one_way():
    for path in FILES:
        top, folder, *rest = path.relative_to(SOURCE).parts
        is_pure = folder in ("model", "judge", "advice", "render") or (
            top == "probes" and re.search("rules|model", "/".join(rest))
        )
        for header in includes(path):
            layer = header.split("/")[0]
            assert not is_pure or (header not in MACHINE_ACCESS and layer != "collect"), (path, header)
            if top == "probes":
                is_own = header.startswith(f"probes/{folder}/")
                assert is_own or layer not in ("probes", "cli", "engine", "render"), (path, header)
            elif folder != "cli":
                assert layer in [folder, *MAY_USE.get(folder, [*MAY_USE, "probes"])], (path, header)


def test_only_slurms_folder_knows_its_variables():
    assert [path for path in FILES if "SLURM_" in path.read_text() and "probes/slurm" not in str(path)] == []


def test_no_general_rule_renderer_or_command_names_a_vendor_or_a_package():
    names = (
        r"nvidia|cuda|gaudi|habana|rocm|\bamd|intel|level.zero|xpu|torch(?!run|elastic)|jax|tensorflow|cupy|numba|vllm"
    )
    # The help's examples, the listing of each binary format's contents, and the words that name no person.
    exempt = ("options.cpp", "inspect_text.cpp", "redaction.cpp")
    for path in FILES:
        if path.parent.name in ("judge", "render", "engine", "cli") and "src" in path.parts and path.name not in exempt:
            code = re.sub(r"//.*", "", path.read_text())
            assert re.findall(names, code, re.I) == [], path


@pytest.fixture
def made_up(monkeypatch, machine):
    """The binary with the two folders of tests/made_up, on a node with two of that vendor's cards."""
    monkeypatch.setattr(running, "BINARY", BUILD / "tests/gpuready_made_up")
    write(machine.root / "proc/acme", "Rocket 1\nRocket 1\n")
    return {"GPUREADY_SYSROOT": machine.root}


def test_a_vendor_takes_one_folder(made_up):
    report = check("--require", "acme", **made_up)
    assert (report.exit, report["matmul-exact"]["subject"]) == (0, "Rocket 0")
    assert (
        report.json["record"]["node"]["gpus"][0] | {"vendor": "acme", "count": 2}
        == report.json["record"]["node"]["gpus"][0]
    )
    assert run("device", **made_up).stdout == "acme\n"
    assert "acme:1" in run("map", **made_up).stdout
    assert check(ACME_VISIBLE="", **made_up).problems == ["fail no-visible-device"]


def test_its_software_is_judged_like_any_others(made_up, torch_env):
    assert check(torch_env.prefix, **made_up).problems == ["fail wrong-backend"]


def test_a_scheduler_takes_one_folder(made_up):
    assert run("run", "--", "true", TOY_JOB="7", TOY_GPUS="2", **made_up).returncode == 0
    short = check(TOY_JOB="7", TOY_GPUS="3", **made_up)
    assert (short.exit, short["grant-not-visible"]["summary"]) == (3, "Toy granted 3 GPUs, and this process sees 2")


def test_its_scripts_are_followed(made_up, torch_env, folder):
    script = write(folder / "job", f"#!/bin/bash\n#TOY gpu=b200\n{torch_env.prefix}/bin/python train.py\n")
    assert check(script, "--driver", "580", **made_up).problems == ["fail arch-not-built"]
