"""`run` stops a command for its software only when it has seen that fail."""

import os
import shlex
import subprocess

import pytest

from tests.support.environments import FAKE_TORCH, Environment, Site, write
from tests.support.native import container, link
from tests.support.running import fake, run

TRAIN = "import torch\nprint('started')\n"


@pytest.fixture
def old(env):
    """Its PyTorch has no code for the fake GPU."""
    env.torch(targets="sm_50", init=FAKE_TORCH)
    return env


@pytest.fixture
def gate(env, folder):
    """Runs a command line with that environment active. Its PyTorch refuses the GPU, unless told otherwise."""

    def started(command, source=TRAIN, **variables):
        write(folder / "train.py", source)
        settings = {
            "VIRTUAL_ENV": env.prefix,
            "PATH": f"{env.prefix}/bin:{folder}:/usr/bin:/bin",
            "LD_LIBRARY_PATH": fake("cuda"),
            "FAKE_TORCH": "refuses",
            "FAKE_TORCH_LOG": folder / "imports",
        }
        return run("run", *shlex.split(command), cwd=folder, **settings | variables)

    return started


def outcome(result):
    if result.returncode == 1 and "the command was not started" in result.stderr:
        return "stopped" if result.stdout == "" else result.stdout
    return "started" if (result.returncode, result.stdout) == (0, "started\n") else result.stderr


def imports(folder):
    return (folder / "imports").read_text().count("imported")


def script(path, text):
    write(path, text).chmod(0o755)


@pytest.mark.parametrize(
    ("behaviour", "expected", "told"),
    [
        ("refuses", "stopped", "no kernel image is available for execution"),
        ("unimportable", "stopped", "`import torch` failed: ImportError"),
        ("crashes", "stopped", "status 134"),
        ("", "started", "both the import and a small sum on the GPU work"),
        ("full", "started", "could not be tried"),
    ],
)
def test_the_rehearsal_decides(old, gate, behaviour, expected, told):
    result = gate("-- python train.py", FAKE_TORCH=behaviour)
    assert (outcome(result), told in " ".join(result.stderr.split())) == (expected, True), result.stderr
    assert f"{'FAIL' if expected == 'stopped' else 'WARN'}  arch-not-built" in result.stderr


def test_a_rehearsal_has_a_deadline(old, gate):
    result = gate(
        "--timeout 2 -- python train.py", "print('started', flush=True); raise SystemExit\n" + TRAIN, FAKE_TORCH="hangs"
    )
    assert (outcome(result), "did not finish in 2 s" in " ".join(result.stderr.split())) == ("started", True)


def test_a_healthy_job_is_not_rehearsed(env, gate, folder):
    env.torch(init=FAKE_TORCH)
    assert (outcome(gate("-- python train.py")), imports(folder)) == ("started", 1)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os", "started"),
        ("import os, torch as t", "stopped"),
        ("from torch import (\n  nn,\n  cuda)", "stopped"),
        ("import helper", "stopped"),
        ("from own.model import x", "stopped"),
        ("try:\n    import torch\nexcept ImportError:\n    raise SystemExit(1)", "stopped"),
        ("try:\n    import torch\nexcept ImportError:\n    pass", "started"),
        ("try:\n    import helper\nexcept ImportError:\n    pass", "started"),
        ("if False: import torch", "started"),
        ("def f():\n    import torch", "started"),
        ('"""\n\'\'\'\nimport torch\n"""', "started"),
        ("# import torch", "started"),
        ("import sys; sys.path.append('.')\nimport torch", "stopped"),
        ("import sys; sys.path.insert(0, 'vendored')\nimport torch", "started"),
    ],
)
def test_only_a_sure_import_can_stop_it(old, gate, folder, source, expected):
    write(folder / "helper.py", "import torch\n")
    write(folder / "own/__init__.py")
    write(folder / "own/model.py", "from .layers import x\n")
    write(folder / "own/layers.py", "import torch as x\n")
    assert outcome(gate("-- python train.py", source + "\nprint('started')\n")) == expected


@pytest.mark.parametrize(
    "command",
    [
        "python -uB -X dev train.py",
        "python -Wignore -m train",
        "python -c 'import torch'",
        "./tool",
        "env A=1 taskset -c 0 python train.py",
        "flock /dev/null python train.py",
        "bash -c 'timeout 9 python train.py'",
        "env -C / python {}/train.py",
        "torchrun --nproc_per_node 1 train.py",
    ],
)
def test_each_way_to_start_python(old, gate, folder, command):
    script(folder / "tool", "#!/usr/bin/env python3\n" + TRAIN)
    script(old.prefix / "bin/torchrun", f"#!{old.python}\nprint('started')\n")
    assert outcome(gate("-- " + command.format(folder))) == "stopped"


@pytest.mark.parametrize("command", ["python -c \"print('started')\"", "echo started", "sh -c 'echo started'"])
def test_software_that_is_not_loaded_stops_nothing_and_is_not_tried(env, gate, folder, command):
    env.torch("2.5.1+cpu", cuda=None, init=FAKE_TORCH)
    assert (outcome(gate("-- " + command)), (folder / "imports").exists()) == ("started", False)
    assert outcome(gate("-- python train.py")) == "stopped"
    assert outcome(gate("--gpu none -- python train.py")) == "started"


@pytest.mark.parametrize("option", ["-I", "-E"])
def test_the_interpreters_options_count(env, gate, folder, option):
    env.torch(init=FAKE_TORCH)
    Site(folder / "stale").torch(targets="sm_50", init=FAKE_TORCH)
    assert outcome(gate("-- python train.py", PYTHONPATH=folder / "stale")) == "stopped"
    assert "gpuready PASS" in gate(f"-- python {option} train.py", PYTHONPATH=folder / "stale").stderr


def test_a_copy_beside_the_script_is_the_one_that_it_gets(old, gate, folder):
    write(folder / "torch/__init__.py")
    assert outcome(gate("-- python train.py")) == "started"
    assert outcome(gate("-- python -I train.py")) == "stopped"


def test_the_rehearsal_has_the_commands_variables(old, gate):
    assert outcome(gate("-- env -u FAKE_TORCH python train.py")) == "started"
    assert outcome(gate("-- env FAKE_TORCH=refuses python train.py", FAKE_TORCH="")) == "stopped"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", "stopped"),
        ("import tensorflow", "started"),
        ("def f():\n  import tensorflow", "started"),
        ("import keras", "started"),
    ],
)
def test_another_framework_may_have_the_gpu(env, gate, source, expected):
    env.torch(targets="sm_50", init=FAKE_TORCH)
    env.tensorflow(env.cuda_wheels())
    write(env.site / "keras/__init__.py", "import tensorflow")
    assert outcome(gate("-- python train.py", f"{source}\n{TRAIN}")) == expected


def test_an_extension_stops_it_only_if_its_import_fails(env, gate):
    env.torch(init=FAKE_TORCH)
    env.extension("kernels", targets="sm_50")
    env.extension("stale", symbol="_ZN3c105OtherE")
    write(env.site / "stale/__init__.py", "from . import _C")
    assert outcome(gate("-- python train.py", "import kernels\n" + TRAIN, FAKE_TORCH="")) == "started"
    assert outcome(gate("-- python train.py", "import stale\n" + TRAIN, FAKE_TORCH="")) == "stopped"


def test_a_missing_gpu_library_does_not_stop_a_cpu_job(env, gate):
    env.tensorflow(env.cuda_wheels())
    next(env.site.glob("nvidia/cusolver/lib/*")).unlink()
    assert outcome(gate("-- python train.py", "import tensorflow; print('started')", SLURM_JOB_ID=1)) == "started"


def test_a_python_that_does_not_start(old, gate):
    assert outcome(gate("-- python train.py", PYTHONHOME="/nonexistent")) == "stopped"


@pytest.mark.parametrize(
    "command",
    [
        "./wrapper.sh",
        "bash wrapper.sh",
        "bash -c 'cd .; echo started; true train.py | xargs true'",
        "uv run train.py",
        "conda run -n absent python train.py",
        "micromamba run -r /elsewhere -n env python train.py",
        "mpirun -x PATH python train.py",
        "srun --export=NONE python train.py",
        "site-wrapper python train.py",
    ],
)
def test_a_wrapper_is_not_judged_by_the_outer_environment(old, gate, folder, command):
    for name in "wrapper.sh", "uv", "conda", "micromamba", "mpirun", "srun":
        script(folder / name, "#!/bin/sh\necho started\n")
    link(
        folder / "site-wrapper",
        program=True,
        source='int puts(const char*); __attribute__((constructor)) void f(void) { puts("started"); }',
    )
    result = gate("-- " + command)
    assert (outcome(result), "gpuready NOT CHECKED" in result.stderr, "torch" in result.stderr) == (
        "started",
        True,
        False,
    )


@pytest.mark.parametrize("command", ["./wrapper.sh python train.py", "bash wrapper.sh python train.py"])
def test_a_wrapper_script_is_followed_to_its_own_environment(old, gate, folder, command):
    good = Environment(folder / "good")
    good.torch(init=FAKE_TORCH)
    script(folder / "wrapper.sh", '#!/bin/bash\nexport PATH=$CHOSEN/bin:$PATH\nexec "$@"\n')
    healthy = gate("-- " + command, CHOSEN=good.prefix)
    assert (outcome(healthy), "gpuready PASS" in healthy.stderr) == ("started", True)
    broken = gate("-- " + command, CHOSEN=old.prefix)
    assert (outcome(broken), "WARN  arch-not-built" in broken.stderr) == ("started", True)


def test_conda_run_is_rehearsed_through_conda(env, gate, folder):
    other = Environment(folder / "other")
    other.torch(targets="sm_50", init=FAKE_TORCH)
    script(folder / "conda", '#!/bin/bash\nFAKE_TORCH=refuses exec "$3/bin/$4" "${@:5}"\n')
    assert outcome(gate(f"-- conda run -p {other.prefix} python train.py", FAKE_TORCH="")) == "stopped"


def program(path, **options):
    return link(
        path,
        program=True,
        source='int puts(const char*); __attribute__((destructor)) void f(void) { puts("started"); }',
        **options,
    )


@pytest.mark.parametrize(
    ("code", "gpus", "expected"),
    [
        (container("sm_90"), "90", "started"),
        (container("sm_50"), "90", "stopped"),
        (container("sm_50") + container("sm_90"), "90", "started"),
        (container("sm_80"), "80,90", "started"),
    ],
    ids=["fits", "none", "part", "one-gpu"],
)
def test_a_program_is_stopped_if_none_of_its_code_fits(old, gate, folder, code, gpus, expected):
    program(folder / "solver", code=code)
    assert outcome(gate("-- solver", FAKE_CUDA=f"devices=2 capability={gpus}")) == expected


def test_a_program_is_stopped_if_the_real_loader_rejects_it(gate, folder):
    program(
        folder / "sub/solver",
        needs=[link(folder / "lib/libf.so", defines=["lazy"])],
        uses=["lazy"],
        flags=["-Wl,-z,lazy"],
    )
    result = gate("-- sub/solver")
    assert (outcome(result), "libf.so => not found" in " ".join(result.stderr.split())) == ("stopped", True)
    assert outcome(gate("-- env -C sub LD_LIBRARY_PATH=../lib ./solver")) == "started"
    # A function that is never called is never looked for.
    link(folder / "lib/libf.so")
    assert outcome(gate("-- env LD_LIBRARY_PATH=lib sub/solver")) == "started"


def test_an_empty_entry_of_path_is_the_current_folder(gate, folder):
    script(folder / "here", "#!/bin/sh\necho started\n")
    assert outcome(gate("-- here", PATH="/usr/bin:")) == "started"


@pytest.mark.parametrize("command", ["./count.sh data", "bash count.sh data", "python count.py data", "python data"])
def test_a_pipe_among_the_arguments_is_not_opened(env, gate, folder, command):
    os.mkfifo(folder / "data")
    script(folder / "count.sh", '#!/bin/sh\ngrep -o started "$1"\n')
    write(folder / "count.py", "import sys; exec(open(sys.argv[1]).read())")
    with subprocess.Popen(["sh", "-c", """echo 'print("started")' >data"""], cwd=folder) as writer:
        assert (outcome(gate("-- " + command)), writer.wait()) == ("started", 0)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os, time\nimport absent", "stopped"),
        ("print(end='')\nfrom absent.nn import Linear", "stopped"),
        ("import sys\nsys.path.append('extra')\nimport late", "started"),
        ("import finder\nimport late", "started"),
        ("import finder as f\nf.setup()\nimport later", "started"),
        ("try:\n    import absent\nexcept ImportError:\n    pass", "started"),
        ("import _struct, json, zlib, train_data", "started"),
    ],
)
def test_a_module_that_is_not_installed(env, gate, folder, source, expected):
    for name in "extra/late.py", "more/later.py", "train_data/notes.txt":
        write(folder / name)
    write(
        env.site / "finder/__init__.py", "import sys\nsys.path.append('extra')\ndef setup(): sys.path.append('more')\n"
    )
    result = gate("-- python train.py", f"{source}\nprint('started')\n")
    assert outcome(result) == expected
    assert ("module-missing" in result.stderr) == (expected == "stopped")


@pytest.mark.parametrize(
    ("before", "arguments"),
    [
        ("import sys\nif len(sys.argv) > 1:\n    print('started')\n    sys.exit(0)", "--dry-run"),
        ("import subprocess, sys\nsubprocess.check_call(['cp', 'train_fix.py', 'torch.py'])", ""),
        ("import argparse\np = argparse.ArgumentParser()\np.format_help = lambda: 'started\\n'\np.parse_args()", "-h"),
    ],
)
def test_a_script_that_does_not_get_as_far_as_the_broken_import(old, gate, folder, before, arguments):
    write(folder / "train_fix.py")
    source = f"{before}\nimport importlib\nimportlib.invalidate_caches()\n{TRAIN}"
    assert outcome(gate(f"-- python train.py {arguments}", source, FAKE_TORCH="unimportable")) == "started"


def test_numpys_core_is_always_loaded(env, gate, folder):
    env.module("numpy._core._multiarray_umath", needs=[link(folder / "gone/libcblas.so.3")])
    env.module("numpy.random._common")
    write(env.site / "numpy/__init__.py", "if False:\n    pass\nelse:\n    from ._core import _multiarray_umath\n")
    env.record("numpy", "2.2.0")
    assert outcome(gate("-- python train.py", "import numpy\nprint('started')\n")) == "stopped"
