"""`gpuready run` outside Slurm: becoming the command, and which faults keep it from starting."""

import os
import shlex
import signal
import subprocess

import pytest

from tests.support.environments import write
from tests.support.native import container, link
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
        "import sys; print(sys.argv[1:]); exit(7)",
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


@pytest.mark.parametrize(
    ("source", "starts"),
    [
        ("import os", True),
        ("import torch, broken", False),
        ("from broken.ops import thing", False),
        ("import helper", False),
        ("try:\n    import broken\nexcept ImportError:\n    pass", True),
        ("if False: import broken", True),
        ('"""\nimport broken\n"""', True),
        ("# import broken", True),
    ],
)
def test_a_broken_package_stops_only_a_command_that_loads_it(torch_env, folder, source, starts):
    torch_env.extension("broken", targets="sm_50")
    write(folder / "helper.py", "import broken as b\n")
    result = run(
        "run", "--", "python", write(folder / "train.py", "print('started'); exit()\n" + source), **active(torch_env)
    )
    assert (result.returncode, result.stdout) == ((0, "started\n") if starts else (1, ""))
    assert f"{'WARN' if starts else 'FAIL'}  arch-not-built" in result.stderr


def test_the_only_framework_counts_as_loaded(env, folder):
    env.torch(targets="sm_50")
    assert run("run", "--", "true", **active(env)).returncode == 1
    assert run("run", "--", "env", "A=1", env.python, "-V", **GPU).returncode == 1
    assert run("run", "--", "bash", "-c", "source elsewhere/activate || true", **active(env)).returncode == 0
    env.tensorflow(env.cuda_wheels())
    assert run("run", "--", "python", "-V", **active(env)).returncode == 0
    assert run("run", "--", "python", "-m", "torch.utils", **active(env)).stderr.startswith("FAIL")


def test_a_program_is_judged_and_not_the_environment(env, folder):
    env.torch(targets="sm_50")
    for targets, status in {"sm_90": 0, "sm_50": 1}.items():
        program = link(folder / targets, program=True, code=container(targets))
        assert run("run", "--", program, **active(env)).returncode == status


def test_without_a_gpu_it_starts(torch_env, folder):
    result = run("run", "--", torch_env.python, "-V")
    assert (result.returncode, "WARN  no-gpu-requested" in result.stderr) == (0, True)
    assert run("run", "--gpu", "none", "--", torch_env.python, "-V").stderr.startswith("gpuready PASS")
    for option in ["--strict"], ["--require", "cuda"]:
        result = run("run", *option, "--", torch_env.python, "-V")
        assert (result.returncode, result.stdout) == (1, "")


def test_a_cpu_build_on_a_cpu_is_fine(env):
    env.torch("2.5.1+cpu", cuda=None)
    assert run("run", "--", env.python, "-V").stderr.startswith("gpuready PASS")
    assert run("run", "--", env.python, "-V", **GPU).returncode == 1


def test_a_missing_gpu_library_does_not_stop_a_cpu_job(env):
    env.tensorflow(env.cuda_wheels())
    next(env.site.glob("nvidia/cusolver/lib/*")).unlink()
    assert run("run", "--", env.python, "-V", SLURM_JOB_ID=1).returncode == 0
    assert run("run", "--", env.python, "-V", **GPU).returncode == 1


def test_what_env_sets_is_checked():
    assert "no-visible-device" in run("run", "--", "env", "CUDA_VISIBLE_DEVICES=", "true", **GPU).stderr


def test_ranks_do_not_trust_a_folder_that_others_can_write(folder):
    (folder / f"gpuready-{os.geteuid()}").mkdir()
    (folder / f"gpuready-{os.geteuid()}").chmod(0o777)
    assert run("run", "true", TMPDIR=folder, RANK=0, LOCAL_RANK=0, **GPU).returncode == 0
    assert not list(folder.glob("*/ranks-*"))


def test_a_second_launch_checks_again(folder):
    def rank(number, script=""):
        return run("run", "true", TMPDIR=folder, RANK=number, LOCAL_RANK=number, FAKE_CUDA=script, **GPU)

    assert [rank(number).stderr.count("\n") for number in (0, 1)] == [1, 0]
    second = [rank(number, "compute=nothing") for number in (1, 0)]
    assert [(result.returncode, bool(result.stderr)) for result in second] == [(3, True), (3, False)]


@pytest.mark.parametrize(
    "wrapper", ["taskset -c 0 {}", "setsid -w {}", "ionice -c 3 {}", "flock /dev/null {}", "bash -c 'timeout 9 {}'"]
)
def test_a_wrapper_hides_nothing(env, wrapper):
    env.torch(targets="sm_50")
    assert run("run", "--", *shlex.split(wrapper.format(f"{env.python} -V")), **GPU).returncode == 1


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
    assert "PASS" in told("torchrun --nproc_per_node 1 a.py")
    assert "NOT CHECKED  command-unfollowed" in told("srun --gres=none true")
    assert "FAIL  container-without-gpu" in told("apptainer exec image --nv true")


def test_a_report_that_cannot_be_kept_does_not_stop_it():
    assert run("run", "--save", "/proc/nonexistent/a.json", "--", "echo", "started").stdout == "started\n"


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
