"""See tests/hardware/run."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from tests.support.running import BINARY, BUILD, SOURCE
from tests.support.timing import measure, show

OUTPUT = Path(sys.argv[1])
KERNELS = SOURCE / "kernels/cuda"
outcomes: list[bool] = []


def expect(holds: bool, what: str) -> None:
    outcomes.append(holds)
    print("ok    " if holds else "WRONG ", what, flush=True)


def answer_of(command: list[object], variables: dict[str, str]) -> Any:
    ended = subprocess.run(list(map(str, command)), env=os.environ | variables, capture_output=True, text=True)
    if not ended.stdout:
        raise RuntimeError(f"{command} ended with status {ended.returncode}: {ended.stderr}")
    return json.loads(ended.stdout)


def gpuready(*arguments: object, **variables: str) -> Any:
    return answer_of([BINARY, "--format", "json", "--no-cache", *arguments], variables)


def driver(*image: Path, **variables: str) -> Any:
    # Eager loading makes a missing kernel an error at once.
    return answer_of(
        [sys.executable, "-B", "-m", "tests.hardware.driver", *image],
        {"CUDA_MODULE_LOADING": "EAGER", "CUDA_CACHE_DISABLE": "1"} | variables,
    )


def codes(report: Any) -> list[str]:
    return [finding["code"] for finding in report["findings"]]


def record_the_machine() -> list[Any]:
    report = gpuready()
    (OUTPUT / "snapshot.json").write_text(json.dumps(report, indent=1))
    subprocess.run([BINARY, "-v", "--redact", "--save", OUTPUT / "report.json"])
    for path in [Path("/proc/driver/nvidia/version"), *Path("/proc/driver/nvidia/gpus").glob("*/information")]:
        if path.exists():
            (OUTPUT / "-".join(path.parts[3:]).replace(":", "_")).write_text(path.read_text())
    if shutil.which("nvidia-smi"):
        (OUTPUT / "nvidia-smi.txt").write_bytes(subprocess.run(["nvidia-smi", "-q"], capture_output=True).stdout)
    devices: list[Any] = report["facts"]["node"]["facts"]["cuda"]["devices"].get("value", [])
    expect(len(devices) == driver()["devices"] > 0, "gpuready and the driver see the same GPUs")
    expect(codes(report).count("matmul-exact") == len(devices), "the matmul is exact on every multiprocessor")
    expect(
        not [f for f in report["findings"] if f["owner"] == "node" and f["status"] != "pass"],
        "no finding blames the node",
    )
    return devices


def compare_masks(uuid: str, last_uuid: str) -> None:
    # Whether each should be explained as leaving nothing, as meaning less than it says, or as fine.
    masks = {
        "no-visible-device": ["", "-1", "NoDevFiles", "all", '"0"', "99", "0,0", "GPU-nonesuch"],
        "visible-devices-misread": ["0,-1,1", "0 1", "0;1", "0-3", "0,99", f"0,{last_uuid}", f"{last_uuid},0"],
        "visible-devices": ["0", "+0", "0,", uuid, uuid[:12]],
    }
    for code, values in masks.items():
        for mask in values:
            real = driver(CUDA_VISIBLE_DEVICES=mask)
            agrees = code in codes(gpuready(CUDA_VISIBLE_DEVICES=mask)) and (real["devices"] == 0) == (
                code == "no-visible-device"
            )
            expect(agrees, f"CUDA_VISIBLE_DEVICES={mask!r} is {code}; the driver gives {real}")


def compare_verdicts() -> None:
    only_first = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    for image in [*sorted((SOURCE / "tests/fixtures/nvcc").glob("*.fatbin")), *sorted(KERNELS.glob("*.cubin"))]:
        real, report = driver(image, **only_first), gpuready(image, **only_first)
        expect(
            (real["load"] == 0) == (report["status"] != "fail"),
            f"{image.name} is {report['status']}; the driver gives {real}",
        )
    ptx = (KERNELS / "compute_30.ptx").read_text()
    for error, text in {
        0: ptx,
        222: ptx.replace(".version 3.2", ".version 99.0"),
        218: ptx.replace("fma.rn", "fma.nonsense"),
    }.items():
        (OUTPUT / "kernel.ptx").write_text(text)
        real = driver(OUTPUT / "kernel.ptx")
        expect(real["load"] == error, f"PTX that should give {error}; the driver gives {real}")


def take_timings() -> None:
    one = dict(os.environ) | {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    ours = measure([BINARY, "run", "--", "true"], one, 7)
    show("`run -- true`", ours, "cuInit and a context", measure([BUILD / "tests/bare_cuda"], one, 7), "at most 1.1")
    if importlib.util.find_spec("torch"):
        matmul = [
            sys.executable,
            "-c",
            "import torch; a = torch.ones(64, 64, device='cuda'); print((a @ a).sum().item())",
        ]
        works = subprocess.run(matmul, capture_output=True).returncode == 0
        failures = [
            f for f in gpuready(sys.executable)["findings"] if f["status"] == "fail" and f["subject"] == "torch"
        ]
        expect(
            works == (not failures), f"PyTorch's matmul {'works' if works else 'fails'}, and gpuready finds {failures}"
        )
        show("the whole check", ours, "a PyTorch matmul", measure(matmul, one, 3), "4 times sooner")


def prove_the_stack() -> None:
    report = gpuready(sys.executable, "--deep")
    for name, trial in report["facts"]["launches"][0]["frameworks"].items():
        on_gpu = [step for step in trial["operations"] if step["ran_on"] != "cpu" and step["wrong_values"] == 0]
        expect(len(on_gpu) >= 2 and not trial["error"], f"--deep runs {name} on the GPU {trial['error']}")
    if importlib.util.find_spec("jax"):
        expect(
            "framework-on-cpu" in codes(gpuready(sys.executable, "--deep", JAX_PLATFORMS="cpu")),
            "JAX's fall-back to the CPU fails",
        )
    expect(
        "health" in report["facts"]["node"]["facts"] and "health-normal" in codes(report),
        "NVML answers, and an idle GPU is quiet",
    )
    held = subprocess.run(
        [BINARY, "run", "--", "nvidia-smi", "--query-compute-apps=name", "--format=csv"], capture_output=True, text=True
    )
    expect(held.returncode == 0 and "gpuready" not in held.stdout, "run holds no context when the command starts")


def compare_rates() -> None:
    for options in [], ["--built-in"]:
        report = gpuready("bench", sys.executable, "--sizes", "1000,8192", *options)
        expect(report["status"] == "pass", f"bench with {report['device']} is right")
        if not options and report["device"] and importlib.util.find_spec("torch"):
            timing = "import torch, timeit; a = torch.randn(2, 8192, 8192, device='cuda'); f = lambda: (a[0] @ a[1], torch.cuda.synchronize()); print(sorted(timeit.repeat(f, number=1, repeat=7))[3])"
            ratio = answer_of([sys.executable, "-c", timing], {}) / report["sizes"][1]["device"]["seconds"]
            print(f"| `bench` at n = 8192 | | PyTorch | {ratio:.2f} times its rate | 0.95 |")


OUTPUT.mkdir(parents=True, exist_ok=True)
if found := record_the_machine():
    masks = partial(compare_masks, found[0]["uuid"], found[-1]["uuid"])
    for stage in masks, compare_verdicts, prove_the_stack, take_timings, compare_rates:
        # Time on a GPU is scarce, so one stage's error does not cost the others.
        try:
            stage()
        except Exception:
            expect(False, traceback.format_exc())
print(f"{sum(outcomes)} passed, {len(outcomes) - sum(outcomes)} failed")
sys.exit(0 if all(outcomes) else 1)
