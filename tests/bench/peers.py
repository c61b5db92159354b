"""Other tools that look at an environment: their times, and their verdicts. They run with no network."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.real.test_real_environments import CASES
from tests.support.real import REAL
from tests.support.running import BINARY, check, environment_with
from tests.support.timing import measure, show

PEERS: dict[str, list[object]] = {
    "collect_env": ["-m", "torch.utils.collect_env"],
    "env-doctor": [REAL / "peers/bin/env-doctor", "check"],
    "cuda-doctor": [REAL / "peers/bin/cuda-doctor"],
}
# Those with the Python that the peers were installed for.
COMPARED = ("pip-torch-2.5", "pip-tensorflow-2.20", "pip-jax", "pip-cupy-numba")


def peers(scratch: Path) -> None:
    prefix = REAL / "pip-torch-2.5"
    variables = environment_with({"HOME": scratch})
    ours = measure(["unshare", "-n", BINARY, prefix, "--no-cache"], variables)
    for name, arguments in PEERS.items():
        peer = measure(
            ["unshare", "-n", f"--wd={scratch}", prefix / "bin/python", *arguments],
            variables | {"PYTHONPATH": str(REAL / "peers")},
            3,
        )
        show("`check` pip-torch-2.5 and this machine, `--no-cache`", ours, name, peer)


def verdicts(scratch: Path) -> None:
    def complaints(prefix: Path, arguments: list[object], variables: dict[str, object]) -> set[str]:
        settings = environment_with(
            variables | {"HOME": scratch, "PYTHONPATH": REAL / "peers", "PYTHONDONTWRITEBYTECODE": 1, "COLUMNS": 200}
        )
        result = subprocess.run(
            ["unshare", "-n", f"--wd={scratch}", prefix / "bin/python", *map(str, arguments)],
            env=settings,
            capture_output=True,
            text=True,
        )
        lines = (result.stdout + result.stderr).splitlines() + [f"failed with {result.returncode}"] * (
            result.returncode != 0
        )
        return {line for line in lines if re.search("❌|⚠|✗|Error|ERROR|WARN|fail|version: N/A", line)}

    print("\n| Environment | Change | Really | gpuready | " + " | ".join(PEERS) + " |\n" + "|---" * 7 + "|")
    healthy: dict[tuple[str, str], set[str]] = {}
    for name, what, change, _, expected in CASES:
        if name not in COMPARED:
            continue
        place = REAL / "scratch"
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir()
        subprocess.run(["cp", "-al", REAL / name, place / name], check=True)
        variables = (change and change(place / name, place)) or {}
        cells = [
            "fails"
            if check(place / name, "--gpu", "a100", "--driver", "580", "--no-cache", **variables).exit
            else "quiet"
        ]
        for peer, arguments in PEERS.items():
            if peer == "collect_env" and "torch" not in name:
                cells.append("-")
                continue
            said = complaints(place / name, arguments, variables)
            cells.append("complains" if said - healthy.setdefault((name, peer), said) else "quiet")
        if change:
            print(f"| {name} | {what} | {'fails' if expected else 'works'} | {' | '.join(cells)} |", flush=True)
        shutil.rmtree(place)
