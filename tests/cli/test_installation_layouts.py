"""Environments as modules, other installers and time leave them."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.environments import PYTHON, Environment, Site, write
from tests.support.native import container, cut_short, link
from tests.support.running import check

A100 = ["--gpu", "a100", "--driver", 570]
NUMPY1 = 'const char* path(void) { return "numpy.core._multiarray_umath"; }'


def bare_python(prefix, **options):
    link(prefix / "bin" / PYTHON, program=True, **options)
    (prefix / "bin/python").symlink_to(PYTHON)
    return Site(prefix / "lib" / PYTHON / "site-packages")


def rebase(env, home, system_packages="false"):
    for path in env.python.parent.glob("python*"):
        path.unlink()
    env.python.symlink_to(home / PYTHON)
    write(env.prefix / "pyvenv.cfg", f"home = {home}\ninclude-system-site-packages = {system_packages}\n")


@pytest.mark.parametrize(
    ("symbol", "links_driver", "problems"),
    [
        ("cuda_forward", True, ["fail symbol-missing"]),
        ("cublasNoSuchGemm", True, ["fail symbol-missing"]),
        ("cuLaunchKernel", False, ["fail symbol-missing"]),
        ("cuLaunchKernel", True, []),
    ],
)
def test_only_the_drivers_own_calls_are_left_to_it(torch_env, folder, symbol, links_driver, problems):
    driver = link(folder / "driver/libcuda.so.1")
    link(torch_env.site / "torch/lib/libcaffe2_nvrtc.so", needs=[driver])
    needs = [torch_env.site / "torch/lib/libc10.so", *[driver] * links_driver]
    torch_env.module("ext._C", uses=[symbol], needs=needs, code=container("sm_80"))
    torch_env.record("ext", "1.0")
    assert check(torch_env.prefix, *A100).problems == problems


def test_numba_beside_gpu_software_is_for_the_cpu(env, machine):
    env.pure("numba", "0.60.0")
    write(env.site / "xgboost/__init__.py")
    link(env.site / "xgboost/lib/libxgboost.so", code=container("sm_80"))
    env.record("xgboost", "2.1.0")
    assert "cpu-only-build" not in check(env.prefix, *A100, GPUREADY_SYSROOT=machine.root).codes


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://git.example/a", "vcs_info": {"commit_id": "abc", "vcs": "git"}},
            "git+https://git.example/a@abc",
        ),
        ({"dir_info": {"editable": True}, "url": "file:///src/apex"}, "-e /src/apex"),
        ({"dir_info": {}, "url": "file:///src/apex"}, "--no-build-isolation /src/apex"),
    ],
)
def test_an_extension_is_rebuilt_from_where_it_came(torch_env, origin, source):
    torch_env.extension("apex", targets="sm_70", version="0.1")
    write(torch_env.site / "apex-0.1.dist-info/direct_url.json", json.dumps(origin))
    assert check(torch_env.prefix, *A100)["arch-not-built"]["commands"][0].replace("'", "").endswith(source)


@pytest.mark.parametrize("place", ["testing", "bin/env"])
def test_a_lost_file_is_seen_wherever_the_environment_lies(folder, place):
    env = Environment(folder / place)
    env.torch()
    library = link(env.site / "torch/lib/libtorch_cuda_linalg.so")
    env.record("torch", "2.5.1")
    library.unlink()
    assert check(env.prefix, *A100).problems == ["fail package-incomplete"]


def test_a_modules_torch_has_to_leave_the_path_first(env, folder):
    module = Site(folder / "apps/site")
    module.torch(targets="sm_70")
    fix = check(env.prefix, *A100, PYTHONPATH=f"/other:{module.site}")["arch-not-built"]["commands"][0]
    assert fix.startswith(f"export PYTHONPATH=/other && {env.python} -m pip install")


def test_only_easybuilds_python_reads_its_prefixes(folder):
    base = bare_python(folder / "Python")
    base.torch("2.0.1", None)
    Site(folder / "PyTorch/lib" / PYTHON / "site-packages").torch()
    assert check(folder / "Python", *A100, EBPYTHONPREFIXES=folder / "PyTorch").problems == ["fail cpu-only-build"]
    write(base.site / "sitecustomize.py", "prefixes = os.getenv('EBPYTHONPREFIXES')")
    assert check(folder / "Python", *A100, EBPYTHONPREFIXES=folder / "PyTorch").problems == []


@pytest.mark.parametrize(("releases", "problems"), [("1.26.4 2.1.0", ["fail numpy-too-new"]), ("2.1.0 1.26.4", [])])
def test_stale_metadata_is_passed_over(env, releases, problems):
    for release in releases.split():
        write(env.site / "numpy/version.py", release)
        env.pure("numpy", release)
    env.module("old._x", uses=["PyCapsule_GetPointer"], source=NUMPY1)
    env.record("old", "1.0")
    assert check(env.prefix, *A100).problems == problems


def test_what_an_uninstall_left_is_no_framework(env):
    for leftover in "torch/lib", "jaxlib/__pycache__", "cupy/__pycache__", "numba/__pycache__":
        (env.site / leftover).mkdir(parents=True)
    assert check(env.prefix, *A100).codes == ["no-gpu-software"]


def test_conda_is_told_the_prefix_unless_it_is_activated(env, folder):
    conda = Environment(folder / "conda", conda=True)
    conda.torch("2.5.1", None)
    write(conda.site / "torch-2.5.1.dist-info/INSTALLER", "conda")
    rebase(env, conda.prefix / "bin", "true")

    def fix(*target, **variables):
        return check(*target, *A100, PATH=conda.prefix / "bin", **variables)["cpu-only-build"]["commands"][0]

    assert [f" -p {conda.prefix} " in text for text in (fix(), fix(env.prefix), fix(CONDA_PREFIX=conda.prefix))] == [
        True,
        True,
        False,
    ]


def test_pip_is_started_by_a_name_that_leads_to_this_python(folder):
    bare_python(folder / "apps").torch("2.5.1", None)
    python = folder / "apps/bin" / PYTHON

    def starter():
        return check(python, *A100, PATH=python.parent)["cpu-only-build"]["commands"][0].split()[0]

    assert starter() == "python"
    python.with_name("python").rename(python.with_name("python3"))
    assert starter() == "python3"
    link(python.with_name("python"), program=True)
    assert starter() == str(python)


def test_jaxs_plugin_is_mended_by_its_own_wheel(env):
    env.jax(env.cuda_wheels("9.8.0"))
    plugin = env.site / "jax_plugins/xla_cuda12/xla_cuda_plugin.so"
    cut_short(plugin)
    assert "jax-cuda12-pjrt==" in check(env.prefix, *A100)["library-damaged"]["commands"][0]
    plugin.unlink()
    assert "jax-cuda12-pjrt==" in check(env.prefix, *A100)["package-incomplete"]["commands"][0]


def test_a_programs_prefix_with_python_bindings(folder):
    link(folder / "lammps/bin/lmp", program=True, code=container("sm_70"))
    Site(folder / "lammps/lib" / PYTHON / "site-packages").pure("lammps", "2024.8")
    assert check(folder / "lammps", *A100).problems == ["fail arch-not-built"]


def test_one_targets_fault_is_not_anothers(torch_env, folder):
    broken = Environment(folder / "broken")
    broken.torch()
    (broken.site / "torch/lib/libc10.so").unlink()
    result = check(broken.prefix, torch_env.prefix, *A100)
    assert ("arch-built" in result.codes, f"That is in {broken.prefix}." in result.text("package-incomplete")) == (
        True,
        True,
    )
    assert check(broken.prefix, torch_env.prefix, "--gpu", "a100").codes.count("driver-unknown") == 1


def test_a_venv_whose_python_module_is_not_loaded(torch_env, folder):
    bare_python(folder / "apps", needs=[link(folder / "apps/lib/libpython3.so.9")])
    rebase(torch_env, folder / "apps/bin")
    result = check(torch_env.prefix, *A100)
    assert (result.problems, "libraries-unchecked" in result.codes) == (["fail library-missing"], False)
    assert f"{folder}/apps/lib" in result["library-missing"]["commands"][0]


def test_a_venv_made_through_a_link_has_its_bases_packages(env, folder):
    bare_python(folder / "apps").torch(targets="sm_70")
    (folder / "local/bin").mkdir(parents=True)
    (folder / "local/bin" / PYTHON).symlink_to(folder / "apps/bin" / PYTHON)
    rebase(env, folder / "local/bin", "true")
    assert check(env.prefix, *A100).problems == ["fail arch-not-built"]


def test_a_copied_python_needs_its_base(torch_env, folder):
    rebase(torch_env, folder / "gone/bin")
    torch_env.python.unlink()
    link(torch_env.python, program=True)
    assert check(torch_env.prefix, *A100).problems == ["fail python-broken"]


def test_a_loader_of_its_own_has_its_own_folders(folder):
    library = link(folder / "prefix/usr/lib64/libown.so.1")
    for name in "libc.so.6", "ld-linux-x86-64.so.2":
        shutil.copy(Path("/lib/x86_64-linux-gnu") / name, library.parent)
    options = {"program": True, "needs": [library], "code": container("sm_80")}
    own = link(folder / "own", flags=[f"-Wl,--dynamic-linker={library.parent}/ld-linux-x86-64.so.2"], **options)
    assert check(own, *A100).problems == []
    assert check(link(folder / "usual", **options), *A100).problems == ["fail library-missing"]


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("true", "fail"),
        ("if [ -d $CONDA_PREFIX/x ]; then export LD_LIBRARY_PATH=$CONDA_PREFIX/x; fi", "pass"),
        ('. "$CONDA_PREFIX/x/env.sh"', "pass"),
        ("source $CONDA_PREFIX/x/env.sh\nunset LD_LIBRARY_PATH", "fail"),
        ("source $(dirname $0)/env.sh", "not_checked"),
        ("module load x", "not_checked"),
    ],
)
def test_activation_scripts(folder, lines, status):
    env = Environment(folder / "conda", conda=True)
    env.module("own._C", needs=[link(env.prefix / "x/libx.so.1")], code=container("sm_80"))
    env.record("own", "1")
    write(env.prefix / "x/env.sh", "LD_LIBRARY_PATH=$CONDA_PREFIX/x; export LD_LIBRARY_PATH")
    write(env.prefix / "etc/conda/activate.d/x.sh", lines)
    assert check(env.prefix, *A100).status == status


def test_a_wheel_is_for_a_modules_python(folder):
    bare_python(folder / "apps").pure("pip", "24")
    with zipfile.ZipFile(wheel := folder / "x-1.0-cp36-cp36m-linux_x86_64.whl", "w") as archive:
        archive.write(link(folder / "x.so", code=container("sm_80")), "x.so")
        archive.writestr("x-1.0.dist-info/WHEEL", "Tag: cp36-cp36m-linux_x86_64\n")
    assert check(wheel, *A100, PATH=folder / "apps/bin").problems == []
    fixes = check(wheel, *A100, PATH=folder / "apps/bin", LOADEDMODULES="python")["wrong-python"]["fixes"]
    assert fixes == ["Download the wheel for this Python and CPU."]


def test_a_modules_python_before_an_idle_conda_base(folder):
    base = Environment(folder / "base", conda=True)
    bare_python(folder / "apps").torch(targets="sm_70")
    result = check(*A100, PATH=f"{folder}/apps/bin:{base.prefix}/bin", CONDA_PREFIX=base.prefix)
    assert result.problems == ["fail arch-not-built"]


def test_an_environment_that_was_moved(folder):
    assert check(*A100, VIRTUAL_ENV=folder / "old").problems == ["warn python-broken"]
