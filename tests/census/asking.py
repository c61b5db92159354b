"""Asks gpuready about a package, whole and with each of its breakages."""

import json
import tempfile
from pathlib import Path
from typing import Any

from tests.census.breaking import broken
from tests.census.store import Result, Store
from tests.support.running import run

Verdict = dict[str, Any]


def verdict_on(target: Path, **variables: object) -> Verdict:
    options = ["--gpu", "a100", "--driver", "580", "--no-cache", "--format", "json"]
    done = run("check", target, *options, ordinary=True, cwd=None, **variables)
    try:
        report = json.loads(done.stdout)
    except ValueError:
        report = {"status": f"no report: {done.stderr[-500:]}", "findings": []}
    return {
        "exit": done.returncode,
        "status": report["status"],
        "findings": [{key: f[key] for key in ("status", "code", "subject", "summary")} for f in report["findings"]],
        "gpus": {entry["name"]: entry["verdict"] for gpu in report.get("gpus", []) for entry in gpu["packages"]},
    }


def verdicts_on(prefix: Path, program: Path | None) -> dict[str, Verdict]:
    """Of the environment as a whole, and of a program that uses the package in it."""
    whole = verdict_on(prefix)
    activated = {"CONDA_PREFIX" if (prefix / "conda-meta").exists() else "VIRTUAL_ENV": prefix}
    path = f"{prefix}/bin:/usr/bin:/bin"
    return {"verdict": whole, "program_verdict": verdict_on(program, PATH=path, **activated) if program else whole}


def ask(store: Store, result: Result) -> None:
    prefix = store.prefix(result["name"])
    use = result["recipe"][-1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (source := Path(folder, "program.py")).write_text(use + "\n")
        program = None if use.startswith("$") else source
        result |= verdicts_on(prefix, program)
        for breakage in result["breakages"]:
            with broken(store, result["name"], breakage):
                breakage |= verdicts_on(prefix, program)
    store.save(result)
