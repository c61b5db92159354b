"""The main job on real software: `check`, `job`, real sbatch and `run`, healthy and broken."""

import os
import subprocess

import pytest

from tests.support.environments import write
from tests.support.real import REAL
from tests.support.running import BINARY, fake
from tests.support.slurm import is_available

pytestmark = pytest.mark.skipif(not is_available(), reason="needs Slurm, and root for its namespaces")

AUDIO = "import torch, torchaudio\nfrom torchcodec.decoders import AudioDecoder\n"
JOBS = {"pip-torch-2.8": AUDIO, "conda-openmm": "import openmm.app\n"}
DRIVER = {
    "LD_LIBRARY_PATH": f"{fake('cuda')}:{REAL}/ffmpeg/lib",
    "FAKE_CUDA": "name=A100 capability=80 version=12090 sms=1",
}


@pytest.fixture
def submitted(slurm, folder):
    """Writes the job while its environment is sound. The function submits it."""

    def write_job(name, source):
        write(folder / "work.py", source + "print('started')\n")
        target = [REAL / name, "--gpu", "a100", "--driver", "575"]
        assert slurm.report("check", *target, **DRIVER).problems == []
        made = slurm.run(
            BINARY,
            "job",
            "--env",
            *target,
            "--force",
            "--write",
            "job.sh",
            "--",
            "python",
            "work.py",
            cwd=folder,
            **DRIVER,
        )
        assert (made.returncode, "WARN" in made.stderr) == (0, False), made.stderr
        return lambda **variables: slurm.complete(folder / "job.sh", HOME=folder, TMPDIR=folder, **DRIVER | variables)

    return write_job


@pytest.mark.parametrize("name", JOBS)
def test_a_healthy_job_runs(submitted, name):
    status, log = submitted(name, JOBS[name])()
    assert (status, "gpuready PASS" in log, "started\n" in log) == (0, True, True), log


@pytest.mark.parametrize(
    ("name", "lost", "told"),
    [
        (
            "pip-torch-2.8",
            "lib/python3*/site-packages/nvidia/cusparselt/lib/libcusparseLt.so.0",
            "`import torch` failed",
        ),
        ("pip-torch-2.8", "lib/python3*/site-packages/torchaudio/lib/libtorchaudio.so", "`import torchaudio` failed"),
        ("conda-openmm", "lib/libOpenMM.so", "`import openmm` failed"),
        ("conda-openmm", "lib/libnvrtc.so.12", "on the GPU failed"),
    ],
)
def test_its_broken_twin_is_stopped(submitted, name, lost, told):
    submit = submitted(name, JOBS[name])
    path = next((REAL / name).glob(lost))
    os.rename(path, f"{path}.away")
    try:
        status, log = submit()
    finally:
        os.rename(f"{path}.away", path)
    assert (status, told in " ".join(log.split()), "was not started" in log) == (1, True, True), log


def test_torchcodec_without_ffmpeg_stops_only_a_job_that_imports_it(submitted):
    if "libavutil" in subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout:
        pytest.skip("this system has an FFmpeg of its own")
    for source, expected in {AUDIO: 1, "import torch, torchaudio\n": 0}.items():
        status, log = submitted("pip-torch-2.8", source)(LD_LIBRARY_PATH=fake("cuda"))
        assert (status, "libavutil" in log) == (expected, True), log


def test_a_real_torch_without_code_for_the_gpu_is_stopped(submitted):
    # The fake driver cannot serve the real runtime, so the operation is refused for that reason.
    status, log = submitted("pip-torch-2.8", "import torch\n")(FAKE_CUDA="name=P100 capability=60 version=12090 sms=1")
    assert (status, "FAIL  arch-not-built" in log, "on the GPU failed" in " ".join(log.split())) == (1, True, True), log
