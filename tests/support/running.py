"""Runs the gpuready binary in an environment that holds nothing of the machine's."""

import csv
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUREADY_BUILD", SOURCE / "build"))
BINARY = BUILD / "gpuready"
CODES = {
    code for page in (SOURCE / "docs/codes").glob("*.md") for code in re.findall(r"^## (.*)", page.read_text(), re.M)
}
TOOLKIT = SOURCE / ".deps/cuda-headers/targets/x86_64-linux"
NOBODY = 65534
IS_SANITIZED = "sanitize" in BUILD.name
Variables = dict[str, Any]
DEFAULT_VARIABLES: Variables = {
    "PATH": "/usr/bin:/bin",
    "HOME": "/proc/nonexistent",
    # With no configuration, Slurm's clients would look for a controller in DNS.
    "SLURM_CONF": "/dev/null",
    # Keeps out the machine's own Intel driver, which also cannot be loaded under ASan.
    "ZE_ENABLE_ALT_DRIVERS": "/nonexistent",
    # Workers end with _exit, LD_PRELOAD is part of what is tested, and PoCL's LLVM sets a signal stack of its own.
    "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0:use_sigaltstack=0",
}


def case_rows(name: str) -> list[dict[str, str]]:
    """The rows of a table in tests/cases."""
    lines = [line for line in (SOURCE / "tests/cases" / name).read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def fake(name: str) -> str:
    """The folder of a fake vendor library."""
    return str(BUILD / "fakes" / name)


def environment_with(variables: Variables) -> dict[str, str]:
    return {name: str(value) for name, value in (DEFAULT_VARIABLES | variables).items() if value is not None}


def as_ordinary_user() -> dict[str, Any]:
    """Arguments for subprocess.run. Root reads every file, and a real libcuda makes device files for it."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def run(
    *arguments: object, ordinary: bool = False, cwd: Path | None = None, **variables: Any
) -> subprocess.CompletedProcess[str]:
    # Through a descriptor, since an ordinary user may not be able to reach the build folder.
    with BINARY.open("rb") as binary:
        return subprocess.run(
            ["gpuready", *map(str, arguments)],
            executable=f"/proc/self/fd/{binary.fileno()}" if ordinary else BINARY,
            pass_fds=[binary.fileno()] if ordinary else [],
            env=environment_with(variables),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            **(as_ordinary_user() if ordinary else {}),
        )


@dataclass
class Report:
    exit: int
    json: dict[str, Any]
    stderr: str

    @property
    def status(self) -> str:
        return str(self.json["status"])

    @property
    def problems(self) -> list[str]:
        """Each warning and failure, as "status code"."""
        return [f"{f['status']} {f['code']}" for f in self.json["findings"] if f["status"] in ("warn", "fail")]

    @property
    def codes(self) -> list[str]:
        return [finding["code"] for finding in self.json["findings"]]

    def __getitem__(self, code: str) -> dict[str, Any]:
        found = [finding for finding in self.json["findings"] if finding["code"] == code]
        assert found, f"no {code} among {self.codes}"
        return dict(found[0])

    def text(self, code: str) -> str:
        finding = self[code]
        return "\n".join([finding["summary"], *finding["evidence"], *finding["fixes"]])

    def __repr__(self) -> str:
        return f"exit {self.exit}: " + json.dumps([f for f in self.json["findings"] if f["status"] != "pass"], indent=1)


def keep_if_asked(document: dict[str, Any]) -> None:
    """With GPUREADY_KEEP_REPORTS, each report goes to that folder, so that two builds can be compared."""
    if folder := os.environ.get("GPUREADY_KEEP_REPORTS"):
        test = re.sub(r"\W+", "-", os.environ["PYTEST_CURRENT_TEST"])[:200]
        with (Path(folder) / f"{test}.jsonl").open("a") as reports:
            print(json.dumps(document), file=reports)


def report(command: str, *arguments: object, **options: Any) -> Report:
    """The JSON report, after checking what is promised of every report."""
    result = run(command, "--format", "json", *arguments, **options)
    assert result.stdout, result.stderr
    document = json.loads(result.stdout)
    keep_if_asked(document)
    for finding in document["findings"]:
        assert finding["code"] in CODES or finding["code"].startswith("site-")
        assert finding["status"] not in ("warn", "fail") or finding["fixes"], finding
        assert "fault in gpuready" not in str(finding), finding
    return Report(result.returncode, document, result.stderr)


def check(*arguments: object, **options: Any) -> Report:
    return report("check", *arguments, **options)
