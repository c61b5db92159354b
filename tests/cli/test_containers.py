"""Images, under real Apptainer as an ordinary user."""

import json
import shutil
import subprocess

import pytest

from tests.support.environments import PYTHON, Environment, write
from tests.support.running import BINARY, SOURCE, Report, as_ordinary_user, check, environment_with, fake

APPTAINER = SOURCE / ".deps/apptainer"


@pytest.fixture
def sandbox(folder):
    """An image that borrows the system's programs, and has a PyTorch for Pascal that the host lacks."""
    root = folder / "image"
    for name in "usr", "etc", "tmp", "proc", "sys", "dev", "var/tmp", ".singularity.d/env":
        (root / name).mkdir(parents=True)
    for name in "bin", "lib", "lib64":
        (root / name).symlink_to(f"usr/{name}")
    env = Environment(root / "opt/env")
    env.torch(targets="sm_60")
    # Its Python has to start in there, and to be of the packages' release.
    for name in "python", "python3", PYTHON:
        (env.prefix / "bin" / name).unlink()
        write(env.prefix / "bin" / name, "#!/bin/sh\necho Python 3\n").chmod(0o755)
    write(
        root / ".singularity.d/env/90-environment.sh",
        "echo welcome\nexport VIRTUAL_ENV=/opt/env PATH=/opt/env/bin:/usr/bin\nexport LD_LIBRARY_PATH=/opt/driver ZE_ENABLE_ALT_DRIVERS=/nonexistent\n",
    )
    shutil.copy(BINARY, folder)
    shutil.copytree(fake("cuda"), folder / "driver")
    (root / "opt/driver").mkdir()
    (folder / "home").mkdir(mode=0o777)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return root


@pytest.fixture
def as_user(sandbox, folder):
    def started(*command, **variables):
        settings = {
            "PATH": f"{APPTAINER}/bin:{folder}:/usr/bin:/bin",
            "HOME": folder / "home",
            "APPTAINER_BIND": "/usr",
            "GPUREADY_SYSROOT": None,
        }
        return subprocess.run(
            ["env", *map(str, command)],
            env=environment_with(settings | variables),
            cwd=folder,
            capture_output=True,
            text=True,
            **as_ordinary_user(),
        )

    if started("apptainer", "exec", sandbox, "true").returncode != 0:
        pytest.skip("needs Apptainer from conda-forge, and user namespaces")
    return started


def test_check_judges_what_is_inside(as_user, sandbox):
    for gpu, problems in {"p100": [], "h100": ["fail arch-not-built"]}.items():
        result = as_user("gpuready", sandbox, "--gpu", gpu, "--driver", 550, "--format", "json")
        checked = Report(result.returncode, json.loads(result.stdout), result.stderr)
        assert (checked.problems, checked.json["record"]["software"]["torch"]) == (problems, "2.5.1+cu124")
    assert "belongs in its recipe" in checked.text("arch-not-built")


@pytest.mark.parametrize(
    ("options", "status", "told"),
    [
        ("--bind driver:/opt/driver", 0, "gpuready PASS"),
        ("-B driver:/opt/driver", 1, "FAIL  arch-not-built"),
        ("--cleanenv", 1, "apptainer exec --nv"),
    ],
)
def test_run_checks_in_the_container(as_user, sandbox, folder, options, status, told):
    # The bind stands in for --nv, which needs a real driver.
    job = {"SLURM_JOB_ID": 1, "SLURM_JOB_GPUS": 0, "CUDA_VISIBLE_DEVICES": 0, "SLURMD_NODENAME": "n1"}
    result = as_user(
        "gpuready",
        "run",
        "--",
        "apptainer",
        "exec",
        *options.split(),
        sandbox,
        "python",
        "-V",
        FAKE_CUDA="capability=61" * (status == 0),
        **job,
    )
    assert (result.returncode, told in result.stderr, "Python 3" in result.stdout) == (status, True, status == 0), (
        result.stderr
    )
    assert not (folder / "home/.local/state").exists()


def test_an_image_that_cannot_be_entered_is_not_checked(folder):
    assert "neither apptainer" in check(write(folder / "a.sif", "SIF_MAGIC"), "--gpu", "a100", PATH="/nowhere").text(
        "image-unchecked"
    )
    assert "pulls no image" in check("docker://pytorch/pytorch", "--gpu", "a100", PATH="/nowhere").text(
        "image-unchecked"
    )
