"""The ranks of one launch share their work, and no launch takes another's."""

import os
import socket
import subprocess

import pytest

from tests.support.environments import FAKE_TORCH
from tests.support.running import BINARY, environment_with, fake, run

GPU = {"LD_LIBRARY_PATH": fake("cuda")}
# A rank's variables under each launcher, from its number and that of its launch.
LAUNCHERS = {
    "srun": lambda rank, launch: {
        "SLURM_JOB_ID": 1,
        "SLURM_STEP_GPUS": 0,
        "SLURM_STEP_ID": launch,
        "SLURM_PROCID": rank,
        "SLURM_LOCALID": rank,
    },
    "open-mpi": lambda rank, launch: {
        "OMPI_COMM_WORLD_RANK": rank,
        "OMPI_COMM_WORLD_LOCAL_RANK": rank,
        "PMIX_NAMESPACE": launch,
    },
    "pals": lambda rank, launch: {"PALS_RANKID": rank, "PALS_LOCAL_RANKID": rank, "PALS_APID": launch},
    "torchrun": lambda rank, launch: {
        "RANK": rank,
        "LOCAL_RANK": rank,
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_ERROR_FILE": f"/t/{launch}/attempt_0/{rank}/error.json",
    },
    "unnamed": lambda rank, launch: {"RANK": rank, "LOCAL_RANK": rank},
    "unnamed-in-a-step": lambda rank, launch: LAUNCHERS["srun"](0, 0) | {"PMI_RANK": rank, "MPI_LOCALRANKID": rank},
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_no_rank_takes_an_earlier_launchs_verdict(folder, launcher):
    def status(rank, launch, script):
        return run(
            "run", "true", TMPDIR=folder, FAKE_CUDA=script, **GPU, **LAUNCHERS[launcher](rank, launch)
        ).returncode

    assert [status(0, 0, ""), status(1, 1, "compute=nothing"), status(2, 2, "")] == [0, 3, 0]


@pytest.mark.parametrize("launcher", ["srun", "open-mpi", "pals", "torchrun"])
def test_a_late_rank_leaves_the_devices_to_the_others(folder, launcher):
    said = [
        run("run", "true", TMPDIR=folder, FAKE_CUDA=f"log={folder}/calls", **GPU, **LAUNCHERS[launcher](rank, 0)).stderr
        for rank in (0, 1)
    ]
    assert ([text.count("\n") for text in said], (folder / "calls").read_text().count("CtxRetain")) == ([1, 0], 1)


def test_hydras_ranks_know_their_launch_by_its_socket(folder):
    for rank in 0, 1:
        ours, theirs = socket.socketpair()
        variables = {"PMI_RANK": rank, "MPI_LOCALRANKID": rank, "PMI_FD": theirs.fileno(), "TMPDIR": folder}
        with ours, theirs:
            settings = environment_with(GPU | variables | {"FAKE_CUDA": f"log={folder}/calls"})
            subprocess.run([BINARY, "run", "true"], env=settings, pass_fds=[theirs.fileno()], check=True)
    assert (folder / "calls").read_text().count("CtxRetain") == 1


def test_ranks_that_start_together_rehearse_once(env, folder):
    env.torch(targets="sm_50", init=FAKE_TORCH)
    shared = {
        "TMPDIR": folder,
        "FAKE_CUDA": "devices=4 delay=cuInit:1500",
        "FAKE_TORCH": "refuses",
        "FAKE_TORCH_LOG": folder / "imports",
    }
    ranks = [
        subprocess.Popen(
            [BINARY, "run", "--", env.python, "-c", "import torch"],
            env=environment_with(GPU | shared | {"RANK": rank, "LOCAL_RANK": rank, "CUDA_VISIBLE_DEVICES": rank}),
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(4)
    ]
    said = "".join(rank.communicate()[1] for rank in ranks)
    assert ([rank.returncode for rank in ranks], said.count("FAIL  arch-not-built")) == ([1] * 4, 1)
    assert (folder / "imports").read_text() == "imported\n"


def test_ranks_do_not_trust_a_folder_that_others_can_write(folder):
    (folder / f"gpuready-{os.geteuid()}").mkdir()
    (folder / f"gpuready-{os.geteuid()}").chmod(0o777)
    assert run("run", "true", TMPDIR=folder, RANK=0, LOCAL_RANK=0, **GPU).returncode == 0
    assert not list(folder.glob("*/ranks-*"))
