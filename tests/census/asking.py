"""Asks gpuready about a package, whole and with each of its breakages."""

import json
from pathlib import Path
from typing import Any

from tests.census.breaking import broken
from tests.census.store import Result, Store
from tests.support.running import run

Verdict = dict[str, Any]


def verdict_on(prefix: Path) -> Verdict:
    done = run("check", prefix, "--gpu", "a100", "--driver", "580", "--no-cache", "--format", "json", ordinary=True)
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


def ask(store: Store, result: Result) -> None:
    prefix = store.prefix(result["name"])
    result["verdict"] = verdict_on(prefix)
    for breakage in result["breakages"]:
        with broken(store, result["name"], breakage):
            breakage["verdict"] = verdict_on(prefix)
    store.save(result)
