"""Installations that were interrupted, purged or hidden, and programs that only look free of CUDA."""

import shutil

from tests.support.environments import write
from tests.support.native import container, link
from tests.support.running import check

A100 = ("--gpu", "a100", "--driver", "550")


def test_pythonhome_of_another_python(torch_env, folder):
    assert check(torch_env.prefix, *A100, PYTHONHOME=folder)["python-broken"]["commands"] == ["unset PYTHONHOME"]


def test_a_purge_that_took_only_the_python_files(torch_env):
    (torch_env.site / "torch/__init__.py").unlink()
    assert check(torch_env.prefix, *A100).problems == ["fail package-incomplete"]


def test_a_lost_package_fails_only_if_the_framework_needs_it(torch_env):
    torch_env.pure("sympy", "1.13")
    shutil.rmtree(torch_env.site / "sympy")
    assert check(torch_env.prefix, *A100).problems == ["warn package-incomplete"]
    write(torch_env.site / "torch/__init__.py", "import sympy")
    torch_env.record("torch", "2.5.1", requires=["sympy"])
    assert check(torch_env.prefix, *A100).problems == ["fail package-incomplete"]


def test_a_script_named_after_the_framework(torch_env, folder):
    write(folder / "course/torch.py")
    assert "as the file torch.py" in str(check(torch_env.prefix, *A100, PYTHONPATH=folder / "course"))


def test_cudnn_without_one_of_its_parts(torch_env):
    (torch_env.site / "nvidia/cudnn/lib/libcudnn_graph.so.9").unlink()
    result = check(torch_env.prefix, *A100)
    assert (result.exit, "libcudnn_graph.so.9" in str(result)) == (1, True)


def test_a_library_that_is_opened_through_ctypes(torch_env, folder):
    write(torch_env.site / "lightgbm/__init__.py")
    link(torch_env.site / "lightgbm/lib/lib_lightgbm.so", needs=[link(folder / "gone/libabsent.so.1")])
    torch_env.record("lightgbm", "4.6")
    assert "libabsent.so.1" in str(check(torch_env.prefix, *A100))


def test_an_extension_waits_for_its_frameworks_fix(torch_env):
    torch_env.extension("flash_attn")
    result = check(torch_env.prefix, "--gpu", "rtx5090", "--driver", "570")
    [extension] = [finding for finding in result.json["findings"] if finding["subject"] == "flash_attn"]
    assert (extension["commands"], "Mend torch first" in extension["fixes"][0]) == ([], True)


def test_a_program_that_only_calls_cublas_needs_that_cuda(folder):
    cublas = link(folder / "lib/libcublas.so.13", code=container("sm_80"))
    program = link(folder / "solver", program=True, needs=[cublas], runpath="$ORIGIN/lib")
    assert check(program, *A100).problems == ["fail driver-too-old"]
    assert check(program, "--gpu", "a100", "--driver", "580").problems == []


def test_a_static_runtime_of_unknown_version_is_no_pass(folder):
    source = '__attribute__((used)) const char name[] = "cudaErrorInsufficientDriver";'
    assert check(link(folder / "solver", program=True, source=source), *A100).status == "not_checked"


def test_a_folders_program_is_followed_to_its_libraries(folder):
    kernels = link(folder / "build/libkernels.so", code=container("sm_80"))
    link(folder / "build/solver", program=True, needs=[kernels])
    assert check(folder / "build", *A100).problems == ["fail library-missing"]
