"""Faults that users have reported, each beside its harmless twin."""

import shutil

import pytest

from tests.support.environments import PRELOADING_TORCH, Environment, write
from tests.support.native import container, link
from tests.support.running import check

A100 = ("--gpu", "a100", "--driver", "550")


def old_toolkit(folder):
    link(
        folder / "cuda/12.3/lib64/libnvJitLink.so.12",
        defines=["__nvJitLinkComplete_12_3"],
        version="libnvJitLink.so.12",
    )
    return folder / "cuda/12.3/lib64"


def test_a_modules_cuda_hides_the_wheels(torch_env, folder):
    write(
        folder / "toolkit.lua",
        f'local root = "{folder}/cuda/12.3"\nprepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib64"))\n',
    )
    write(folder / "mpi.lua", 'prepend_path("LD_LIBRARY_PATH", "/opt/mpi/lib")\n')
    modules = {"LOADEDMODULES": "mpi/4:toolkit/old", "_LMFILES_": f"{folder}/mpi.lua:{folder}/toolkit.lua"}
    torch_env.extension("flash_attn")
    result = check(torch_env.prefix, *A100, LD_LIBRARY_PATH=f"{old_toolkit(folder)}:/opt/mpi/lib", **modules)
    assert result.problems == ["fail library-shadowed"]
    assert "__nvJitLinkComplete_12_4" in result.text("library-shadowed")
    assert result["library-shadowed"]["commands"] == [
        "module unload toolkit/old",
        "export LD_LIBRARY_PATH=/opt/mpi/lib",
    ]


def test_shadowing_that_breaks_nothing_is_quiet(torch_env, folder):
    link(folder / "new/libnvJitLink.so.12", defines=["__nvJitLinkComplete_12_4", "more"], version="libnvJitLink.so.12")
    # RPATH beats the variable.
    link(folder / "new/libcusparse.so.12", uses=["nowhere"])
    write(folder / "toolkit/version.txt", "CUDA Version 11.2.0")
    assert check(torch_env.prefix, *A100, LD_LIBRARY_PATH=folder / "new", CUDA_HOME=folder / "toolkit").status == "pass"


def test_a_torch_that_preloads_its_own_copy_is_safe(env, folder):
    env.torch("2.6.0+cu124", init=PRELOADING_TORCH)
    assert check(env.prefix, *A100, LD_LIBRARY_PATH=old_toolkit(folder)).status == "pass"
    assert check(env.prefix, *A100, LD_PRELOAD=old_toolkit(folder) / "libnvJitLink.so.12").problems == [
        "fail library-shadowed"
    ]


@pytest.mark.parametrize(("version", "problems"), [("9.0.0", ["fail library-shadowed"]), ("9.5.1", [])])
def test_a_sites_cudnn_must_be_no_older(torch_env, folder, version, problems):
    link(folder / f"cudnn/libcudnn_graph.so.{version}")
    (folder / "cudnn/libcudnn_graph.so.9").symlink_to(f"libcudnn_graph.so.{version}")
    assert check(torch_env.prefix, *A100, LD_LIBRARY_PATH=folder / "cudnn").problems == problems


def test_libraries_are_said_to_load_only_if_all_do(torch_env, folder):
    assert check(torch_env.prefix, *A100)["libraries-load"]["status"] == "pass"
    assert "libraries-load" not in check(torch_env.prefix, *A100, LD_LIBRARY_PATH=old_toolkit(folder)).codes


def test_a_cudnn_that_has_dropped_the_gpu(torch_env):
    link(torch_env.site / "nvidia/cudnn/lib/libcudnn_graph.so.9", code=container("sm_75 sm_80 sm_90"))
    torch_env.record("nvidia-cudnn-cu12", "9.1.0.70", "nvidia/cudnn")
    result = check(torch_env.prefix, "--gpu", "v100", "--driver", "550")
    assert (result.exit, result.problems) == (0, ["warn library-lacks-gpu"])
    assert "holds sm_75, sm_80, sm_90" in result.text("library-lacks-gpu")
    assert check(torch_env.prefix, *A100).problems == []


def test_an_extension_for_another_torch(torch_env):
    torch_env.extension(
        "flash_attn", symbol="_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    )
    result = check(torch_env.prefix, *A100)
    assert result.problems == ["fail extension-mismatch"]
    assert "c10::Error::Error" in result.text("extension-mismatch")


def test_an_extension_for_another_cuda_major(torch_env, folder):
    torch_env.module(
        "ops._C",
        needs=[torch_env.site / "torch/lib/libc10.so", link(folder / "libcudart.so.11.0")],
        code=container("sm_80"),
    )
    assert check(torch_env.prefix, *A100).problems == ["fail extension-mismatch"]


def test_xformers_carries_on_without_its_kernels(torch_env):
    torch_env.extension("xformers", symbol="_ZN3c104goneEv")
    write(torch_env.site / "xformers/cpp_lib.json", '{"version": {"cuda": 1208, "torch": "2.10.0+cu128"}}')
    result = check(torch_env.prefix, *A100)
    assert result.problems == ["warn extension-mismatch"]
    assert "2.10.0+cu128" in result.text("extension-mismatch")


def test_a_cpu_torchvision_beside_a_cuda_torch(torch_env):
    torch_env.extension("torchvision", targets="", version="0.20.1")
    fix = check(torch_env.prefix, *A100)["cpu-only-companion"]["commands"][0]
    assert "uninstall -y torchvision && " in fix
    assert fix.endswith("torch==2.5.1 torchvision --index-url https://download.pytorch.org/whl/cu124")


def test_only_some_kernels_depend_on_ptx(torch_env):
    code = container("sm_80 sm_90") + container("sm_80 compute_80", isa="8.7")
    torch_env.module("vllm._C", needs=[torch_env.site / "torch/lib/libc10.so"], code=code)
    torch_env.record("vllm", "0.11.2")
    assert "1 of its 2 parts" in check(torch_env.prefix, "--gpu", "h100", "--driver", "550.144.03").text(
        "arch-partly-built"
    )
    assert check(torch_env.prefix, "--gpu", "h100", "--driver", "570").status == "pass"


def test_vllm_and_a_mig_uuid(torch_env):
    torch_env.extension("vllm", version="0.20.1")
    assert check(torch_env.prefix, *A100, CUDA_VISIBLE_DEVICES="MIG-1234").problems == ["fail known-fault"]
    assert check(torch_env.prefix, *A100, CUDA_VISIBLE_DEVICES="0").problems == []


def test_bitsandbytes_is_judged_by_the_file_that_it_picks(torch_env, folder):
    def variant(digits, targets):
        link(torch_env.site / f"bitsandbytes/libbitsandbytes_cuda{digits}.so", code=container(targets))
        torch_env.record("bitsandbytes", "0.45.0")

    variant("121", "sm_50")
    assert check(torch_env.prefix, *A100).problems == ["fail cuda-variant-missing"]
    assert check(torch_env.prefix, *A100, BNB_CUDA_VERSION=121).problems == ["fail arch-not-built"]
    variant("124", "sm_80")
    assert check(torch_env.prefix, *A100).status == "pass"


@pytest.mark.parametrize(
    ("numpy", "paths", "problems"),
    [("2.0.2", ["core"], ["fail numpy-too-new"]), ("2.0.2", ["_core", "core"], []), ("1.26.4", ["core"], [])],
)
def test_numpy_2_under_a_module_for_numpy_1(env, numpy, paths, problems):
    env.pure("numpy", numpy)
    names = "".join(f'const char* name{index} = "numpy.{path}._multiarray_umath";' for index, path in enumerate(paths))
    env.module("tensorstore._core", uses=["PyCapsule_GetPointer"], source=names)
    env.record("tensorstore", "0.1.60", requires=["numpy"])
    assert check(env.prefix).problems == problems


def test_wheels_of_two_cuda_majors_overwrite_each_other(torch_env):
    torch_env.nvidia("cudnn", "libcudnn.so.9", "9.1.0.70", major=11, source="char more[9000] = {1};")
    result = check(torch_env.prefix, *A100)
    assert result.problems == ["fail wheels-overlap"]
    assert result["wheels-overlap"]["commands"][0].endswith("--force-reinstall --no-deps nvidia-cudnn-cu12==9.1.0.70")
    shutil.rmtree(torch_env.site / "nvidia/cudnn")
    shutil.rmtree(torch_env.site / "nvidia_cudnn_cu11-9.1.0.70.dist-info")
    assert "nvidia-cudnn-cu12==9.1.0.70" in check(torch_env.prefix, *A100)["library-missing"]["commands"][0]


def test_torch_compile_needs_a_c_compiler(torch_env, folder):
    torch_env.pure("triton", "3.1.0")
    assert check(torch_env.prefix, *A100, PATH="/nowhere").problems == ["warn c-compiler-missing"]
    write(folder / "bin/gcc").chmod(0o755)
    assert check(torch_env.prefix, *A100, PATH=folder / "bin").problems == []


def test_glibc_too_old(env, folder):
    newer = link(folder / "libm.so.6", defines=["cos_of_the_future"], version="GLIBC_2.99")
    env.module("fast._core", uses=["cos_of_the_future"], needs=[newer])
    assert "needs glibc 2.99" in check(env.prefix).text("glibc-too-old")


def test_libstdcxx_decided_by_the_order_of_imports(folder):
    env = Environment(folder / "env", conda=True)
    env.torch()
    old = link(folder / "old/libstdc++.so.6", version="GLIBCXX_3.4.19")
    new = link(folder / "new/libstdc++.so.6", defines=["throw_more"], version="GLIBCXX_3.4.19 GLIBCXX_3.4.99")
    env.module("k2._core", uses=["throw_more"], needs=[new], rpath=str(new.parent))
    assert check(env.prefix, *A100).problems == []
    link(env.site / "torch/lib/libtorch_global_deps.so", needs=[old], rpath=str(old.parent))
    result = check(env.prefix, *A100)
    assert result.problems == ["warn import-order"]
    assert str(new) in result["import-order"]["commands"][0]
    shutil.copy(old, new)
    assert check(env.prefix, *A100).problems == ["fail libstdcxx-too-old"]


def test_optional_modules_and_libraries_that_python_preloads_are_quiet(env, folder):
    for name in "a", "b", "c":
        env.module(f"numbers.{name}")
    env.module("numbers.tbbpool", needs=[link(folder / "libtbb.so.99")])
    env.module("frames._core", needs=[link(env.site / "libframes/lib64/libframes.so")])
    env.record("libframes", "1.0")
    env.record("frames", "1.0", requires=["libframes==1.0"])
    assert check(env.prefix).problems == []
    write(env.site / "numbers/__init__.py", "from . import a, tbbpool\n")
    assert check(env.prefix).problems == ["fail library-missing"]


def test_a_cycle_of_libraries(env):
    first = link(env.site / "ring/liba.so", defines=["a"])
    second = link(env.site / "ring/libb.so", defines=["b"], uses=["a"], needs=[first], runpath="$ORIGIN")
    link(first, defines=["a"], uses=["b"], needs=[second], runpath="$ORIGIN")
    env.module("ring._core", needs=[first], runpath="$ORIGIN", code=container("sm_80"))
    assert check(env.prefix, *A100).status == "pass"


def test_tensorflow_skips_the_gpu_without_its_libraries(env):
    env.tensorflow(env.cuda_wheels())
    assert check(env.prefix, *A100).status == "pass"
    assert check(env.prefix, "--gpu", "12.0", "--driver", "580").problems == ["fail known-fault"]
    # Installed, but not where this release looks.
    env.tensorflow("$ORIGIN")
    assert check(env.prefix, *A100).problems == ["fail library-missing"]
    for path in env.site.glob("nvidia*"):
        shutil.rmtree(path)
    result = check(env.prefix, *A100)
    assert result.problems == ["fail library-missing"]
    assert all(
        name in result.text("library-missing")
        for name in ("libcudart.so.12", "libcusolver.so.11", "'tensorflow[and-cuda]==2.19.0'")
    )
    assert check(env.prefix).problems == ["warn library-missing"]


def test_xla_needs_libdevice(env, folder):
    env.tensorflow(env.cuda_wheels())
    (env.site / "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc").unlink()
    assert check(env.prefix, *A100, XLA_FLAGS="--xla_gpu_cuda_data_dir=/path/to/cuda").problems == [
        "warn cuda-tool-missing"
    ]
    write(folder / "cuda/nvvm/libdevice/libdevice.10.bc")
    assert check(env.prefix, *A100, XLA_FLAGS=f"--xla_gpu_cuda_data_dir={folder}/cuda").problems == []


def test_jax(env, folder):
    rpath = env.cuda_wheels(cudnn="9.10.2")
    env.jax(rpath)
    assert check(env.prefix, *A100).status == "pass"
    result = check(env.prefix, *A100, LD_LIBRARY_PATH=old_toolkit(folder))
    assert result.problems == ["fail library-shadowed"]
    assert "not installed is wrong" in result.text("library-shadowed")


def test_jax_with_an_old_cudnn_or_another_plugin(env):
    env.jax(env.cuda_wheels(cudnn="9.5.0"), plugin="0.5.3")
    assert check(env.prefix, *A100).problems == ["fail extension-mismatch", "fail library-too-old"]


def test_cupy_needs_a_toolkit_of_its_own_major(env, folder):
    env.cupy()
    link(folder / "13/libnvrtc.so.13")
    assert "libnvrtc.so.12" in check(env.prefix, *A100, LD_LIBRARY_PATH=folder / "13").text("library-missing")
    link(folder / "12/libnvrtc.so.12")
    assert check(env.prefix, *A100, LD_LIBRARY_PATH=folder / "12").problems == ["warn cuda-tool-missing"]
    link(folder / "12/libcublas.so.12")
    assert check(env.prefix, *A100, LD_LIBRARY_PATH=folder / "12").status == "pass"


def test_numba_hands_ptx_to_the_driver(env, folder):
    env.pure("numba", "0.60.0")
    link(folder / "cuda/nvvm/lib64/libnvvm.so.4")
    write(folder / "cuda/nvvm/libdevice/libdevice.10.bc")
    write(folder / "cuda/include/cuda.h", "#define CUDA_VERSION 12080\n")
    assert check(env.prefix, *A100, CUDA_HOME=folder / "cuda").problems == ["fail ptx-too-new"]
    assert check(env.prefix, "--gpu", "a100", "--driver", "570", CUDA_HOME=folder / "cuda").status == "pass"
    env.torch()
    assert check(env.prefix, *A100, CUDA_HOME=folder / "cuda").status == "pass"
