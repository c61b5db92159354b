"""Software is judged by what the program imports. Where Python can tell the truth, it is asked too."""

import json
import shutil
import subprocess

import pytest

from tests.support.environments import Environment, write
from tests.support.native import container, link
from tests.support.running import check, fake, run

A100 = ["--gpu", "a100", "--driver", "570"]


@pytest.fixture
def ask(env, folder):
    """Checks a program, with that environment active."""

    def checked(source, *options, name="train.py", **variables):
        settings = {"VIRTUAL_ENV": env.prefix, "PATH": f"{env.prefix}/bin:/usr/bin:/bin", "HOME": folder}
        return check(write(folder / name, source), *(options or A100), **settings | variables)

    return checked


def job(env, folder, source, command="python train.py"):
    write(folder / "train.py", source)
    text = f"#!/bin/bash\n#SBATCH --gres=gpu:1 -t 5\nsource {env.prefix}/bin/activate\n{command}\n"
    report = check(write(folder / "job.sh", text), *A100, cwd=folder)
    return [problem for problem in report.problems if "cluster-unknown" not in problem]


def imports_fail(env, source):
    return subprocess.run([env.python, "-Bc", source], capture_output=True).returncode != 0


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import torch", "fail arch-not-built"),
        ("\ufeffimport os, torch.nn as nn\r\n", "fail arch-not-built"),
        ("import helper", "fail arch-not-built"),
        ("import trainer", "fail arch-not-built"),
        ("import kernels", "fail arch-not-built"),
        ("try:\n    import torch\nexcept ImportError:\n    pass", "warn arch-not-built"),
        ("def later():\n    import torch", "warn arch-not-built"),
        ("import importlib\nimportlib.import_module(input())", "warn arch-not-built"),
        ("import os\nprint('import torch')  # import torch", "warn no-gpu-software"),
    ],
)
def test_a_framework_counts_as_far_as_it_is_imported(env, folder, source, expected):
    env.torch(targets="sm_50")
    env.pure("trainer", "1.0", requires=["torch>=2; python_version >= '3.8' and (os_name == 'posix')"])
    env.extension("kernels", "sm_80")
    write(folder / "helper.py", "import torch")
    assert job(env, folder, source) == [expected]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd project; PYTHONPATH=src python scripts/uses_library.py", "fail arch-not-built"),
        ("python project/uses_folder.py", "fail arch-not-built"),
        ("cd project; python -m utils.io", "fail arch-not-built"),
        ("python project/uses_compiled.py", "fail arch-not-built"),
        ("python train.py; python train.py", "warn no-gpu-software"),
        ("if grep -q x /etc/site; then python project/uses_folder.py; fi", "warn arch-not-built"),
        ("python project/scripts/uses_library.py", "fail module-missing"),
    ],
)
def test_projects_as_people_lay_them_out(env, folder, command, expected):
    env.torch(targets="sm_50")
    sources = {
        "src/library/__init__.py": "import torch",
        "scripts/uses_library.py": "import library",
        "utils/io.py": "import torch",
        "uses_folder.py": "from utils.io import load",
        "fast.abi3.so": "",
        "uses_compiled.py": "import fast, torch",
    }
    for name, text in sources.items():
        write(folder / "project" / name, text)
    assert job(env, folder, "import os", command) == [expected]


def test_a_forgotten_activation_names_the_environment(env, folder, ask):
    Environment(folder / "envs/learning").torch()
    report = ask("import torch")
    assert report.problems == ["fail module-missing"]
    assert "envs/learning" in report.text("module-missing")
    assert "libraries-load" not in report.codes


def test_an_import_after_a_change_of_the_path_never_fails(ask):
    assert ask("import sys\nsys.path.append('elsewhere')\nimport mine").exit == 0


@pytest.mark.parametrize("source", ["import torch\nprint('x", "import torch\n" + "#" * (1 << 20)], ids=["open", "big"])
def test_source_that_cannot_be_read_is_not_checked(torch_env, ask, source):
    assert "imports-unchecked" in ask(source).codes


def test_a_notebook(torch_env, ask):
    def notebook(*cells):
        return json.dumps({"cells": [{"cell_type": kind, "source": [text]} for kind, text in cells]})

    good = notebook(("markdown", "import absent"), ("code", "%%bash\nimport absent"), ("code", "import torch"))
    assert "arch-built" in ask(good, name="n.ipynb").codes
    assert ask(notebook(("code", "import absent")), name="n.ipynb").problems == ["fail module-missing"]
    assert "imports-unchecked" in ask("{", name="n.ipynb").codes


@pytest.mark.parametrize(("manifest", "place"), [("pyproject.toml", ".venv"), ("pixi.toml", ".pixi/envs/default")])
def test_a_project_means_its_environment(folder, manifest, place):
    Environment(folder / "project" / place).torch(targets="sm_50")
    write(folder / "project" / manifest)
    for target in folder / "project", write(folder / "project/src/train.py", "import torch"):
        assert check(target, *A100).problems == ["fail arch-not-built"]


@pytest.mark.parametrize("how", ["uninstalled", "purged"])
@pytest.mark.parametrize(
    "source",
    [
        "import deep",
        "import sys\nif sys.version_info < (3, 99):\n  import deep",
        "import sys\nif sys.version_info >= (3, 99):\n  import deep",
        "import os\nif os.sep:\n  import deep\nelse:\n  import deep.other",
        "TYPE_CHECKING = False\nif TYPE_CHECKING:\n  import deep",
        "try:\n  import deep\nexcept ImportError:\n  pass",
        "def f():\n  import deep",
        "",
    ],
)
def test_a_requirement_fails_only_if_it_is_imported(env, ask, how, source):
    env.pure("deep", "1.0")
    env.pure("middle", "1.0", requires=["deep>=1", "winonly; sys_platform == 'win32'"])
    env.pure("top", "1.0", requires=["middle"])
    write(env.site / "top/__init__.py", "import middle.part")
    write(env.site / "middle/part.py", source)
    for path in env.site.glob("deep*" if how == "uninstalled" else "deep"):
        shutil.rmtree(path)
    fails = imports_fail(env, "import top")
    assert (check(env.prefix, *A100).exit, ask("import top").exit) == (fails, fails)


def test_an_import_that_a_try_has_already_dealt_with(env, ask):
    env.pure("top", "1.0")
    write(env.site / "top/__init__.py", "try:\n  import opt\nexcept ImportError:\n  make_stand_in()\nimport opt")
    assert ask("import top").exit == 0


def test_requirements_that_share_a_folder(env):
    for part in "api_core", "auth":
        write(env.site / f"cloud/{part}/inner/__init__.py", "# It has no __init__.py of its own.")
        env.record(f"cloud-{part}", "1.0", f"cloud/{part}")
    env.pure("top", "1.0", requires=["cloud-api-core"])
    write(env.site / "top/__init__.py", "import cloud.api_core")
    assert check(env.prefix, *A100).exit == 0
    shutil.rmtree(env.site / "cloud/api_core")
    assert check(env.prefix, *A100).problems == ["fail package-incomplete"]


def test_a_part_that_needs_an_extra(env, ask):
    env.pure("tensors", "1.0", requires=["json5", "arrays>=1.2; extra == 'arrays'"])
    write(env.site / "tensors/arrays.py", "import arrays")
    assert ask("import tensors").exit == 0
    assert "arrays>=1.2" in ask("import tensors.arrays").text("module-missing")


def test_run_stops_for_a_requirement_that_it_has_seen_missing(env):
    env.pure("top", "1.0", requires=["deep"])
    write(env.site / "top/__init__.py", "import deep")
    result = run("run", "--", env.python, "-c", "import top", LD_LIBRARY_PATH=fake("cuda"))
    assert "the command was not started" in result.stderr
    assert "It was tried" in result.stderr


def test_deep_tries_any_sure_import(env, ask):
    env.pure("moody", "1.0")
    assert "framework-works" in ask("import moody", "--deep").codes
    write(env.site / "moody/__init__.py", "raise OSError('no licence')")
    assert "no licence" in ask("import moody", "--deep").text("framework-failed")


@pytest.mark.parametrize("name", ["search-gpu", "search"])
def test_a_cpu_twin_fails_and_the_fix_keeps_the_gpu_build(env, name):
    env.module("search.gpu", code=container("sm_80"))
    env.record(name, "1.0", "search")
    write(env.site / "search/__init__.py", "# for the CPU")
    cpu = env.module("search.cpu")
    env.record("search-cpu", "2.0", "search/__init__.py", str(cpu.relative_to(env.site)))
    report = check(env.prefix, *A100)
    assert report.problems == ["fail wheels-overlap"]
    assert report["wheels-overlap"]["fixes"][0].endswith(f" {name}==1.0")


@pytest.mark.parametrize(
    ("source", "problems"),
    [("", ["fail library-missing"]), ("CDLL('libnvrtc.so.12')", []), ("CDLL(path, RTLD_GLOBAL)", [])],
)
def test_a_preload_needs_a_sign(env, source, problems):
    env.module("ops.core", needs=[env.nvidia("cuda_nvrtc", "libnvrtc.so.12")], code=container("sm_80"))
    write(env.site / "ops/__init__.py", source + "\nfrom . import core")
    env.record("ops", "1.0", requires=["nvidia-cuda-nvrtc-cu12"])
    assert check(env.prefix, *A100).problems == problems


def test_a_framework_that_comes_first_brings_the_library(torch_env, ask):
    runtime = torch_env.site / "nvidia/cuda_runtime/lib/libcudart.so.12"
    torch_env.module("ops.core", needs=[runtime], code=container("sm_80"))
    torch_env.record("ops", "1.0")
    assert check(torch_env.prefix, *A100).problems == ["warn import-order"]
    assert ask("import torch, ops").problems == []
    assert ask("import ops, torch").problems == ["fail library-missing"]


def opener(name):
    return f'void* dlopen(const char*, int); void* start(void) {{ return dlopen("{name}", 1); }}'


def test_a_library_that_is_opened_by_name(env):
    env.module("ctranslate2._ext", source=opener("libcublas.so.9"), code=container("sm_80"))
    env.record("ctranslate2", "4.5")
    assert "libcublas.so.9" in check(env.prefix, *A100).text("library-missing")


def test_what_opens_the_driver_is_a_gpu_user(env):
    env.module("render._ext", source=opener("libcuda.so.1"))
    env.record("render", "1.0")
    assert "no-device-code" in check(env.prefix, *A100).codes


def test_the_kernels_of_a_dependency(env):
    library = link(env.site / "quantum/libcustatevec.so.1", code=container("sm_90"))
    env.record("custatevec-cu12", "1.0", "quantum")
    env.module("sim._ops", needs=[library], rpath="$ORIGIN/../quantum")
    env.record("sim", "1.0", requires=["custatevec-cu12"])
    assert check(env.prefix, *A100).problems == ["fail library-lacks-gpu"]


def test_nearly_nothing_loads(env):
    env.module("learn._core", code=container("sm_50") * 20 + container("sm_50 sm_80"))
    env.record("learn", "1.0")
    assert check(env.prefix, *A100).problems == ["fail arch-not-built"]


def test_what_only_the_table_knows(torch_env):
    torch_env.extension("torchao", "sm_90")
    assert check(torch_env.prefix, *A100).problems == ["warn arch-not-built"]
    torch_env.extension("flash_attn", "sm_75 sm_80", version="2.8.3")
    assert "fail arch-not-built" in check(torch_env.prefix, "--gpu", "t4", "--driver", "570").problems


def test_condas_build_without_cuda(folder):
    conda = Environment(folder / "conda", conda=True)
    write(conda.prefix / "conda-meta/gromacs-2026.3-nompi_h0_100.json", "{}")
    assert "gromacs=*=nompi_cuda*" in check(conda.prefix, *A100).text("cpu-only-build")


@pytest.mark.parametrize("name", ["z9000", "12", "12.4", "11.8"])
def test_a_gpu_that_is_none_is_a_bad_call(torch_env, name):
    assert run("check", torch_env.prefix, "--gpu", name).returncode == 2


def test_a_label_of_the_cluster_is_no_bad_call(torch_env, folder):
    lines = (
        "echo 'gpu*|up|infinite|2|idle|8|1000|gpu:big:4|n1|a100'; echo 'gpu*|up|infinite|2|idle|8|1000|gpu:odd:4|n2|x'"
    )
    write(folder / "bin/sinfo", f"#!/bin/sh\n{lines}\n").chmod(0o755)
    assert "arch-built" in check(torch_env.prefix, "--gpu", "big", PATH=folder / "bin").codes
    assert "gpu-unknown" in check(torch_env.prefix, "--gpu", "odd", PATH=folder / "bin").codes


def test_a_driver_for_one_gpu(torch_env):
    assert check(torch_env.prefix, "--gpu", "a100:2,v100:535.104", "--driver", "570").problems == []
    assert check(torch_env.prefix, "--gpu", "a100:2,v100:470", "--driver", "570").problems == ["fail driver-too-old"]
