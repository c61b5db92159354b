"""Which Python a target means and what it would import, with the real interpreter as the judge."""

import json
import shutil
import sys
import zipfile

import pytest

from tests.support.environments import PYTHON, SUFFIX, Environment, Site, write
from tests.support.native import as_machine, container, cut_short, link
from tests.support.running import check, run

A100 = ("--gpu", "a100", "--driver", "550")


def software(result):
    return result.json["facts"]["launches"][0]["software"]["targets"][0]


def user_site(folder):
    return Site(folder / "home/.local/lib" / PYTHON / "site-packages")


def test_a_healthy_environment_has_no_warning_and_python_is_never_started(torch_env, folder):
    torch_env.extension("flash_attn")
    write(torch_env.site / "trap.pth", f"import os; os.mkdir('{folder}/started')")
    result = check(torch_env.prefix, *A100)
    assert (result.exit, result.status) == (0, "pass")
    assert [(p["name"], p["version"]) for p in software(result)["packages"]] == [
        ("torch", "2.5.1+cu124"),
        ("flash_attn", "1.0"),
    ]
    assert not (folder / "started").exists()


@pytest.mark.parametrize("system_packages", [False, True])
@pytest.mark.parametrize("no_user_site", [None, "1"])
def test_the_import_path_is_pythons(folder, system_packages, no_user_site):
    env = Environment(folder / "env", system_packages=system_packages)
    for name in "first", "added", "relative", "from_user":
        (folder / name).mkdir()
    write(
        env.site / "a.pth",
        f"# a comment\n\n{folder}/added\r\n{folder}/absent\n../../../../relative\n{folder}/added\nimport os\n",
    )
    write(user_site(folder).site / "b.pth", f"{folder}/from_user")
    variables = {"HOME": folder / "home", "PYTHONPATH": f"{folder}/first", "PYTHONNOUSERSITE": no_user_site}
    code = "import os, sys; print(*(p for p in sys.path if os.path.isdir(p) and not p.endswith(('lib-dynload', os.path.dirname(os.__file__)))))"
    assert (
        software(check(env.prefix, **variables))["environment"]["import_path"]
        == env.ask_python(code, **variables).split()
    )


def test_every_way_to_name_an_environment(folder):
    env = Environment(folder / "home/miniforge3/envs/train", conda=True)
    env.torch()
    write(
        folder / "home/.local/share/jupyter/kernels/course/kernel.json",
        json.dumps({"argv": [str(env.python), "-m", "ipykernel"]}),
    )
    write(
        folder / "condarc", f"channels:\n  - conda-forge\nenvs_dirs:\n  - /nowhere  # first\n  - {env.prefix.parent}\n"
    )
    write(folder / "registered/.conda/environments.txt", f"{env.prefix}\n")
    home = {"HOME": folder / "home"}
    ways = [
        ([env.prefix], {}),
        ([f"{env.prefix}/"], {}),
        ([env.python], {}),
        (["train"], home),
        (["Course"], home),
        (["train"], {"CONDARC": folder / "condarc"}),
        (["train"], {"HOME": folder / "registered"}),
        ([], {"CONDA_PREFIX": env.prefix, "PATH": env.python.parent}),
        ([], {"PATH": env.python.parent}),
    ]
    for arguments, variables in ways:
        result = check(*arguments, *A100, "--no-cache", **variables)
        assert (result.status, software(result)["environment"]["prefix"]) == ("pass", str(env.prefix)), (
            arguments,
            variables,
        )
    assert check(env.site, *A100).status == "pass"


def test_a_kernel_brings_its_own_variables(torch_env, folder):
    link(folder / "old/libnvJitLink.so.12", version="libnvJitLink.so.12")
    kernel = folder / "data/kernels/course/kernel.json"
    write(
        kernel,
        json.dumps({"argv": [str(torch_env.python)], "env": {"LD_LIBRARY_PATH": f"{folder}/old:${{LD_LIBRARY_PATH}}"}}),
    )
    assert "kernel file" in check("course", *A100, JUPYTER_PATH=folder / "data").text("library-shadowed")
    write(kernel, "{")
    assert "not valid JSON" in run("course", JUPYTER_PATH=folder / "data").stderr


def test_activation_scripts_are_read_and_never_run(folder):
    env = Environment(folder / "env", conda=True)
    env.module("tool._core", needs=[link(env.prefix / "extra/libdep.so")], code=container("sm_80"))
    assert check(env.prefix, *A100).problems == ["fail library-missing"]
    script = write(
        env.prefix / "etc/conda/activate.d/vars.sh", 'export LD_LIBRARY_PATH="$CONDA_PREFIX/extra:$LD_LIBRARY_PATH"\n'
    )
    assert check(env.prefix, *A100).status == "pass"
    write(script, f"WHERE=$(touch {folder}/ran)\nexport LD_LIBRARY_PATH=$WHERE/lib\n")
    assert check(env.prefix, *A100).status == "not_checked"
    assert not (folder / "ran").exists()


def test_home_hides_a_conda_environment_but_not_a_venv(folder, torch_env):
    conda = Environment(folder / "conda", conda=True)
    conda.torch()
    user_site(folder).torch("2.5.1+cpu", cuda=None)
    result = check(conda.prefix, *A100, "--no-cache", HOME=folder / "home")
    assert result.problems == ["fail cpu-only-build", "warn package-shadowed"]
    assert result["cpu-only-build"]["fixes"][0] == "export PYTHONNOUSERSITE=1"
    assert check(conda.prefix, *A100, HOME=folder / "home", PYTHONNOUSERSITE=1).status == "pass"
    assert check(torch_env.prefix, *A100, HOME=folder / "home").status == "pass"


def test_shadowing_fails_only_where_it_breaks_a_requirement(folder):
    env = Environment(folder / "env", conda=True)
    env.pure("huggingface_hub", "0.36.0")
    env.pure("six", "1.16.0")
    user_site(folder).pure("six", "1.16.0")
    assert check(env.prefix, HOME=folder / "home").problems == []
    user_site(folder).pure("huggingface_hub", "1.16.0")
    assert check(env.prefix, HOME=folder / "home").problems == ["warn package-shadowed"]
    env.pure("transformers", "4.57.0", requires=["huggingface-hub<1.0,>=0.34.0"])
    assert check(env.prefix, HOME=folder / "home").problems == ["fail package-shadowed"]


@pytest.mark.parametrize("how", ["pth", "finder", "pythonpath", "egg", "dropped"])
def test_home_built_extensions_are_found_however_they_are_installed(torch_env, folder, how):
    project = Site({"egg": torch_env.site / "mmcv-1.0-py3.egg", "dropped": torch_env.site}.get(how, folder / "project"))
    project.module("mmcv.ops._ext", needs=[torch_env.site / "torch/lib/libc10.so"], code=container("sm_80"))
    write(project.site / "mmcv/__init__.py")
    if how in ("pth", "egg"):
        write(torch_env.site / "easy-install.pth", str(project.site))
    if how == "finder":
        write(
            torch_env.site / "__editable__.mmcv.pth",
            "import __editable___mmcv_finder; __editable___mmcv_finder.install()",
        )
        write(
            torch_env.site / "__editable___mmcv_finder.py",
            f"import sys\nMAPPING: dict[str, str] = {{'mmcv': '{project.site}/mmcv'}}\n",
        )
    result = check(torch_env.prefix, *A100, "--gpu", "v100", PYTHONPATH=project.site if how == "pythonpath" else None)
    assert (result.problems, result["arch-not-built"]["subject"]) == (["fail arch-not-built"], "mmcv")
    assert "TORCH_CUDA_ARCH_LIST='7.0;8.0'" in result["arch-not-built"]["commands"][0]


def test_fixes_use_the_environments_own_installer(folder):
    conda = Environment(folder / "conda", conda=True)
    conda.torch("2.10.0", cuda=None)
    write(conda.site / "torch-2.10.0.dist-info/INSTALLER", "conda")
    assert check(conda.prefix, *A100)["cpu-only-build"]["commands"] == [
        f"CONDA_OVERRIDE_CUDA=12.9 conda install -p {conda.prefix} -c conda-forge 'pytorch=*=cuda129*'"
    ]
    uv = Environment(folder / "uv")
    uv.torch("2.10.0+cpu", cuda=None)
    write(uv.prefix / "pyvenv.cfg", (uv.prefix / "pyvenv.cfg").read_text() + "uv = 0.9\n")
    assert check(*A100, PATH=uv.python.parent)["cpu-only-build"]["commands"][0].startswith(
        "uv pip install --force-reinstall torch==2.10.0 --index-url"
    )


def test_damage_is_a_finding_and_the_rest_is_still_checked(torch_env):
    cut_short(torch_env.extension("cut"))
    torch_env.extension("removed").unlink()
    torch_env.extension("elsewhere", "sm_70")
    (torch_env.site / "dangling").symlink_to("gone")
    (torch_env.site / "circle").symlink_to("circle")
    (torch_env.site / "closed").mkdir(mode=0)
    result = check(torch_env.prefix, *A100, ordinary=True)
    expected = [
        "fail arch-not-built",
        "fail library-damaged",
        "fail package-incomplete",
        "warn link-broken",
        "warn path-unreadable",
    ]
    assert (result.exit, sorted(result.problems)) == (1, expected)
    assert result["arch-built"]["subject"] == "torch"


@pytest.mark.parametrize("lost", ["torch", "torch/lib", "torch/version.py", "torch/lib/libtorch_cuda.so"])
def test_a_half_removed_framework_is_one_finding(torch_env, lost):
    torch_env.extension("flash_attn")
    path = torch_env.site / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert check(torch_env.prefix, *A100).problems == ["fail package-incomplete"]


def test_a_damaged_main_library_is_one_finding(torch_env):
    cut_short(torch_env.site / "torch/lib/libtorch_cuda.so")
    result = check(torch_env.prefix, *A100)
    assert (result.exit, result.problems, result.codes.count("code-unknown")) == (1, ["fail library-damaged"], 0)


def test_a_venv_whose_python_is_gone_or_hidden(torch_env):
    assert check(*A100, VIRTUAL_ENV=torch_env.prefix, PATH=f"{sys.base_prefix}/bin").problems == [
        "warn python-not-first"
    ]
    for python in list(torch_env.python.parent.glob("python*")):
        python.unlink()
        python.symlink_to("/apps/python/3.9/bin/python")
    assert "/apps/python/3.9" in check(torch_env.prefix, *A100).text("python-broken")


def test_modules_for_another_python_or_cpu(env):
    module = env.module("old._core")
    module.rename(module.with_name("_core.cpython-36m-x86_64-linux-gnu.so"))
    as_machine(env.module("arm._core"))
    assert check(env.prefix).problems == ["fail wrong-cpu", "fail wrong-python"]


def test_an_environment_for_another_cpu(folder):
    env = Environment(folder / "env", conda=True)
    env.torch()
    for path in [env.python, *env.site.glob("[nt]*[ah]/**/*.so*")]:
        as_machine(path)
    assert check(env.prefix, *A100).problems == ["fail wrong-cpu"]
    result = check(env.prefix, "--gpu", "gh200", "--driver", "550")
    assert (result.status, "arch-built" in result.codes) == ("not_checked", True)


def test_conda_programs_are_judged_too(folder):
    env = Environment(folder / "env", conda=True)
    nvrtc = link(env.prefix / "lib/libnvrtc.so.10.2", defines=["nvrtcCompileProgram"])
    link(env.prefix / "lib/plugins/libOpenMMCUDA.so", uses=["nvrtcCompileProgram"], needs=[nvrtc], rpath="$ORIGIN/..")
    write(env.prefix / "conda-meta/cudatoolkit-10.2.89-h0_0.json", "{}")
    write(
        env.prefix / "conda-meta/openmm-7.5-py_0.json",
        json.dumps({"depends": ["cudatoolkit 10.2"], "files": ["lib/plugins/libOpenMMCUDA.so"]}),
    )
    assert check(env.prefix, "--gpu", "rtx3090", "--driver", "470").problems == ["fail compiler-lacks-gpu"]
    assert check(env.prefix, "--gpu", "v100", "--driver", "470").status == "pass"


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_wheel_is_checked_before_it_is_installed(torch_env, folder, compression):
    def wheel(tag):
        write(torch_env.site / "torch-2.5.1.dist-info/WHEEL", f"Tag: {tag}\n")
        with zipfile.ZipFile(folder / "torch.whl", "w", compression) as archive:
            for path in torch_env.site.glob("torch*/**/*"):
                archive.write(path, path.relative_to(torch_env.site))
        return folder / "torch.whl"

    python = "cp" + SUFFIX.split("-")[1]
    assert (
        check(wheel(f"{python}-{python}-manylinux_2_17_x86_64"), *A100, PATH=torch_env.python.parent).status == "pass"
    )
    assert check(folder / "torch.whl", "--gpu", "b200").problems == ["fail arch-not-built"]
    assert check(wheel("cp36-cp36m-linux_x86_64"), *A100, PATH=torch_env.python.parent).problems == [
        "fail wrong-python"
    ]
    assert check(wheel("cp36-abi3-manylinux_2_99_aarch64"), *A100).problems == ["fail wrong-cpu", "fail glibc-too-old"]
    assert run(cut_short(folder / "torch.whl")).returncode == 2
