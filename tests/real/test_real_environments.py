"""Real frameworks, whole and broken: each verdict beside what the real import and the real loader do.

The table that this prints with -s is the one in docs/accuracy.md.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.real import REAL, site_of
from tests.support.running import check, environment_with

# Each goes as far towards the GPU as a machine without one can.
TORCH = """
import importlib.util, torch
torch.ones(1).numpy()
if torch.version.cuda and torch.__version__ >= "1.13": torch.backends.cudnn.version()
for name in "torchvision", "torchaudio":
    if importlib.util.find_spec(name): importlib.import_module(name)
if importlib.util.find_spec("xformers"): torch.ops.load_library(importlib.util.find_spec("xformers").submodule_search_locations[0] + "/_C.so")
"""
TENSORFLOW = """
import ctypes, os, tensorflow as tf
library = ctypes.CDLL(os.path.dirname(tf.__file__) + "/libtensorflow_framework.so.2")
space = "15stream_executor" if tf.__version__ < "2.11" or tf.__version__.startswith("2.4") else "3tsl"
status = ctypes.c_uint64()
getattr(library, f"_ZN{space}8internal9DsoLoader22TryDlopenCUDALibrariesEv")(ctypes.byref(status))
assert status.value in (0, 1), "Cannot dlopen some GPU libraries"
"""
JAX = """
import jax, jax_plugins.xla_cuda12 as plugin
plugin._load_nvidia_libraries(); plugin._import_extensions()
versions = plugin.cuda_versions
versions.cufft_get_version(), versions.cusparse_get_version(), versions.cublas_get_version()
assert versions.cudnn_get_version() // 100 >= versions.cudnn_build_version() // 100, "Outdated cuDNN"
"""
CUPY = """
import cupy, numba.cuda.cudadrv.nvvm as nvvm
cupy.cuda.nvrtc.getVersion(), nvvm.NVVM().get_version()
"""


def path_to(*parts):
    """Puts a folder of another installation on LD_LIBRARY_PATH, as a module would."""
    return lambda prefix, folder: {
        "LD_LIBRARY_PATH": REAL.joinpath(*parts) if len(parts) == 1 else site_of(REAL / parts[0]) / parts[1]
    }


def only(library):
    def change(prefix, folder):
        (folder / "lib").mkdir()
        (folder / "lib" / Path(library).name).symlink_to(REAL / library)
        return {"LD_LIBRARY_PATH": folder / "lib"}

    return change


def uv(*arguments):
    def change(prefix, folder):
        settings = os.environ | {"UV_CACHE_DIR": str(REAL / "cache/uv"), "UV_NATIVE_TLS": "1"}
        subprocess.run(
            [REAL / "tools/bin/uv", "pip", *arguments, "-q", "--python", prefix / "bin/python"],
            env=settings,
            check=True,
        )

    return change


def remove(path):
    return lambda prefix, folder: shutil.rmtree(site_of(prefix) / path)


def truncate(path):
    def change(prefix, folder):
        library = site_of(prefix) / path
        with library.open("rb") as file:
            head = file.read(1 << 20)
        # The copy shares its files with the original.
        library.unlink()
        library.write_bytes(head)

    return change


def numpy_in_home(prefix, folder):
    uv("install", "numpy==2.0.2", "--target", folder / ".local" / site_of(prefix).relative_to(prefix))(prefix, folder)
    return {"HOME": folder}


OLD_TOOLKIT = path_to("toolkit-12.1/lib")
CASES = [
    ("pip-torch-1.3", "as installed", None, TORCH, None),
    ("pip-torch-1.13", "as installed", None, TORCH, None),
    ("pip-torch-1.13", "NumPy 2 installed", uv("install", "numpy==2.0.2"), TORCH, "numpy-too-new"),
    ("pip-torch-1.13", "NumPy 2 in ~/.local", numpy_in_home, TORCH, "numpy-too-new"),
    ("pip-torch-2.5", "as installed", None, TORCH, None),
    ("pip-torch-2.5", "CUDA 12.1 on the path", OLD_TOOLKIT, TORCH, "library-shadowed"),
    ("pip-torch-2.5", "newer nvJitLink on the path", path_to("pip-jax", "nvidia/nvjitlink/lib"), TORCH, None),
    ("pip-torch-2.5", "newer cuDNN on the path", path_to("pip-vllm", "nvidia/cudnn/lib"), TORCH, None),
    (
        "pip-torch-2.5",
        "torchvision for torch 2.6",
        uv("install", "--no-deps", "torchvision==0.21.0"),
        TORCH,
        "extension-mismatch",
    ),
    (
        "pip-torch-2.5",
        "torchaudio for torch 2.8",
        uv("install", "--no-deps", "torchaudio==2.8.0"),
        TORCH,
        "extension-mismatch",
    ),
    (
        "pip-torch-2.5",
        "cu11 NCCL over cu12",
        uv("install", "--no-deps", "nvidia-nccl-cu11==2.14.3"),
        TORCH,
        "wheels-overlap",
    ),
    ("pip-torch-2.5", "cuFFT's folder purged", remove("nvidia/cufft"), TORCH, "library-missing"),
    ("pip-torch-2.5", "main library cut short", truncate("torch/lib/libtorch_cuda.so"), TORCH, "library-damaged"),
    ("pip-torch-2.16", "as installed", None, TORCH, None),
    ("pip-torch-2.16", "CUDA 12.1 on the path", OLD_TOOLKIT, TORCH, None),
    ("pip-vllm", "as installed", None, TORCH, None),
    ("pip-vllm", "CUDA 12.1 on the path", OLD_TOOLKIT, TORCH, None),
    ("pip-vllm", "older cuDNN on the path", path_to("pip-torch-2.5", "nvidia/cudnn/lib"), TORCH, "library-shadowed"),
    (
        "pip-jax",
        "GCC 9's libstdc++ preloaded",
        lambda *_: {"LD_PRELOAD": REAL / "libstdcxx-9/lib/libstdc++.so.6"},
        JAX,
        None,
    ),
    ("conda-torch-1.10", "as installed", None, TORCH, None),
    (
        "conda-torch-1.10",
        "cuBLASLt 11.0 on the path",
        only("pip-tensorflow-2.4/lib/libcublasLt.so.11"),
        TORCH,
        "library-shadowed",
    ),
    ("conda-torch-2.10", "as installed", None, TORCH, None),
    ("conda-torch-2.10", "CUDA 12.1 on the path", OLD_TOOLKIT, TORCH, None),
    (
        "conda-torch-2.10",
        "GCC 9's libstdc++ preloaded",
        lambda *_: {"LD_PRELOAD": REAL / "libstdcxx-9/lib/libstdc++.so.6"},
        TORCH,
        "library-shadowed",
    ),
    ("conda-torch-cpu", "as installed", None, TORCH, None),
    ("pip-tensorflow-2.4", "as installed", None, TENSORFLOW, None),
    ("pip-tensorflow-2.20", "as installed", None, TENSORFLOW, None),
    ("pip-tensorflow-2.20", "CUDA 12.1 on the path", OLD_TOOLKIT, TENSORFLOW, "library-shadowed"),
    (
        "pip-tensorflow-2.20",
        "cuSOLVER uninstalled",
        uv("uninstall", "nvidia-cusolver-cu12"),
        TENSORFLOW,
        "library-missing",
    ),
    ("pip-jax", "as installed", None, JAX, None),
    ("pip-jax", "CUDA 12.1 on the path", OLD_TOOLKIT, JAX, "library-shadowed"),
    (
        "pip-jax",
        "cuDNN 9.1 installed",
        uv("install", "--no-deps", "nvidia-cudnn-cu12==9.1.0.70"),
        JAX,
        "library-too-old",
    ),
    ("pip-cupy-numba", "as installed", None, CUPY, None),
    (
        "pip-cupy-numba",
        "CuPy for CUDA 12",
        lambda *at: uv("uninstall", "cupy-cuda13x")(*at) or uv("install", "--no-deps", "cupy-cuda12x==14.3.0")(*at),
        CUPY,
        "library-missing",
    ),
]
GPUS = {"pip-torch-1.3": ["--gpu", "v100", "--driver", "535"], "conda-torch-cpu": []}


@pytest.fixture
def scratch():
    """On the same disk as the installations, so that a copy is only links."""
    path = REAL / "scratch"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    yield path
    shutil.rmtree(path)


@pytest.mark.parametrize(
    ("name", "what", "change", "code", "expected"), CASES, ids=[f"{case[0]}: {case[1]}" for case in CASES]
)
def test_the_verdict_is_what_really_happens(scratch, name, what, change, code, expected):
    prefix = scratch / name
    subprocess.run(["cp", "-al", REAL / name, prefix], check=True)
    variables = {"GPUREADY_SYSROOT": None, "PYTHONDONTWRITEBYTECODE": 1, "HOME": scratch} | (
        (change and change(prefix, scratch)) or {}
    )
    real = subprocess.run(
        [prefix / "bin/python", "-c", code],
        env=environment_with(variables | {"LD_DEBUG": "libs"}),
        capture_output=True,
        text=True,
        cwd=scratch,
    )
    result = check(prefix, *GPUS.get(name, ["--gpu", "a100", "--driver", "580"]), "--no-cache", **variables)
    said = "\n".join(line for line in real.stderr.splitlines() if not re.match(r" *\d+:", line))[-900:]
    print(
        f"\n| {name} | {what} | {'fails' if real.returncode else 'works'} | {', '.join(result.problems) or 'no warning'} |"
    )
    assert (real.returncode != 0) == (expected is not None), said
    if expected:
        assert [problem for problem in result.problems if problem.startswith("fail")] == [f"fail {expected}"], (
            said,
            result,
        )
        return
    assert result.problems == [], result
    loaded = {Path(path).name: os.path.realpath(path) for path in re.findall(r"calling init: (.*)", real.stderr)}
    for package in result.json["facts"]["launches"][0]["software"]["targets"][0]["packages"][:1]:
        for file in (component["file"] for component in package["components"]):
            assert loaded.get(Path(file["path"]).name, os.path.realpath(file["path"])) == os.path.realpath(file["path"])
