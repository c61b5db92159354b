"""The cluster, job scripts and `gpuready job`, against real Slurm."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.environments import write
from tests.support.running import BINARY, fake
from tests.support.slurm import is_available

pytestmark = pytest.mark.skipif(not is_available(), reason="needs Slurm, and root for its namespaces")
GOOD = "#SBATCH -p gpu --gres=gpu:A40:1\n"


def test_the_login_node_knows_its_cluster(slurm, torch_env):
    result = slurm.report("check", torch_env.prefix, "--driver", "570", SINFO_PARTITION="cpu")
    runs = {(row["partition"], row["type"]): row["runs"] for row in result.json["partitions"]}
    assert [place for place, works in runs.items() if works] == [
        ("gpu", "A40"),
        ("dgx", "a100"),
        ("dgx", "1g.10gb"),
        ("legacy", ""),
    ]
    assert (result.exit, result.problems) == (0, ["warn some-gpus-only", "warn arch-not-built"])
    assert "--partition=gpu --gres=gpu:A40:1" in result.text("some-gpus-only")


def test_a_cpu_build_is_told_as_that_among_several_vendors(slurm, env):
    env.torch("2.5.1+cpu", cuda=None)
    assert slurm.report("check", env.prefix).problems == ["fail cpu-only-build"]
    assert "--gpus 0" in slurm.report("job", "--env", env.prefix, "--", "python").text("cpu-only-build")


def test_a_cpu_job_is_not_stopped_by_the_clusters_gpus(slurm, env, folder):
    env.torch("2.5.1+cpu", cuda=None)
    slurm.run(
        BINARY, "job", "-p", "cpu", "--env", env.prefix, "--write", folder / "job.sh", "--", "python", "-c", "exit(7)"
    )
    status, log = slurm.complete(folder / "job.sh")
    assert (status, "WARN" in log) == (7, False), log


def test_a_cpu_shell_is_judged_against_the_cluster(slurm):
    assert json.loads(slurm.run("srun", BINARY, "--format", "json").stdout)["judged_against"] == "cluster"
    assert "  dgx        1g.10gb  A100" in slurm.run(BINARY).stdout


def test_a_named_partition_must_run_it_everywhere(slurm, torch_env):
    assert slurm.report("check", torch_env.prefix, "-p", "gpu", "--driver", "570").problems == ["fail arch-not-built"]
    assert slurm.report("check", torch_env.prefix, "-p", "gpu", "--gpu", "A40", "--driver", "570").status == "pass"
    assert "driver 525" in slurm.report("check", torch_env.prefix, "-p", "dgx").text("driver-unknown")
    assert "--partition=gpu" in slurm.report("check", torch_env.prefix, "-p", "GPU").text("partition-unknown")


@pytest.mark.parametrize(
    ("directives", "problem", "is_accepted"),
    [
        ("#SBATCH --gres=gpu:1", "fail partition-has-no-gpu", False),
        ("#SBATCH -p gpu --gres=gpu:a40:1", "fail gpu-type-unknown", False),
        ("#SBATCH -p legacy --gres=gpu:v100:1", "fail gpu-type-unknown", False),
        ("#SBATCH -p gpu --gpus=gpu:1", "fail gpu-type-unknown", False),
        ("#SBATCH -p gpu --gres=gpu:3", "fail limit-exceeded", False),
        ("#SBATCH -p gpu\n#SBATCH --gres=gpu:$N", "fail directive-variable", False),
        ("#SBATCH -p Gpu --gres=gpu:1", "fail partition-unknown", False),
        ("#SBATCH -p gpu --gres=gpu:1 -C A40", "fail request-unmet", False),
        ("#SBATCH -p dgx --gres=gpu:1", "warn may-get-mig", True),
        (GOOD + "#SBATCH -N 3", "fail limit-exceeded", False),
        (GOOD + "#SBATCH -c 17", "fail limit-exceeded", False),
        (GOOD + "#SBATCH --mem=100G", "fail limit-exceeded", False),
        (GOOD + "#SBATCH -t 1-0", "fail limit-exceeded", True),
        (GOOD + "#SBATCH -t 1h", "fail directive-rejected", False),
        (GOOD + "#SBATCH --mem=1.5G", "fail directive-rejected", False),
        (GOOD + "#SBATCH --tim=5", "fail directive-rejected", False),
        (GOOD + "#SBATCH -J two words", "fail directive-rejected", False),
        (GOOD + "#SBATCH \u2013time=5", "fail typographic-character", False),
        (GOOD + "#SBATCH -t 5\r", "fail script-encoding", False),
        (GOOD + "#SBATCH --mem=16", "warn directive-misread", True),
        (GOOD + "#SBATCH -output=x", "fail directive-misread", True),
        (GOOD + "#SBATCH -o logs/%j", "fail log-folder-missing", True),
        (GOOD + "#SBATCH -A <Project-Id>", "fail placeholder-left", True),
        (GOOD + "#SBATCH -A # yours\n#SBATCH --time=5", "fail directive-swallowed", True),
        (GOOD + "set -e\n#SBATCH -t 5", "fail directive-lost", True),
        (GOOD + "# SBATCH -t 5", "fail directive-lost", True),
        (GOOD + " #SBATCH -t 5", "fail directive-lost", True),
        (GOOD + "#SBTACH -t 5", "fail directive-lost", True),
        ("#SBATCH -p gpu", "warn no-gpu-requested", True),
        (GOOD + "#SBATCH\t-t 5#comment\n#SBATCH--job x --mem=16GB\n##SBATCH -N 9\n# SBATCH -t 9", "", True),
        ("#SBATCH --part cpu,gpu --gres gpu", "", True),
        ("#SBATCH -p gpu --gres=gpu:RTX -C 'a40|blackwell'", "", True),
        ("#SBATCH -p gpu --gpus=3", "", True),
        (GOOD + "#SBATCH -w gpu[01-02] -N2\ncat <<E\n#SBATCH -t 5\nE", "", True),
    ],
)
def test_beside_sbatch(slurm, folder, directives, problem, is_accepted):
    script = write(folder / "job.sh", f"#!/bin/bash\n{directives}\nhostname\n")
    assert (slurm.run("sbatch", "--test-only", script, cwd=folder).returncode == 0) == is_accepted
    assert slurm.report("check", script, cwd=folder).problems == ([problem] if problem else [])


def test_a_scripts_environment_is_judged_on_its_nodes(slurm, torch_env, folder):
    body = f"source {torch_env.prefix}/bin/activate\nsrun -n 1 python train.py\n"
    assert (
        slurm.report("check", write(folder / "a.sh", f"#!/bin/bash\n{GOOD}{body}"), "--driver", "570").status == "pass"
    )
    result = slurm.report("check", write(folder / "b.sh", f"#!/bin/bash\n#SBATCH -p gpu --gres=gpu:RTX:1\n{body}"))
    assert (result.problems, "Ask for --partition=gpu --gres=gpu:A40:1" in result.text("arch-not-built")) == (
        ["fail arch-not-built"],
        True,
    )


def test_job_picks_a_type_that_works_or_refuses(slurm, torch_env):
    def job(*options):
        return slurm.report("job", "--env", torch_env.prefix, *options, "--", "python", "train.py")

    assert "#SBATCH --gres=gpu:A40:1\n" in job("-p", "gpu").json["script"]
    assert "#SBATCH --gres=gpu:a100:4\n" in job("--gpus", 4, "--gpu", "a100").json["script"]
    assert "--gres" not in job("-p", "cpu").json["script"]
    for options, code in {
        ("--gpu", "RTX"): "arch-not-built",
        ("--gpu", "h100"): "gpu-type-unknown",
        ("--gpus", 9): "limit-exceeded",
        ("-t", "2d"): "limit-exceeded",
    }.items():
        result = job(*options)
        assert (result.exit, result.json["script"], result.problems[0]) == (1, None, f"fail {code}")


def test_a_written_job_proves_its_gpu_and_keeps_its_arguments(slurm, folder):
    arguments = ["it's", 'a "b" #c', "$HOME `id`", "x\r\ny", "\\", "<NAME>"]
    code = "import json, os, sys; print(json.dumps([os.environ['SLURM_JOB_NAME'], *sys.argv[1:]])); sys.exit(7)"
    name, script = "a \"b\" 'c' $d #e \\", folder / "job.sh"
    slurm.run(
        BINARY,
        "job",
        "--gpu",
        "A40",
        "--name",
        name,
        "--write",
        script,
        "--",
        sys.executable,
        "-c",
        code,
        *arguments,
    )
    assert slurm.report("check", script).problems == []
    status, log = slurm.complete(script, LD_LIBRARY_PATH=fake("cuda"), FAKE_CUDA="sms=1")
    assert (status, "matmul exact" in log, json.dumps([name, *arguments]) in log) == (7, True, True), log


@pytest.mark.parametrize(
    ("options", "shown", "expected"),
    [
        ("--gpu A40", "$CUDA_VISIBLE_DEVICES", ["0"]),
        ("--gpus 0", "cpu$CUDA_VISIBLE_DEVICES", ["cpu"]),
        ("--gpu A40 --image x.sif", "$STARTED", ["exec --nv x.sif"]),
        (
            "--gpu A40 -N2 --gpus 4 --template torch",
            "$RANK.$LOCAL_RANK/$WORLD_SIZE $MASTER_ADDR",
            [f"{rank}.{rank % 2}/4 gpu01" for rank in range(4)],
        ),
        ("--gpu A40 -N2 --template torchrun", "$STARTED", ["--nnodes=2 --nproc_per_node=1 --rdzv_backend=c10d"] * 2),
        ("--gpu A40 -N2", "$SLURM_PROCID", ["0", "1"]),
        ("-p pvc --gpus 2", "$ZE_AFFINITY_MASK", ["0.0", "0.1", "1.0", "1.1"]),
        ("-p pvc --gpus 2 --template intel-cards", "$ZE_AFFINITY_MASK", ["0", "1"]),
        ("-p amd --gpus 2", "$ROCR_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES", ["0,1/"] * 2),
        ("-p gaudi --gpus 2", "$RANK", ["0", "1"]),
    ],
)
def test_every_template_runs(slurm, folder, options, shown, expected):
    # These nodes have no devices, containers or PyTorch, so those three programs only pass on to the command.
    for name, text in {
        "apptainer": 'STARTED="$1 $2 $3" exec "${@:4}"',
        "torchrun": 'STARTED="$1 $2 $3" exec "${@:6}"',
        "check": 'until [[ $1 == -- ]]; do shift; done; exec "${@:2}"',
    }.items():
        write(folder / name, f"#!/bin/bash\n{text}\n").chmod(0o755)
    made = slurm.run(BINARY, "job", *options.split(), "--", "sh", "-c", f'echo "= {shown}"; exit 7')
    script = write(folder / "job.sh", made.stdout)
    assert slurm.report("check", script).problems == [], made.stderr
    if shutil.which("shellcheck"):
        assert subprocess.run(["shellcheck", script], capture_output=True, text=True).stdout == ""
    write(script, made.stdout.replace(str(BINARY.resolve()), str(folder / "check")))
    status, log = slurm.complete(script, PATH=f"{folder}:/usr/bin:/bin")
    assert (status, sorted(line[2:] for line in log.splitlines() if line.startswith("= "))) == (7, expected), log
