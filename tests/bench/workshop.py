"""`bench` and `explain`."""

import json
import statistics
import subprocess
import tomllib
from pathlib import Path

from tests.support.real import REAL
from tests.support.running import BINARY, SOURCE, environment_with
from tests.support.timing import measure, show

NUMPY = """
import numpy, statistics, sys, timeit
a, b = numpy.random.default_rng().uniform(-1, 1, (2, int(sys.argv[1]), int(sys.argv[1]))).astype("float32")
c = a @ b
print(statistics.median(timeit.repeat(lambda: numpy.matmul(a, b, out=c), number=1, repeat=15)))
"""


def rates(scratch: Path) -> None:
    prefix = REAL / "pip-torch-2.5"
    variables = environment_with({"HOME": scratch})

    def ours(size: int, *options: str) -> float:
        command = [str(BINARY), "bench", str(prefix), f"--sizes={size}", "--repeats=15", "--format=json", *options]
        return float(json.loads(subprocess.check_output(command, env=variables))["sizes"][0]["cpu"]["seconds"])

    def numpy(size: int) -> float:
        return float(subprocess.check_output([prefix / "bin/python", "-c", NUMPY, str(size)], env=variables))

    for what, name, target, pair in (
        ("n = 700", "NumPy", "0.95", lambda: (ours(700), numpy(700))),
        ("n = 2048", "NumPy", "0.95", lambda: (ours(2048), numpy(2048))),
        ("n = 2048, `--built-in`", "OpenBLAS", "0.5", lambda: (ours(2048, "--built-in"), ours(2048))),
    ):
        own, peer = (statistics.median(times) for times in zip(*(pair() for _ in range(5)), strict=True))
        print(
            f"| `bench`, {what} | {own * 1000:.1f} ms | {name}: {peer * 1000:.1f} ms | {peer / own:.2f} times its rate | {target} |",
            flush=True,
        )


def logs(scratch: Path) -> None:
    patterns = tomllib.loads((SOURCE / "data/log-patterns.toml").read_text())["pattern"]
    (scratch / "patterns").write_text("".join(f"{text}\n" for pattern in patterns for text in pattern["texts"]))
    variables = environment_with({"LC_ALL": "C"})
    kinds = {
        "training output": "2026-03-01 10:{0:02}:11 INFO trainer: epoch 3 step {1} loss 0.{1} lr 3e-4 CUDA memory allocated {0} GiB on device cuda:0\n",
        "coloured progress bars": "\x1b[32mEpoch 3:\x1b[0m {0}%|\x1b[1;34m███████▌      \x1b[0m| {1}/9999 [00:{0:02}<01:10, 9.1it/s]\r",
        "one error on every line": "[rank{0}]: RuntimeError: CUDA out of memory. Tried to allocate {1} MiB (GPU 0; 79.15 GiB total capacity)\n",
    }
    for kind, line in kinds.items():
        block = "".join(line.format(index % 60, index * 7919 % 10000) for index in range(10000)).encode() + b"\n"
        with (scratch / "log").open("wb") as log:
            for _ in range(10**9 // len(block)):
                log.write(block)
        # grep stops at the first match if its output is /dev/null.
        peer = measure(["sh", "-c", 'grep -acFf "$0/patterns" "$0/log" | cat', scratch], variables, 1)
        show(
            f"`explain`, 1 GB of {kind}",
            measure([BINARY, "explain", scratch / "log"], variables, 3),
            "`grep -F -f`",
            peer,
            "at most 2, 64 MB",
        )

    def cost(days: int):
        rows = (
            f"2026/03/{1 + second // 86400:02} {second // 3600 % 24:02}:{second // 60 % 60:02}:{second % 60:02}.000, {gpu}, {second % 101} %, 900 MiB\n"
            for second in range(0, days * 86400, 5)
            for gpu in range(8)
        )
        (scratch / "usage.csv").write_text("timestamp, index, utilization.gpu [%], memory.used [MiB]\n" + "".join(rows))
        return measure([BINARY, "explain", scratch / "usage.csv"], variables, 3)

    show("`explain`, ten days' usage of eight GPUs", cost(10), "one day's", cost(1))
