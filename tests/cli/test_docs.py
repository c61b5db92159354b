"""The manual's commands run, its links lead somewhere, and the man page keeps up with the help."""

import re
import shutil
import subprocess

import pytest

from tests.support.environments import Environment, write
from tests.support.native import container, link
from tests.support.running import BINARY, SOURCE, environment_with, run

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
# The commands that show a failure, with their exit codes.
FAILING = {
    # The made-up PyTorch cannot compute.
    "gpuready check --deep": 1,
    "gpuready --node synthetic-new-gpu.json": 1,
    "gpuready explain slurm-123.out": 1,
    "gpuready explain recorded-cpu-only.json": 1,
    "gpuready explain synthetic-new-gpu.json": 1,
    "gpuready explain synthetic-old-driver.json": 1,
    "gpuready explain synthetic-hidden-by-local.json": 1,
    "gpuready explain synthetic-broken-node.json": 3,
    "gpuready explain synthetic-job.out": 1,
}


def commands_in(page):
    """Those in sh blocks, and in the last column of a table."""
    text = page.read_text()
    lines = [line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()]
    return [
        line for line in lines + re.findall(r"\| `([^`|]*)` \|$", text, re.M) if re.search(r"(^| )gpuready( |$)", line)
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_every_command_runs(page, folder):
    place = shutil.copytree(SOURCE / "examples/classroom", folder / "place")
    env = Environment(folder / "envs/train")
    env.torch()
    (place / "train").symlink_to(env.prefix)
    link(place / "solver", program=True, code=container("sm_90"))
    shutil.copy(place / "synthetic-job.out", place / "slurm-123.out")
    shutil.copy(place / "synthetic-usage.csv", place / "gpu-usage-123.csv")
    if page.name != "workshop.md":
        shutil.copy(place / "synthetic-ready.json", place / "monday.json")
    for name, text in {
        "train.py": "",
        "job.sh": "#!/bin/bash\n#SBATCH --gres=gpu:1\npython train.py\n",
        "image.sif": "SIF_MAGIC",
    }.items():
        write(place / name, text)
    # The real ones are met in test_in_jobs.py and test_containers.py.
    for name, text in {"srun": 'exec "$@"', "apptainer": "true"}.items():
        write(folder / "bin" / name, f"#!/bin/sh\n{text}\n").chmod(0o755)
    (folder / "bin/gpuready").symlink_to(BINARY)
    variables = environment_with(
        {
            "PATH": f"{env.prefix}/bin:{folder}/bin:/usr/bin:/bin",
            "VIRTUAL_ENV": env.prefix,
            "HOME": folder,
            "USER": "student",
        }
    )
    for command in commands_in(page):
        result = subprocess.run(["bash", "-c", command], env=variables, cwd=place, capture_output=True, text=True)
        if "survey" in command:
            assert "Slurm did not answer" in result.stderr
        else:
            assert result.returncode == FAILING.get(command, 0), (command, result.stdout, result.stderr)


def test_the_lessons_answers():
    told = {
        name: run("explain", SOURCE / "examples/classroom" / name).stdout
        for name in ("synthetic-usage.csv", "synthetic-broken-node.json")
    }
    assert ("(13%)" in told["synthetic-usage.csv"], "the node's problem" in told["synthetic-broken-node.json"]) == (
        True,
        True,
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_configuration(page, folder):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for block in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S):
        assert run("explain", "--config", write(folder / "config.toml", block)).returncode == 0


def test_the_man_page_has_every_command_and_option():
    manual = (SOURCE / "packaging/gpuready.1").read_text().replace("\\-", "-")
    for command in re.findall(r"^  ([a-z]+)  ", run("--help").stdout.split("Example")[0], re.M):
        assert f"\\fB{command}" in manual
        options = "".join(re.findall(r"^ {2,10}(-.{0,50}?)(?:  |$)", run(command, "--help").stdout, re.M))
        assert [option for option in re.findall(r"--[a-z]+(?:-[a-z]{2,})*", options) if option not in manual] == []
