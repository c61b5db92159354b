"""`gpuready run` outside Slurm: becoming the command. test_gate.py has which faults keep it from starting."""

import signal
import subprocess

import pytest

from tests.support.environments import write
from tests.support.running import BINARY, environment_with, fake, run

GPU = {"LD_LIBRARY_PATH": fake("cuda")}


def active(env):
    return GPU | {"VIRTUAL_ENV": env.prefix, "PATH": f"{env.prefix}/bin:/usr/bin:/bin"}


def test_one_line_and_then_the_command(torch_env):
    result = run(
        "run",
        "--",
        "python",
        "-c",
        "import sys, torch; print(sys.argv[1:]); exit(7)",
        "-v",
        "--",
        "a b",
        "[x,y]",
        "",
        **active(torch_env),
    )
    assert (result.returncode, result.stdout) == (7, "['-v', '--', 'a b', '[x,y]', '']\n")
    assert result.stderr.count("\n") == 1
    assert result.stderr.startswith("gpuready PASS  ")
    assert "1 x H100, driver for CUDA 12.4  torch 2.5.1+cu124  matmul exact on 2 of 2 SMs" in result.stderr


def test_the_command_has_the_process_as_it_was():
    def start(*prefix):
        script = "cat; echo $$ >&2; grep -E 'SigIgn|SigBlk' /proc/self/status; ls /proc/self/fd; env | sort; cat /proc/$$/task/*/children | wc -w"
        process = subprocess.Popen(
            [*prefix, "bash", "-c", script],
            env=environment_with(GPU),
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
        )
        output, errors = process.communicate("input\n")
        assert errors.splitlines()[-1] == str(process.pid)
        return output.splitlines()[:-1]

    assert start(BINARY, "run", "--") == start()


def test_a_signal_is_the_commands():
    assert run("run", "sh", "-c", "kill -TERM $$", **GPU).returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    "arguments", [[], ["--"], ["--", "no-such-program"], ["--", "/etc/passwd"], ["--gpu", "a100", "--", "true"]]
)
def test_a_wrong_call(arguments):
    result = run("run", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_every_context_is_released_first(folder):
    log = folder / "calls"
    result = run("run", "--", "cat", log, FAKE_CUDA=f"devices=2 log={log}", **GPU)
    assert result.stdout.count("cuDevicePrimaryCtxRetain") == result.stdout.count("cuDevicePrimaryCtxRelease") == 2


def test_without_a_gpu_it_starts(torch_env, folder):
    result = run("run", "--", torch_env.python, "-V")
    assert (result.returncode, "WARN  no-gpu-requested" in result.stderr) == (0, True)
    assert run("run", "--gpu", "none", "--", torch_env.python, "-V").stderr.startswith("gpuready PASS")
    for option in ["--strict"], ["--require", "cuda"]:
        result = run("run", *option, "--", torch_env.python, "-V")
        assert (result.returncode, result.stdout, "not started" in result.stderr) == (1, "", True)


def test_what_env_sets_is_checked():
    assert "no-visible-device" in run("run", "--", "env", "CUDA_VISIBLE_DEVICES=", "true", **GPU).stderr


@pytest.mark.parametrize(
    ("wrapper", "status"),
    [
        ("", 1),
        ("env -u CUDA_VISIBLE_DEVICES", 0),
        ("nice env --unset=CUDA_VISIBLE_DEVICES", 0),
        ("env -i PATH=/bin", 0),
        ("timeout 9 env A=1 CUDA_VISIBLE_DEVICES=0", 0),
        ("env -u OTHER", 1),
    ],
)
def test_what_env_changes_is_checked(wrapper, status):
    result = run("run", "--require", "cuda", "--", *wrapper.split(), "true", CUDA_VISIBLE_DEVICES="9", **GPU)
    assert result.returncode == status, result.stderr


def test_a_launcher_before_env_keeps_its_own_variables(folder):
    write(folder / "mpirun", '#!/bin/sh\necho "$A $B"\n').chmod(0o755)
    assert run("run", "--", folder / "mpirun", "env", "-u", "A", "B=2", "true", A=1).stdout == "1 \n"


def test_what_a_launcher_will_change(folder):
    for name in "torchrun", "srun", "apptainer":
        write(folder / name, "#!/bin/sh\n").chmod(0o755)

    def told(command):
        return run("run", "--", *command.split(), PATH=f"{folder}:/usr/bin", **GPU).stderr

    assert "WARN  ranks-outnumber-devices" in told("torchrun --nproc_per_node=4 a.py")
    assert "WARN" not in told("torchrun --nproc_per_node 1 a.py")
    assert "NOT CHECKED  command-unfollowed" in told("srun --gres=none true")
    assert "FAIL  container-without-gpu" in told("apptainer exec image --nv true")


@pytest.mark.parametrize(
    ("slurm", "site", "variables", "device"),
    [
        ("ClusterName=a\n#GresTypes=gpu\ninclude nodes.conf", "", {}, "cuda"),
        ("ClusterName=a\ninclude gres-types.conf", "", {}, "cpu"),
        ("ClusterName=a\ninclude absent.conf", "", {}, "cpu"),
        ("", "", {}, "cpu"),
        ("", '[job]\ngpu_request = "constraint"', {}, "cuda"),
        ("", "", {"GPUREADY_WHOLE_NODES": 1}, "cuda"),
    ],
)
def test_where_slurm_counts_no_gpus_a_job_has_its_nodes(folder, slurm, site, variables, device):
    write(folder / "nodes.conf", "NodeName=n1")
    write(folder / "gres-types.conf", "gresTypes=gpu")
    # No client of Slurm's is on this PATH.
    job = GPU | variables | {"SLURM_JOB_ID": 1, "SLURM_CONF": write(folder / "slurm.conf", slurm), "PATH": folder}
    options = ["--config", write(folder / "site.toml", site)]
    started = run("run", *options, "--require", "cuda", "--", "/bin/true", **job)
    assert (run("device", *options, **job).stdout, "matmul exact" in started.stderr) == (
        f"{device}\n",
        device == "cuda",
    )
