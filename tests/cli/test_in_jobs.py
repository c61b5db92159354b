"""`run` and `survey` in real Slurm, with the fake drivers inside the jobs."""

import json
import shutil
import signal
import subprocess
import time

import pytest

from tests.cli.test_intel import xpu_torch
from tests.support.environments import write
from tests.support.native import link
from tests.support.running import BINARY, SOURCE, environment_with, fake
from tests.support.slurm import is_available

pytestmark = pytest.mark.skipif(not is_available(), reason="needs Slurm, and root for its namespaces")
RUN = [BINARY, "run", "--", "echo", "started"]
DGX = ["srun", "-p", "dgx", "-w", "dgx01", "-c", "2"]


@pytest.fixture
def node(folder):
    """The variables of a job on a node with four GPUs."""
    return {
        "LD_LIBRARY_PATH": fake("cuda"),
        "FAKE_CUDA": f"devices=4 log={folder}/calls",
        "TMPDIR": folder,
        "HOME": folder,
    }


def contexts(folder):
    calls = (folder / "calls").read_text().splitlines() if (folder / "calls").exists() else []
    return sorted(int(call.split()[1]) for call in calls if call.startswith("cuDevicePrimaryCtxRetain"))


def shell(slurm, request, script, **variables):
    return slurm.run(*DGX, *request.split(), "bash", "-c", script.replace("RUN", " ".join(map(str, RUN))), **variables)


@pytest.mark.parametrize(
    ("request_", "touched"),
    [("--gres=gpu:2 -n8 --cpu-bind=none", [0, 1]), ("--gpus-per-task=1 -n4 --cpu-bind=none", [0, 1, 2, 3])],
)
def test_many_ranks_work_once_and_say_one_line(slurm, node, folder, request_, touched):
    result = slurm.run(*DGX, *request_.split(), *RUN, **node)
    assert (result.returncode, set(result.stdout.split()), contexts(folder)) == (0, {"started"}, touched)
    assert result.stderr.count("gpuready ") == 1


def test_a_node_fault_is_told_once_and_stops_every_rank(slurm, node):
    result = slurm.run(
        *DGX, "--gres=gpu:2", "-n4", *RUN, **node | {"FAKE_CUDA": "devices=4 fail=cuDevicePrimaryCtxRetain@1:214"}
    )
    assert (result.returncode, result.stdout, result.stderr.count("FAIL  gpu-fault")) == (3, "", 1)
    assert "--exclude=dgx01" in result.stderr
    assert "For a ticket  Node dgx01 (job " in result.stderr


@pytest.mark.parametrize(
    ("script", "status", "told", "touched"),
    [
        ("CUDA_VISIBLE_DEVICES=2,3 RUN", 1, "FAIL  gpu-outside-grant", []),
        ("CUDA_VISIBLE_DEVICES=1,2 RUN", 1, "FAIL  gpu-outside-grant", [1]),
        ("unset CUDA_VISIBLE_DEVICES; RUN", 0, "WARN  gpu-outside-grant", [0, 1]),
        ("CUDA_VISIBLE_DEVICES=1,0 RUN", 0, "gpuready PASS", [0, 1]),
        ("CUDA_VISIBLE_DEVICES= RUN", 1, "FAIL  grant-not-visible", []),
        ("unset SLURM_PROCID; CUDA_VISIBLE_DEVICES=0 RUN", 0, "WARN  gpus-unused", [0]),
        ("FAKE_CUDA=devices=1 RUN", 3, "FAIL  grant-not-visible", []),
        ("unset LD_LIBRARY_PATH; RUN", 3, "FAIL  grant-not-visible", []),
        # As under a cgroup, where the granted GPUs count from 0.
        ("FAKE_CUDA=${FAKE_CUDA/4/2} SLURM_STEP_GPUS=2,3 RUN", 0, "gpuready PASS", [0, 1]),
    ],
)
def test_the_grant_against_what_is_seen(slurm, node, folder, script, status, told, touched):
    result = shell(slurm, "--gres=gpu:2", script, **node)
    assert (result.returncode, told in result.stderr, contexts(folder)) == (status, True, touched), result.stderr


def test_device_files_tell_a_cgroup_from_a_stray_mask(slurm, node, machine, folder):
    machine.nvidia(4)
    assert (
        shell(slurm, "--gres=gpu:1", "CUDA_VISIBLE_DEVICES=3 RUN", GPUREADY_SYSROOT=machine.root, **node).returncode
        == 1
    )
    for index in 0, 1, 2:
        (machine.root / f"dev/nvidia{index}").unlink()
    assert (
        shell(
            slurm, "--gres=gpu:1", "FAKE_CUDA=devices=1 SLURM_STEP_GPUS=3 RUN", GPUREADY_SYSROOT=machine.root, **node
        ).returncode
        == 0
    )


def test_a_cpu_job_starts_and_leaves_the_driver_alone(slurm, node, folder, torch_env):
    result = slurm.run(*DGX, BINARY, "run", "--", torch_env.python, "-V", **node)
    assert (result.returncode, "WARN  no-gpu-requested" in result.stderr, (folder / "calls").exists()) == (
        0,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("step", "status", "told"),
    [
        ("srun --gres=none", 1, "FAIL  step-without-gpu"),
        ("srun --gpu-bind=none", 0, "gpuready PASS"),
        ("srun", 0, "gpuready PASS"),
        ("", 0, "gpuready PASS"),
    ],
)
def test_steps_of_a_batch_job(slurm, node, folder, torch_env, step, status, told):
    script = f"#!/bin/bash\n#SBATCH -p dgx -w dgx01 --gres=gpu:2 -c2\nSRUN_CPUS_PER_TASK=2 {step} {BINARY} run -- {torch_env.python} -c 'import torch'\n"
    ended, log = slurm.complete(write(folder / "job.sh", script), **node)
    assert (ended, told in log, set(contexts(folder)) <= {0, 1}) == (status, True, True), log


def test_exclusive_mode(slurm, node):
    exclusive = node | {"FAKE_CUDA": "devices=4 mode=3"}
    assert slurm.run(*DGX, "--gres=gpu:2", "-n2", *RUN, **exclusive).stderr.count("WARN  gpu-exclusive") == 1
    assert "gpu-exclusive" not in slurm.run(*DGX, "--gpus-per-task=1", "-n2", *RUN, **exclusive).stderr
    assert (
        "FAIL  gpu-busy"
        in slurm.run(
            *DGX, "--gres=gpu:1", *RUN, **node | {"FAKE_CUDA": "mode=3 fail=cuDevicePrimaryCtxRetain:46"}
        ).stderr
    )


def test_a_job_teaches_the_login_node(slurm, node, folder, env):
    env.torch(targets="sm_80")
    legacy = ["srun", "-p", "legacy", "--gres=gpu:1"]
    measured = node | {"FAKE_CUDA": "devices=4 name=A100-SXM4-40GB capability=80 version=12020"}
    assert slurm.report("check", env.prefix, "-p", "legacy", HOME=folder).exit == 1
    slurm.run(*legacy, *RUN, APPTAINER_CONTAINER="image.sif", **measured)
    assert slurm.report("check", env.prefix, "-p", "legacy", HOME=folder).exit == 1
    slurm.run(*legacy, *RUN, **measured)
    result = slurm.report("check", env.prefix, "-p", "legacy", HOME=folder)
    assert (result.status, "profile-used" in result.codes, result.json["gpus"][0]["name"]) == ("pass", True, "A100")
    assert (
        "--partition=legacy"
        in slurm.report("job", "-p", "legacy", "--env", env.prefix, "--", "python", HOME=folder).json["script"]
    )


def test_survey_visits_each_kind_and_publishes(slurm, node, folder, torch_env):
    variables = node | {"FAKE_CUDA": "devices=2 name=A40 capability=86 version=11040"}
    result = slurm.report("survey", "-p", "gpu,cpu", "--save", folder / "profile.json", **variables)
    assert (result.exit, [visit["node"] for visit in result.json["visits"]]) == (0, ["cpu01", "gpu01", "gpu03"])
    assert [path.name for path in (folder / ".local/state/gpuready").iterdir()] == ["nodes"]
    site = write(folder / "site.toml", 'profile = "profile.json"\n')
    assert slurm.report("check", torch_env.prefix, "-p", "gpu", "--config", site).problems == ["fail driver-too-old"]
    slurm.report("survey", "-p", "cpu", "--save", folder / "profile.json", **variables)
    assert len(json.loads((folder / "profile.json").read_text())["nodes"]) == 3


def test_survey_passes_only_a_node_that_it_reached(slurm, node):
    variables = node | {"FAKE_CUDA": "devices=4 name=V100 capability=70"}
    reached = slurm.report("survey", "-p", "legacy", **variables)
    assert (reached.status, reached.codes, reached["node-works"]["subject"]) == ("pass", ["node-works"], "old01")
    slurm.run("scontrol", "update", "node=old01", "state=drain", "reason=repair")
    drained = slurm.report("survey", "-p", "legacy", **variables)
    slurm.run("scontrol", "update", "node=old01", "state=resume")
    assert (drained.exit, drained.status, drained.codes) == (0, "not_checked", ["node-not-surveyed"])
    assert "old01 takes no jobs" in drained.text("node-not-surveyed")


def test_survey_finds_broken_drifting_and_silent_nodes(slurm, node, folder):
    quirks = "case $SLURMD_NODENAME in gpu01) FAKE_CUDA+=' compute=nothing';; gpu02) FAKE_CUDA+=' version=12020';; cpu01) exit;; esac"
    result = slurm.report(
        "survey", "--all", "-p", "gpu,cpu", "--max-jobs", 2, BASH_ENV=write(folder / "quirks", quirks), **node
    )
    assert (result.exit, set(result.problems)) == (
        3,
        {
            "fail matmul-wrong",
            "fail nodes-broken",
            "warn version-drift",
            "warn gres-mislabelled",
            "warn node-never-answered",
        },
    )
    assert "--exclude=gpu01" in result.text("nodes-broken")
    assert "3 in the queue" not in result.stderr


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_survey_leaves_no_job(slurm, node, folder, ending):
    blocker = slurm.run("sbatch", "--parsable", "--exclusive", "-o", "/dev/null", "--wrap", "sleep 100").stdout.strip()
    command = [*slurm.enter, BINARY, "survey", "-p", "cpu", "--timeout", "60" if ending else "1"]
    process = subprocess.Popen(command, env=slurm.variables | {"HOME": str(folder)}, stdout=subprocess.PIPE, text=True)
    while ending and "gpuready" not in slurm.run("squeue", "-ho", "%j").stdout:
        time.sleep(0.05)
    if ending:
        process.send_signal(ending)
    output = process.communicate()[0]
    queue = slurm.run("squeue", "-ho", "%j").stdout
    slurm.run("scancel", blocker)
    assert (process.returncode, "gpuready" in queue) == (-ending if ending else 0, False)
    assert ending or "NOT CHECKED  node-never-answered" in output
    assert not list(folder.glob(".local/state/gpuready/gpuready-*"))


def test_the_prolog_and_nhc_recipes(node):
    def status(script, cuda, **variables):
        settings = {name: str(value) for name, value in node.items()} | variables
        return subprocess.run(
            ["bash", "-c", script], env=environment_with(settings | {"FAKE_CUDA": cuda, "GPUREADY": BINARY})
        ).returncode

    prolog = f"logger() {{ :; }}; source {SOURCE}/examples/prolog"
    nhc = f"pgrep() {{ false; }}; die() {{ exit 9; }}; source {SOURCE}/examples/gpuready.nhc; check_gpuready"
    assert [status(prolog, cuda, SLURM_JOB_ID="1", SLURM_JOB_GPUS="0") for cuda in ("", "compute=nothing")] == [0, 1]
    assert [status(nhc, cuda) for cuda in ("", "compute=nothing", "devices=0")] == [0, 9, 9]


@pytest.mark.parametrize(
    ("setting", "status", "told"),
    [
        ("FAKE_CUDA=fail=cuInit:803", 3, "FAIL  driver-mismatch"),
        ("FAKE_CUDA=fail=cuInit:803 LD_LIBRARY_PATH=$HOME/compat", 1, "FAIL  driver-mismatch"),
        ("FAKE_CUDA=fail=cuInit:802", 3, "FAIL  fabric-not-ready"),
        ("rm $GPUREADY_SYSROOT/dev/nvidia-uvm; FAKE_CUDA=fail=cuInit:999", 3, "FAIL  uvm-missing"),
        ("SLURM_CPUS_PER_TASK=8 taskset -c 0", 0, "WARN  cores-too-few"),
    ],
)
def test_faults_that_show_only_on_the_node(slurm, node, machine, folder, setting, status, told):
    shutil.copytree(fake("cuda"), folder / "compat")
    result = shell(slurm, "--gres=gpu:1", f"{setting} RUN", GPUREADY_SYSROOT=machine.nvidia(4).root, **node)
    assert (result.returncode, told in result.stderr, "--exclude=dgx01" in result.stderr) == (
        status,
        True,
        status == 3,
    ), result.stderr


def test_vllm_on_a_mig_instance(slurm, node, torch_env):
    torch_env.extension("vllm", version="0.20.1")
    result = shell(
        slurm, "--gres=gpu:1", f"CUDA_VISIBLE_DEVICES=MIG-1234 {BINARY} run -- {torch_env.python} -m vllm", **node
    )
    assert "WARN  known-fault" in result.stderr


def test_other_vendors_in_a_job(slurm, machine, folder):
    def started(partition, *settings):
        return slurm.run(
            "srun",
            "-p",
            partition,
            "--gres=gpu:1",
            "-c2",
            "env",
            *settings,
            *RUN,
            GPUREADY_SYSROOT=machine.root,
            TMPDIR=folder,
        ).stderr

    machine.amd(2)
    hip = f"LD_LIBRARY_PATH={fake('hip')}"
    assert "gpuready PASS" in started("amd", hip)
    assert "WARN  gpu-outside-grant" in started(
        "amd", "-u", "ROCR_VISIBLE_DEVICES", "-u", "CUDA_VISIBLE_DEVICES", hip, "FAKE_HIP=devices=2"
    )
    (machine.root / "dev/kfd").unlink()
    assert "FAIL  gpu-not-permitted" in started("amd")
    shutil.rmtree(machine.root / "sys/devices")
    machine.gaudi()
    assert "FAIL  no-visible-device" in started("gaudi", "HABANA_VISIBLE_MODULES=5")


def test_survey_sees_to_its_file_first(slurm):
    result = slurm.run(BINARY, "survey", "--save", "/proc/absent/profile.json")
    assert (result.returncode, "no job was submitted" in result.stderr) == (2, True)


def test_a_prolog_that_cannot_start_gpuready_says_so():
    script = f"logger() {{ cat; }}; source {SOURCE}/examples/prolog"
    variables = environment_with({"GPUREADY": "/absent", "SLURM_JOB_GPUS": 0})
    result = subprocess.run(["bash", "-c", script], env=variables, capture_output=True, text=True)
    assert (result.returncode, "exit status 127" in result.stdout) == (0, True)


def test_the_nodes_level_zero_loader_against_the_environments_libstdcxx(slurm, env, folder):
    newer = link(folder / "new/libstdc++.so.6", defines=["recent"], version="GLIBCXX_3.4.99")
    link(folder / "system/libze_loader.so.1", uses=["recent"], needs=[newer])
    step = ["srun", "-p", "pvc", "--gres=gpu:1", BINARY, "run", "--require", "xpu", "--", xpu_torch(env).python, "-V"]
    result = slurm.run(*step, LD_LIBRARY_PATH=folder / "system", TMPDIR=folder)
    assert "libstdcxx-too-old" in result.stderr, result.stderr


@pytest.mark.parametrize(("domains", "warnings"), [(8, 1), (2, 0)])
def test_unbound_ranks_on_a_node_of_many_domains(slurm, node, folder, domains, warnings):
    # This machine may have too few cores to be unbound across.
    source = (
        "int sched_getaffinity(int p, unsigned long n, char* set) { while (n--) set[n] = n < 2 ? -1 : 0; return 0; }"
    )
    settings = [f"LD_PRELOAD={link(folder / 'cores.so', source=source)}", "ASAN_OPTIONS=verify_asan_link_order=0"]
    settings.append(f"HWLOC_SYNTHETIC=numa:{domains} pu:{16 // domains}")
    result = slurm.run(*DGX, "--gpus-per-task=1", "-n4", "--cpu-bind=none", "env", *settings, *RUN, **node)
    assert (result.returncode, result.stderr.count("WARN  rank-unbound")) == (0, warnings), result.stderr
