"""Compilers that run inside the job fail it only where it is known to compile."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.environments import PYTHON, write
from tests.support.running import check

EXTENSION = "from torch.utils.cpp_extension import load\nload('k', ['k.cu'])"


@pytest.fixture
def problems(torch_env, folder):
    write(folder / "tools/gcc-14").chmod(0o755)
    (folder / "tools/gcc").symlink_to("gcc-14")
    write(folder / "headers/Python.h")

    def found(source, **variables):
        settings = {
            "VIRTUAL_ENV": torch_env.prefix,
            "PATH": f"{torch_env.prefix}/bin:{folder}/tools",
            "HOME": folder,
            "CPATH": folder / "headers",
            "CUDA_HOME": folder / "toolkit",
        }
        program = write(folder / "train.py", source)
        return check(program, "--gpu", "a100", "--driver", "570", **settings | variables).problems

    return found


def toolkit(folder, release, newest_gcc=14):
    write(folder / "toolkit/bin/nvcc")
    write(folder / "toolkit/version.json", f'{{"cuda": {{"version": "{release}.0"}}}}')
    write(folder / "toolkit/include/crt/host_config.h", f"#if __GNUC__ > {newest_gcc}\n#error\n#endif\n")


def test_cc_is_one_word(torch_env, problems):
    torch_env.pure("triton", "3.1.0")
    assert problems("import torch\nmodel = torch.compile(model)") == []
    assert problems("import torch\nmodel = torch.compile(model)", CC="gcc -O2") == ["fail c-compiler-missing"]
    assert problems("import torch\nif fast:\n    torch.compile(model)", CC="gcc -O2") == ["warn c-compiler-missing"]


def test_a_python_without_headers(torch_env, folder, problems):
    torch_env.pure("triton", "3.1.0")
    (folder / "base/bin").mkdir(parents=True)
    python = Path(shutil.copy(Path(sys.executable).resolve(), folder / "base/bin" / PYTHON))
    for link in (torch_env.prefix / "bin").glob("python*"):
        link.unlink()
        link.symlink_to(python)
    (folder / "base/lib").symlink_to(Path(sys.base_prefix) / "lib")
    write(torch_env.prefix / "pyvenv.cfg", f"home = {python.parent}\ninclude-system-site-packages = false\n")
    assert problems("import torch", CPATH="") == ["warn python-headers-missing"]


def test_another_triton_than_the_pin(torch_env, problems):
    torch_env.pure("triton", "3.5.1")
    torch_env.record("torch", "2.5.1", requires=["triton==3.1.0; platform_machine == 'x86_64'"])
    assert problems("import torch") == ["warn version-conflict"]


def test_deepspeed(torch_env, folder, problems):
    torch_env.pure("deepspeed", "0.15.3")
    assert problems("import torch") == []
    assert problems("import deepspeed") == ["fail toolkit-unusable"]
    toolkit(folder, "11.8")
    assert problems("import deepspeed") == ["warn toolkit-unusable"]
    assert problems("import deepspeed", DS_SKIP_CUDA_CHECK="1") == []
    toolkit(folder, "12.6")
    assert problems("import deepspeed") == []


def test_flashinfer_needs_no_nvcc_beside_its_cache(torch_env, problems):
    write(torch_env.site / "flashinfer/__init__.py")
    torch_env.record("flashinfer-python", "0.5", "flashinfer")
    assert problems("import flashinfer") == ["warn toolkit-unusable"]
    write(torch_env.site / "flashinfer_jit_cache/__init__.py")
    torch_env.record("flashinfer-jit-cache", "0.5", "flashinfer_jit_cache")
    assert problems("import flashinfer") == []


def test_an_extension_that_is_built_as_the_job_runs(folder, problems):
    toolkit(folder, "12.4", newest_gcc=13)
    assert problems(EXTENSION) == ["fail toolkit-unusable"]
    assert problems(EXTENSION.replace(".cu", ".cpp")) == []
    toolkit(folder, "12.8")
    assert problems(EXTENSION) == []
    write(folder / "builds/k/lock")
    assert problems(EXTENSION, TORCH_EXTENSIONS_DIR=folder / "builds") == ["warn build-lock-stale"]
