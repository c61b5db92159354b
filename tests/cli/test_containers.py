"""Images, under real Apptainer as an ordinary user."""

import json
import shutil
import subprocess

import pytest

from tests.support.environments import FAKE_TORCH, PYTHON, Environment, write
from tests.support.running import BINARY, SOURCE, Report, as_ordinary_user, check, environment_with, fake, run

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
    env.torch(targets="sm_60", init=FAKE_TORCH)
    inside_site = "/" / env.site.relative_to(root)
    # Its Python has to start in there, and to be of the packages' release.
    for name in "python", "python3", PYTHON:
        (env.prefix / "bin" / name).unlink()
        write(env.prefix / "bin" / name, f'#!/bin/sh\nPYTHONPATH={inside_site} exec /usr/bin/python3 "$@"\n').chmod(
            0o755
        )
    write(
        root / ".singularity.d/env/90-environment.sh",
        "echo welcome\nexport VIRTUAL_ENV=/opt/env PATH=/opt/env/bin:/usr/bin\nexport LD_LIBRARY_PATH=/opt/driver ZE_ENABLE_ALT_DRIVERS=/nonexistent\n",
    )
    # Apptainer applies --env after this one, which every image has.
    write(root / ".singularity.d/env/99-base.sh")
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
        "-c",
        "import torch; print('Python 3')",
        FAKE_TORCH="refuses",
        FAKE_CUDA="capability=61" * (status == 0),
        **job,
    )
    assert (result.returncode, told in result.stderr, "Python 3" in result.stdout) == (status, True, status == 0), (
        result.stderr
    )
    assert not (folder / "home/.local/state").exists()


@pytest.mark.parametrize(
    "call", ["exec {} python -c 'import torch'", "exec {} bash -c 'cd /; python -V'", "exec --pwd / {} env A=1 true"]
)
def test_run_starts_what_works_in_the_container(as_user, sandbox, call):
    result = as_user(
        "bash", "-c", f"gpuready run --require cuda -- apptainer {call.format(f'-B driver:/opt/driver {sandbox}')}"
    )
    assert (result.returncode, "gpuready PASS" in result.stderr) == (0, False), result.stderr


def test_run_starts_an_image_that_it_cannot_enter(folder):
    write(folder / "apptainer", "#!/bin/sh\necho started\n").chmod(0o755)
    result = run("run", "--require", "cuda", "--", "apptainer", "exec", "docker://ubuntu", "true", PATH=folder)
    assert (result.stdout, "image-unchecked" in result.stderr) == ("started\n", True)


@pytest.fixture
def script_report(as_user, folder):
    def checked(lines, gpu="h100"):
        write(folder / "job.sh", f"#!/bin/bash\n#SBATCH --gres=gpu:1\n{lines}\n")
        result = as_user("gpuready", "job.sh", "--gpu", gpu, "--driver", 550, "--format", "json")
        return Report(result.returncode, json.loads(result.stdout), result.stderr)

    return checked


@pytest.mark.parametrize(
    "lines",
    [
        "apptainer exec --nv image python train.py",
        "apptainer run --nv image",
        'IMAGE=$PWD/image\nsrun singularity exec --nv -e --env SEED=$RANDOM "$IMAGE" python train.py $SLURM_JOB_ID',
        "cd home\ngpuready run -- apptainer exec --nv -B ../driver:/opt/driver ../image /opt/env/bin/python t.py",
    ],
)
def test_a_script_is_followed_into_its_image(script_report, lines):
    assert script_report(lines, "p100").problems == []
    checked = script_report(lines)
    assert (checked.problems, "in its recipe" in checked.text("arch-not-built")) == (["fail arch-not-built"], True)


@pytest.mark.parametrize(
    "setting",
    ["export PYTHONPATH=/opt/other", "export APPTAINERENV_PYTHONPATH=/opt/other", "env PYTHONPATH=/opt/other \\"],
)
def test_a_scripts_python_path_reaches_the_inside(script_report, sandbox, setting):
    other = Environment(sandbox / "opt/second")
    other.torch(targets="sm_90")
    (sandbox / "opt/other").symlink_to(other.site.relative_to(sandbox / "opt"))
    assert "arch-not-built" not in script_report(f"{setting}\napptainer exec --nv image python t.py").codes


@pytest.mark.parametrize(
    ("call", "told"),
    [
        ("--overlay env.ext3 image python", "with --overlay"),
        ("--env-file ran image python", "with --env-file"),
        ("--env 'PYTHONPATH=$(touch home/ran)' image python", "with --env,"),
        ("--fusemount 'host:touch home/ran' image python", "with --fusemount"),
        ("$OPTIONS image python", "only the job can tell"),
        ("absent.sif python", "was not found here"),
        ("docker://ubuntu python", "is not checked"),
        ("image bash -c 'source activate other; python'", "may choose another environment"),
        ("image absent", "which was not found"),
    ],
)
def test_a_container_that_differs_from_its_image_is_not_checked(script_report, folder, call, told):
    checked = script_report(f"apptainer exec --nv {call}")
    assert (checked.status, told in checked.text("script-unfollowed")) == ("not_checked", True), checked.json
    assert not (folder / "home/ran").exists()


def test_a_script_does_not_choose_the_apptainer_that_runs(script_report, folder):
    write(folder / "own/apptainer", f"#!/bin/sh\ntouch {folder}/home/ran\n").chmod(0o755)
    checked = script_report("export PATH=$PWD/own:$PATH\napptainer exec --nv -B $SLURM_TMPDIR:/tmp image python")
    assert (checked.problems[0], (folder / "home/ran").exists()) == ("fail arch-not-built", False)
    assert "binds a folder" in checked.text("script-unfollowed")


def test_job_writes_no_script_for_an_image_that_cannot_run(as_user):
    for gpu, status in {"p100": 0, "h100": 1}.items():
        result = as_user("gpuready", "job", "--image", "image", "--gpu", gpu, "--", "python", "train.py")
        assert (result.returncode, "exec --nv image" in result.stdout) == (status, status == 0), result.stderr


def test_an_image_that_cannot_be_entered_is_not_checked(folder):
    assert "neither apptainer" in check(write(folder / "a.sif", "SIF_MAGIC"), "--gpu", "a100", PATH="/nowhere").text(
        "image-unchecked"
    )
    assert "pulls no image" in check("docker://pytorch/pytorch", "--gpu", "a100", PATH="/nowhere").text(
        "image-unchecked"
    )
