"""`check`, `inspect` and `map`."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from tests.support.environments import Environment
from tests.support.real import REAL, site_of
from tests.support.running import BINARY, BUILD, environment_with, fake
from tests.support.slurm import Slurm
from tests.support.timing import measure, show

TARGET = ["--gpu", "a100", "--driver", "580"]


def inspect(scratch: Path) -> None:
    for name in "conda-torch-2.10", "pip-torch-2.5":
        library = site_of(REAL / name) / "torch/lib/libtorch_cuda.so"
        peer = measure([REAL / "tools/bin/cuobjdump", "-lelf", "-lptx", library], {}, 1)
        size = library.stat().st_size / 1e9
        show(
            f"`inspect`, a {size:.1f} GB libtorch_cuda.so",
            measure([BINARY, "inspect", library], {}),
            "cuobjdump",
            peer,
            "500 times, 32 MB",
        )


def devices(scratch: Path) -> None:
    def cost(count: int):
        script = f"devices={count} sms=1 delay=cuDevicePrimaryCtxRetain:200"
        return measure([BINARY], environment_with({"LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": script}))

    show("eight fake GPUs that take 200 ms each", cost(8), "one", cost(1), "at most 1.5")


def environments(scratch: Path) -> None:
    # Python gets to keep its bytecode, as after any first import.
    variables = environment_with({"HOME": scratch})
    for name, module in {
        "pip-vllm": "torch",
        "conda-torch-2.10": "torch",
        "pip-torch-2.5": "torch",
        "pip-tensorflow-2.20": "tensorflow",
    }.items():
        peer = measure([REAL / name / "bin/python", "-c", f"import {module}"], variables, 5)
        time.sleep(3)
        show(
            f"`check` {name}, `--no-cache`",
            measure([BINARY, REAL / name, *TARGET, "--no-cache"], variables),
            f"import {module}",
            peer,
            "50 times, 100 MB",
        )
        show(
            f"`check` {name}, cached",
            measure([BINARY, REAL / name, *TARGET], variables),
            f"import {module}",
            peer,
            "200 times",
        )


def network(scratch: Path) -> None:
    prefix = REAL / "pip-vllm"
    variables = environment_with({"HOME": scratch})
    slow = variables | {
        "LD_PRELOAD": fake("slow_files") + "/slow_files.so",
        "SLOW_FILES_UNDER": str(prefix),
        "SLOW_FILES_MICROSECONDS": "500",
    }
    importing = [prefix / "bin/python", "-c", "import torch"]

    def operations(command: list[object]) -> int:
        (scratch / "count").write_bytes(b"")
        measure(command, slow | {"SLOW_FILES_COUNT": str(scratch / "count"), "SLOW_FILES_MICROSECONDS": "0"}, 1)
        return (scratch / "count").stat().st_size // 2

    # The loader's own reads and page faults escape the delay, which favours the peer.
    peer, peer_count = measure(importing, slow, 3), operations(list(importing))
    for label, options in {"`--no-cache`": ["--no-cache"], "cached": []}.items():
        command: list[object] = [BINARY, prefix, *TARGET, *options]
        ours = measure(command, slow)
        show(
            f"0.5 ms added to each of {operations(command)} file operations, {label}",
            ours,
            f"import torch, {peer_count} operations",
            peer,
        )

    def evict() -> None:
        for folder, _, names in os.walk(prefix):
            for path in filter(os.path.isfile, (os.path.join(folder, name) for name in names)):
                with open(path, "rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    show(
        "file contents cold, `--no-cache`",
        measure([BINARY, prefix, *TARGET, "--no-cache"], variables, 3, evict),
        "import torch",
        measure(importing, variables, 3, evict),
    )


def scale(scratch: Path) -> None:
    def cost(packages: int):
        env = Environment(scratch / f"env{packages}")
        env.torch()
        module = env.extension("model")
        for index in range(packages):
            (env.site / f"p{index}").mkdir()
            (env.site / f"p{index}" / module.name).write_bytes(module.read_bytes())
            env.pure(f"p{index}", "1.0")
        return measure([BINARY, env.prefix, *TARGET, "--no-cache"], environment_with({}), 5)

    show("3,000 packages with device code", cost(3000), "300", cost(300), "at most 10")


def vendors(scratch: Path) -> None:
    variables = environment_with({"HOME": scratch})
    seconds = [float(subprocess.check_output([BUILD / "tests/vendor_lookup"], env=variables)) for _ in range(41)]
    lookup = statistics.median(seconds)
    whole = measure([BINARY, REAL / "pip-torch-2.5", *TARGET], variables, 41).seconds
    print(
        f"| looking for Intel, AMD and Gaudi | {lookup * 1000:.2f} ms | a cached check: {whole * 1000:.1f} ms | adds {lookup / whole:.1%} | under 5% |"
    )


def topology(scratch: Path) -> None:
    large = scratch / "large.xml"
    subprocess.run(["lstopo-no-graphics", "-i", "package:2 numa:4 core:16 pu:2", large], check=True)
    for label, variables in {"this machine": {}, "a topology of 256 threads": {"HWLOC_XMLFILE": large}}.items():
        settings = environment_with({"ZE_ENABLE_ALT_DRIVERS": None, **variables})
        show(
            f"`map`, {label}",
            measure([BINARY, "map"], settings, 41),
            "lstopo-no-graphics",
            measure(["lstopo-no-graphics"], settings, 41),
            "at most 1",
        )


def cluster(scratch: Path) -> None:
    slurm = Slurm(scratch, simulated=10000)
    try:
        variables = slurm.variables | {"HOME": str(scratch)}
        peer = measure([*slurm.enter, "sinfo", "-h", "-e", "-o", "%P|%a|%l|%D|%T|%c|%m|%G|%N|%f"], variables)
        script = scratch / "job.sh"
        script.write_text(
            f"#!/bin/bash\n#SBATCH -p a100 --gres=gpu:1\nsource {REAL}/pip-torch-2.5/bin/activate\npython train.py\n"
        )
        for label, target in {"an environment": REAL / "pip-torch-2.5", "a script": script}.items():
            show(
                f"`check` {label} on 10,000 simulated nodes",
                measure([*slurm.enter, BINARY, target], variables),
                "one grouped sinfo",
                peer,
                "at most 2, 64 MB",
            )
    finally:
        slurm.stop()
