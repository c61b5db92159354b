"""Every template gets --signal and SIGTERM to its command, and waits for it, in real Slurm."""

import re
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.environments import write
from tests.support.running import BINARY, run
from tests.support.slurm import is_available

TEMPLATES = {
    "cpu": "--gpus 0",
    "single": "--gpu a100",
    "apptainer": "--gpu a100 --image x.sif",
    "torch": "--gpu A40 --gpus 2",
    "mpi": "--gpu A40 --gpus 2",
    "torchrun": "--gpu a100",
    "intel-cards": "-p pvc",
    "intel-tiles": "-p pvc",
    "amd": "-p amd",
    "gaudi": "-p gaudi",
}
SAVES_SLOWLY = """
import os, signal, sys, time
got = []
for number in signal.SIGUSR1, signal.SIGTERM:
    signal.signal(number, lambda number, _: got.append(signal.Signals(number).name))
print("ready", os.environ.get("SLURM_NTASKS"), flush=True)
while not got:
    time.sleep(0.02)
time.sleep(1)
print("saved", *got, flush=True)
sys.exit(7)
"""
# These nodes have no devices, containers or PyTorch. Like the real torchrun, this one is the parent of its worker.
STAND_INS = {
    "check": 'until [[ $1 == -- ]]; do shift; done; exec "${@:2}"',
    "apptainer": 'exec "${@:4}"',
    "torchrun": 'trap : TERM; "${@:6}"; exit',
}
needs_slurm = pytest.mark.skipif(not is_available(), reason="needs Slurm, and root for its namespaces")


def submit_all(slurm, folder, *options):
    """The job of each template, and its script."""
    for name, text in STAND_INS.items():
        write(folder / name, f"#!/bin/bash\n{text}\n").chmod(0o755)
    command = [sys.executable, write(folder / "save.py", SAVES_SLOWLY)]
    jobs = {}
    for template, request in TEMPLATES.items():
        made = slurm.run(
            BINARY, "job", "--template", template, *request.split(), "-c1", "--mem=1G", *options, "--", *command
        )
        script = write(folder / f"{template}.sh", made.stdout)
        assert slurm.report("check", script).problems in ([], ["warn no-gpu-software"]), made.stderr
        if shutil.which("shellcheck"):
            assert subprocess.run(["shellcheck", script], capture_output=True, text=True).stdout == ""
        write(script, made.stdout.replace(str(BINARY.resolve()), str(folder / "check")))
        jobs[template] = (
            slurm.run("sbatch", "--parsable", script, cwd=folder, PATH=f"{folder}:/usr/bin:/bin").stdout.strip(),
            made.stdout,
        )
    return jobs


def wait_until(is_over):
    deadline = time.monotonic() + 150
    while not is_over():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def log_of(folder, job):
    path = folder / f"slurm-{job}.out"
    return path.read_text() if path.exists() else ""


def all_are_ready(log):
    counts = re.findall(r"^ready (\d+)", log, re.M)
    return counts and len(counts) == int(counts[0])


def assert_saved(slurm, folder, jobs, name, keeps_status=True):
    wait_until(lambda: not slurm.run("squeue", "-h").stdout)
    for template, (job, _) in jobs.items():
        log = log_of(folder, job)
        assert re.findall(r"^saved.*", log, re.M) == [f"saved {name}"] * max(log.count("ready"), 1), (template, log)
        assert not keeps_status or "ExitCode=7:0" in slurm.run("scontrol", "show", "job", job).stdout, (template, log)


@needs_slurm
@pytest.mark.parametrize(
    ("option", "name"), [("B:USR1@60", "SIGUSR1"), ("USR1@60", "SIGUSR1"), ("B:TERM@60", "SIGTERM"), (None, "SIGTERM")]
)
def test_a_signal_sent_as_slurm_would(slurm, folder, option, name):
    jobs = submit_all(slurm, folder, *["--signal", option] * bool(option))
    for job, script in jobs.values():
        wait_until(lambda job=job: all_are_ready(log_of(folder, job)))
        slurm.run("scancel", *[f"--signal={name}"] * bool(option), *["--batch"] * ("--signal=B:" in script), job)
    assert_saved(slurm, folder, jobs, name, keeps_status=bool(option))


@needs_slurm
def test_a_signal_sent_by_slurms_own_clock(slurm, folder):
    jobs = submit_all(slurm, folder, "--signal", "USR1@120", "--time", "10")
    for job, _ in jobs.values():
        wait_until(
            lambda job=job: all_are_ready(log_of(folder, job)) or "Resources" in slurm.run("squeue", "-hj", job).stdout
        )
        slurm.run("scontrol", "update", f"job={job}", "timelimit=2")
    assert_saved(slurm, folder, jobs, "SIGUSR1")


@pytest.mark.parametrize(("given", "written"), [("sigusr1", "B:USR1"), ("R:10@30", "RB:USR1@30"), ("b:40", "B:40")])
def test_the_spellings_of_a_signal(given, written):
    assert f"#SBATCH --signal={written}\n" in run("job", "--signal", given, "--", "true").stdout


@pytest.mark.parametrize("given", ["KILL", "USR1@soon", "X:USR1", "$(id)"])
def test_a_signal_that_cannot_be_delivered_is_refused(given):
    assert run("job", "--signal", given, "--", "true").returncode == 2
