"""`run`, `compare`, `survey`, `job` and the small commands."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.real import REAL
from tests.support.running import BINARY, BUILD, environment_with, fake
from tests.support.slurm import Slurm
from tests.support.timing import measure, show


def start(scratch: Path) -> None:
    prefix = REAL / "pip-vllm"
    driver = {"LD_LIBRARY_PATH": f"{fake('cuda')}:{fake('nvml')}", "FAKE_CUDA": "sms=1 version=12080 delay=cuInit:500"}
    job = {
        "SLURM_JOB_ID": 1,
        "SLURM_JOB_GPUS": 0,
        "CUDA_VISIBLE_DEVICES": 0,
        "SLURMD_NODENAME": "n1",
        "TMPDIR": scratch,
    }
    variables = environment_with(
        driver | job | {"HOME": scratch, "VIRTUAL_ENV": prefix, "PATH": f"{prefix}/bin:/usr/bin"}
    )
    bare = measure([BUILD / "tests/bare_cuda"], variables)
    command = [BINARY, "run", "--no-cache", "--", "python", "-V"]
    subprocess.run(list(map(str, command)), env=variables, check=True, capture_output=True)
    show(
        "`run -- python -V`, pip-vllm, `--no-cache`, a fake driver that starts in 500 ms",
        measure(command, variables),
        "that start-up",
        bare,
        "at most 1.1",
    )
    ranks = 'for rank in $(seq 0 63); do RANK=$rank LOCAL_RANK=$rank "$@" & done; wait'
    show(
        "the same for 64 ranks on two cores",
        measure(["bash", "-c", ranks, "ranks", *command], variables, 5),
        "that start-up",
        bare,
    )


def reports(scratch: Path) -> None:
    variables = environment_with({"LD_LIBRARY_PATH": fake("cuda")})
    document = json.loads(
        subprocess.run([BINARY, REAL / "pip-torch-2.5", "--format", "json"], env=variables, capture_output=True).stdout
    )
    kinds = []
    for kernel in range(3):
        document["record"]["node"]["kernel"] = f"5.14.{kernel}"
        (scratch / f"kind{kernel}").write_text(json.dumps(document, indent=2))
        kinds.append(scratch / f"kind{kernel}")

    def cost(count: int):
        (scratch / str(count)).mkdir()
        for index in range(count):
            os.link(kinds[min(index % 97, 2)], scratch / f"{count}/n{index}.json")
        return measure([BINARY, "compare", scratch / str(count)], variables, 3)

    show(
        f"`compare`, 10,000 reports of {kinds[0].stat().st_size // 1000} kB",
        cost(10000),
        "1,000",
        cost(1000),
        "at most 12, 500 MB",
    )


def writing(scratch: Path) -> None:
    slurm = Slurm(scratch, simulated=10000)
    try:
        variables = slurm.variables | {"HOME": str(scratch)}
        peer = measure([*slurm.enter, "sinfo", "-h", "-e", "-o", "%P|%a|%l|%D|%T|%c|%m|%G|%N|%f"], variables)
        job = [*slurm.enter, BINARY, "job", "--env", REAL / "pip-torch-2.5", "--", "python", "train.py"]
        show("`job` on 10,000 simulated nodes", measure(job, variables), "one grouped sinfo", peer)
        gpus = [{"vendor": "nvidia", "name": "A100", "capability": "8.0", "count": 4}]
        taken = subprocess.check_output(["date", "-u", "+%FT%TZ"], text=True).strip()
        nodes = [
            {
                "name": f"{kind}n{index}",
                "taken": taken,
                "machine": "x86_64",
                "gpus": gpus,
                "drivers": {"nvidia": "550.54"},
            }
            for kind in ("a40", "a100", "h100", "v100")
            for index in range(1, 2501)
        ]
        (scratch / "profile.json").write_text(json.dumps({"schema": 1, "nodes": nodes}))
        (scratch / "site.toml").write_text('profile = "profile.json"\n')
        check = [*slurm.enter, BINARY, REAL / "pip-torch-2.5", "--config", scratch / "site.toml"]
        show("`check` with a profile of all 10,000", measure(check, variables), "one grouped sinfo", peer)
    finally:
        slurm.stop()


def surveying(scratch: Path) -> None:
    slurm = Slurm(scratch)
    try:
        variables = slurm.variables | {
            "HOME": str(scratch),
            "LD_LIBRARY_PATH": fake("cuda"),
            "FAKE_CUDA": "devices=8 sms=1",
        }
        peer = measure([*slurm.enter, "sbatch", "--wait", "-o", "/dev/null", "--wrap", "true"], variables, 3)
        show(
            "`survey --all`, ten nodes",
            measure([*slurm.enter, BINARY, "survey", "--all"], variables, 3),
            "one `sbatch --wait`",
            peer,
        )
    finally:
        slurm.stop()


def small(scratch: Path) -> None:
    variables = environment_with({"HOME": scratch})
    prefix = REAL / "pip-torch-2.5"
    peer = measure([prefix / "bin/python", "-c", "import torch; torch.cuda.is_available()"], variables, 3)
    show("`device`", measure([BINARY, "device", prefix], variables), "asking PyTorch", peer)
    show("`check --format html`", measure([BINARY, prefix, "--format", "html"], variables), "asking PyTorch", peer)
    show("`check --deep`", measure([BINARY, prefix, "--deep"], variables, 3), "asking PyTorch", peer)
