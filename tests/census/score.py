"""Compares the verdicts with the truth."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tests.census.asking import Verdict
from tests.census.packages import Package, canonical
from tests.census.store import Result

KINDS = ["library", "uninstalled", "purged", "twin"]
MEASURES = {
    "healthy": "Healthy installs without a false FAIL",
    "own": "GPU packages judged, with their own device code",
    "via": "GPU packages judged, through another package",
    "library": "Caught: a library lost",
    "uninstalled": "Caught: a requirement uninstalled",
    "purged": "Caught: a requirement purged",
    "twin": "Caught: a CPU twin installed over it",
    "broken": "Caught: broken as installed",
    "harmless": "Changes that the import survives, without a FAIL",
}


@dataclass
class Case:
    package: Package
    measure: str
    is_right: bool
    verdict: Verdict
    what: str = "as installed"
    error: str | None = None
    # It already fails when whole, so failing it when broken shows little.
    fails_anyway: bool = False


def lacks_a100_code(result: Result) -> bool:
    code = result["device_code"]
    return bool(code) and not any(re.fullmatch(r"sm_80|compute_([1-7]\d|80)", target) for target in code)


def is_judged(package: Package, verdict: Verdict) -> bool:
    names = [name for name, said in verdict["gpus"].items() if said != "unknown"]
    names += [finding["subject"] for finding in verdict["findings"] if finding["status"] != "not_checked"]
    return any(canonical(name) in package.judged_as for name in names)


def cases_of(package: Package, result: Result, question: str = "verdict") -> Iterator[Case]:
    whole = result[question]
    if error := result["error"] or (lacks_a100_code(result) and f"it holds only {result['device_code']}"):
        yield Case(package, "broken", whole["exit"] == 1, whole, error=error)
        return
    yield Case(package, "healthy", whole["exit"] == 0, whole)
    if package.gpu != "no":
        yield Case(package, package.gpu, is_judged(package, whole), whole, f"device code {result['device_code']}")
    for breakage in result["breakages"]:
        verdict, kind, what = breakage[question], breakage["kind"], breakage["what"]
        if breakage["error"]:
            yield Case(package, kind, verdict["exit"] == 1, verdict, what, breakage["error"], whole["exit"] == 1)
        elif whole["exit"] == 0:
            yield Case(package, "harmless", verdict["exit"] == 0, verdict, f"{kind} {what}")


def share(cases: list[Case]) -> str:
    right = sum(case.is_right for case in cases)
    return f"{right}/{len(cases)} ({right / len(cases):.0%})" if cases else "-"


def table(cases: list[Case]) -> str:
    batches = sorted({case.package.batch for case in cases})
    breakages = [case for case in cases if case.measure in KINDS]
    groups = {title: [case for case in cases if case.measure == measure] for measure, title in MEASURES.items()}
    groups["All GPU packages judged"] = [case for case in cases if case.measure in ("own", "via")]
    groups["All breakages caught"] = breakages
    groups["The same, without installs that have a false FAIL"] = [c for c in breakages if not c.fails_anyway]
    lines = [["", *(f"Batch {batch}" for batch in batches)]]
    for title, group in groups.items():
        lines.append([title, *(share([c for c in group if c.package.batch == batch]) for batch in batches)])
    return "\n".join(f"{line[0]:50}" + "".join(f"{cell:>16}" for cell in line[1:]) for line in lines)


def last_words(error: str) -> str:
    """From the last exception's line on, or else the end."""
    raised = list(re.finditer(r"^[\w.]*(Error|Exception)\b", error, re.M))
    return " ".join((error[raised[-1].start() :][:400] if raised else error[-400:]).split())


def misses(cases: list[Case]) -> str:
    """As Markdown, by kind."""
    lines = []
    for measure, title in MEASURES.items():
        wrong = [case for case in cases if case.measure == measure and not case.is_right]
        lines += [f"\n## {title}: {len(wrong)} missed\n"] if wrong else []
        for case in wrong:
            lines.append(f"- **{case.package.name}** (batch {case.package.batch}, `{case.package.use}`): {case.what}")
            lines += [f"  - really: {last_words(case.error)}"] if case.error else []
            said = [
                f"{f['status']} {f['code']}: {f['summary']}" for f in case.verdict["findings"] if f["status"] != "pass"
            ]
            lines += [f"  - gpuready: {text}" for text in said[:4] or [case.verdict["status"]]]
    return "\n".join(lines)
