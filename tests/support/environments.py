"""Real virtual environments that hold miniature frameworks: the real layouts and link structure, and no real code."""

import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tests.support.native import container, link
from tests.support.running import SOURCE, environment_with

PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
UP_TO_HOPPER = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"
TORCH_SYMBOL = "_ZN3c105ErrorC2ENS_14SourceLocationESs"

# The part of torch/__init__.py that releases from 2.6 have.
PRELOADING_TORCH = """
def _load_global_deps():
    try:
        ctypes.CDLL(global_deps_lib_path, mode=ctypes.RTLD_GLOBAL)
        _preload_cuda_deps("nvjitlink", "libnvJitLink.so.*[0-9]")
    except OSError as err:
        raise
"""


FAKE_TORCH = (SOURCE / "tests/fakes/torch.py").read_text()


def write(path: Path, text: str = "") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Site:
    """A folder that packages are installed in."""

    def __init__(self, site: Path) -> None:
        self.site = site
        site.mkdir(parents=True, exist_ok=True)

    def record(self, name: str, version: str, *tops: str, requires: Sequence[str] = (), installer: str = "pip") -> Path:
        """Writes the dist-info for files that are already in place."""
        info = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        paths = [path for top in tops or [name] for path in [self.site / top, *(self.site / top).rglob("*")]]
        write(
            info / "RECORD", "".join(f"{p.relative_to(self.site)},,{p.stat().st_size}\n" for p in paths if p.is_file())
        )
        write(
            info / "METADATA",
            f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {r}\n" for r in requires),
        )
        write(info / "INSTALLER", installer)
        return info

    def pure(self, name: str, version: str, **options: Any) -> None:
        write(self.site / name / "__init__.py")
        self.record(name, version, **options)

    def module(self, dotted: str, **options: Any) -> Path:
        """An extension module, and the package that it is in."""
        *packages, name = dotted.split(".")
        folder = self.site.joinpath(*packages)
        if packages and not (folder / "__init__.py").exists():
            write(folder / "__init__.py")
        return link(folder / (name + SUFFIX), defines=[f"PyInit_{name}"], **options)

    def nvidia(self, folder: str, soname: str, release: str = "12.4.0", major: int = 12, **options: Any) -> Path:
        library = link(self.site / "nvidia" / folder / "lib" / soname, **options)
        self.record(f"nvidia-{folder.replace('_', '-')}-cu{major}", release, f"nvidia/{folder}")
        return library

    def torch(
        self, version: str = "2.5.1+cu124", cuda: str | None = "12.4", targets: str = UP_TO_HOPPER, init: str = ""
    ) -> None:
        folder = self.site / "torch"
        write(folder / "__init__.py", init)
        write(
            folder / "version.py",
            f"__all__ = ['__version__', 'cuda']\n__version__ = '{version}'\ncuda: Optional[str] = {cuda!r}\nhip = None\n",
        )
        needs = [link(folder / "lib/libc10.so", defines=[TORCH_SYMBOL])]
        wheels = (
            ":".join(f"$ORIGIN/../../nvidia/{name}/lib" for name in ("cusparse", "cudnn", "cuda_runtime")) + ":$ORIGIN"
        )
        if cuda:
            runtime = self.nvidia("cuda_runtime", "libcudart.so.12")
            linker = self.nvidia(
                "nvjitlink", "libnvJitLink.so.12", defines=["__nvJitLinkComplete_12_4"], version="libnvJitLink.so.12"
            )
            sparse = self.nvidia(
                "cusparse",
                "libcusparse.so.12",
                uses=["__nvJitLinkComplete_12_4"],
                needs=[linker],
                runpath="$ORIGIN/../../nvjitlink/lib",
            )
            link(self.site / "nvidia/cudnn/lib/libcudnn_graph.so.9")
            cudnn = self.nvidia("cudnn", "libcudnn.so.9", "9.1.0.70", uses=["dlopen"], runpath="$ORIGIN")
            link(folder / "lib/libtorch_global_deps.so", needs=[runtime], rpath=wheels)
            needs.append(
                link(folder / "lib/libtorch_cuda.so", needs=[sparse, cudnn], rpath=wheels, code=container(targets))
            )
        self.module("torch._C", needs=needs, rpath="$ORIGIN/lib")
        self.record(
            "torch",
            version.split("+")[0],
            requires=["nvidia-cudnn-cu12==9.1.0.70; platform_system == 'Linux'"] if cuda else [],
        )

    def extension(
        self, name: str, targets: str = UP_TO_HOPPER, symbol: str = TORCH_SYMBOL, version: str = "1.0", **options: Any
    ) -> Path:
        """A PyTorch extension. Like real ones, it has no path to libc10.so."""
        module = self.module(
            f"{name}._C",
            uses=[symbol],
            needs=[self.site / "torch/lib/libc10.so"],
            code=container(targets) if targets else b"",
        )
        self.record(name, version, **options)
        return module

    def cuda_wheels(self, cudnn: str = "9.3.0.75") -> str:
        """The libraries that TensorFlow and JAX open. Returns a run path to them from two folders down."""
        linker = self.nvidia("nvjitlink", "libnvJitLink.so.12", defines=["link_12_9"], version="libnvJitLink.so.12")
        self.nvidia(
            "cusparse", "libcusparse.so.12", uses=["link_12_9"], needs=[linker], runpath="$ORIGIN/../../nvjitlink/lib"
        )
        link(self.site / "nvidia/cublas/lib/libcublasLt.so.12")
        sonames = {
            "cuda_runtime": "cudart.so.12",
            "cublas": "cublas.so.12",
            "cufft": "cufft.so.11",
            "cusolver": "cusolver.so.11",
            "cuda_cupti": "cupti.so.12",
        }
        for folder, soname in sonames.items():
            self.nvidia(folder, "lib" + soname)
        self.nvidia("cudnn", "libcudnn.so.9", cudnn)
        write(self.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc")
        write(self.site / "nvidia/cuda_nvcc/bin/ptxas")
        self.record("nvidia-cuda-nvcc-cu12", "12.9.86", "nvidia/cuda_nvcc")
        return ":".join(f"$ORIGIN/../nvidia/{folder}/lib" for folder in [*sonames, "cusparse", "cudnn"])

    def tensorflow(self, runpath: str, version: str = "2.19.0") -> None:
        folder = self.site / "tensorflow"
        write(folder / "__init__.py")
        info = "('cuda_version', '12.5.1'), ('cudnn_version', '9'), ('is_cuda_build', True), ('is_rocm_build', False)"
        write(folder / "python/platform/build_info.py", f"build_info = collections.OrderedDict([{info}])\n")
        framework = link(folder / "libtensorflow_framework.so.2", runpath=runpath)
        main = link(folder / "libtensorflow_cc.so.2", code=container("sm_60 sm_70 sm_80 sm_89 sm_90 compute_90"))
        link(folder / "python/_pywrap_tensorflow_internal.so", needs=[framework, main], runpath="$ORIGIN/..")
        self.record("tensorflow", version, requires=["nvidia-cudnn-cu12>=9.3.0.75; extra == 'and-cuda'"])

    def jax(self, rpath: str, version: str = "0.6.1", plugin: str = "0.6.1", init: str = "") -> None:
        write(self.site / "jaxlib/__init__.py")
        link(self.site / "jaxlib/_jax.so")
        self.record("jaxlib", version)
        write(self.site / "jax_plugins/xla_cuda12/__init__.py", init)
        link(self.site / "jax_plugins/xla_cuda12/xla_cuda_plugin.so", code=container("sm_70 sm_80 sm_90"))
        self.record("jax-cuda12-pjrt", plugin, "jax_plugins")
        write(self.site / "jax_cuda12_plugin/__init__.py")
        link(self.site / "jax_cuda12_plugin/_versions.so", rpath=rpath)
        self.record(
            "jax-cuda12-plugin",
            plugin,
            "jax_cuda12_plugin",
            requires=["nvidia-cudnn-cu12<10.0,>=9.8; extra == 'with-cuda'"],
        )

    def cupy(self) -> None:
        write(self.site / "cupy/.data/_wheel.json", '{"cuda": "12.x"}')
        self.module("cupy.cuda.cub", code=container("sm_70 sm_80 sm_90"))
        write(self.site / "cupy/__init__.py")
        self.module("cupy_backends.cuda.api.runtime")
        self.record("cupy-cuda12x", "13.6.0", "cupy", "cupy_backends")


class Environment(Site):
    def __init__(self, prefix: Path, *, conda: bool = False, system_packages: bool = False) -> None:
        self.prefix = prefix
        self.python = prefix / "bin/python"
        if conda:
            # A conda environment is a whole installation, which is more than a test needs to start.
            (prefix / "conda-meta").mkdir(parents=True)
            link(prefix / "bin" / PYTHON, program=True, rpath="$ORIGIN/../lib")
            self.python.symlink_to(PYTHON)
        else:
            venv.create(prefix, symlinks=True, system_site_packages=system_packages)
        super().__init__(prefix / "lib" / PYTHON / "site-packages")

    def ask_python(self, code: str, **variables: Any) -> str:
        return subprocess.run(
            [self.python, "-c", code], env=environment_with(variables), capture_output=True, text=True, check=True
        ).stdout
