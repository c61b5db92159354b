"""Times whole commands, and prints each beside its peer."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass
class Cost:
    seconds: float
    # Of the largest process, workers included.
    megabytes: float


def measure(
    command: Sequence[object], variables: Mapping[str, str], runs: int = 9, before: Callable[[], object] = lambda: None
) -> Cost:
    """The median time. A first run under GNU time gives the memory, which a child of Python would inflate."""
    words = list(map(str, command))
    timer = ["/usr/bin/time", "-f", "\n%M"] if os.path.exists("/usr/bin/time") else []
    first = subprocess.run([*timer, *words], env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        subprocess.run(words, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return Cost(statistics.median(times), int(first.stderr.split()[-1]) / 1024 if timer else 0)


def show(what: str, ours: Cost, peer_name: str, peer: Cost, target: str = "") -> None:
    ratio = peer.seconds / ours.seconds
    comparison = (
        f"{ratio:.0f} times sooner"
        if ratio >= 10
        else f"{ratio:.1f} times sooner"
        if ratio >= 2
        else f"{1 / ratio:.2f} times as long"
    )
    print(
        f"| {what} | {ours.seconds * 1000:.1f} ms, {ours.megabytes:.0f} MB | {peer_name}: {peer.seconds * 1000:.1f} ms | {comparison} | {target} |",
        flush=True,
    )
