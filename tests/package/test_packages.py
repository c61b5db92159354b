"""What `./dev package` has made, used as an ordinary user with a read-only home and a hostile LD_LIBRARY_PATH."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import tarfile

import pytest

from tests.support.environments import write
from tests.support.running import SOURCE, as_ordinary_user, environment_with

FATBIN = SOURCE / "tests/fixtures/nvcc/sm_80.fatbin"
TARBALLS = sorted((SOURCE / "dist").glob("*.tar.gz"))


@pytest.fixture
def use(folder):
    for name in (
        "libstdc++.so.6",
        "libgcc_s.so.1",
        "libz.so.1",
        "libzstd.so.1",
        "libhwloc.so.15",
        "libxml2.so.2",
        "libudev.so.1",
    ):
        write(folder / "hostile" / name, "not a library")
    (folder / "home").mkdir(mode=0o555)
    shutil.copy(FATBIN, folder)

    def used(*command):
        variables = environment_with({"HOME": folder / "home", "LD_LIBRARY_PATH": folder / "hostile"})
        return subprocess.run(
            list(map(str, command)), env=variables, cwd=folder, capture_output=True, text=True, **as_ordinary_user()
        )

    return used


def unpack(tarball, folder):
    with tarfile.open(tarball) as archive:
        archive.extractall(folder / "elsewhere", filter="tar")
    return next((folder / "elsewhere").iterdir())


def does_its_job(use, *gpuready):
    assert [use(*gpuready, FATBIN.name, "--gpu", gpu, "--driver", 580).returncode for gpu in ("a100", "h100")] == [0, 1]
    assert "PASS  matmul-exact" in use(*gpuready).stdout
    assert "every product on the CPU was right" in use(*gpuready, "bench", "--sizes", 100, "--built-in").stdout
    assert "gpuready run" in use(*gpuready, "job", "--", "python").stdout
    return json.loads(use(*gpuready, "--format", "json").stdout)["record"]["node"]


@pytest.mark.parametrize("tarball", TARBALLS, ids=lambda path: path.name)
def test_on_glibc_2_28_and_the_oldest_cpu(tarball, folder, use):
    root = unpack(tarball, folder)
    machine = root.name.split("-")[-1]
    sysroot = next((SOURCE / ".deps").glob(f"toolchain*/{machine}-conda-linux-gnu/sysroot"))
    shutil.copytree(
        sysroot / "lib64",
        folder / "sysroot/lib64",
        symlinks=True,
        ignore=shutil.ignore_patterns("*.a", "locale", "gconv"),
    )
    (folder / "sysroot/lib").symlink_to("lib64")
    write(folder / "sysroot/etc/ld.so.cache")
    cpu = {"x86_64": "qemu64", "aarch64": "cortex-a53"}[machine]
    emulator = [f"qemu-{machine}-static", "-cpu", cpu, "-L", folder / "sysroot"]
    node = does_its_job(use, *emulator, root / "bin/gpuready")
    assert (node["machine"], node["glibc"]) == (machine, "2.28")

    def topology(binary):
        job = ["env", "SLURM_JOB_ID=1", "SLURM_JOB_GPUS=0"]
        return json.loads(use(*job, *emulator, binary, "--format", "json").stdout)["facts"]["node"]["topology"]

    assert topology(root / "bin/gpuready")["value"]["domains"]
    assert "missing" in topology(shutil.copy(root / "bin/gpuready", folder))
    does_its_job(use, *emulator, folder / "gpuready")
    assert len(list(root.glob("share/doc/gpuready/licences/*"))) == 10


@pytest.fixture
def installed(folder):
    return unpack(next(path for path in TARBALLS if os.uname().machine in path.name), folder)


def test_on_this_machine(installed, use):
    does_its_job(use, installed / "bin/gpuready")
    assert use(installed / "bin/gpuready", "run", "--", "echo", "started").stdout == "started\n"


def test_the_modulefile_and_the_man_page(installed, folder):
    (folder / "modules/gpuready").mkdir(parents=True)
    (folder / "modules/gpuready/1").symlink_to(next(installed.glob("share/modulefiles/gpuready/*")))
    script = (
        'source /usr/share/lmod/lmod/init/bash; module use "$0"; module load gpuready; gpuready --version; man gpuready'
    )
    result = subprocess.run(
        ["bash", "-c", script, folder / "modules"], env=environment_with({}), capture_output=True, text=True
    )
    assert (result.stdout.startswith("gpuready 0."), "EXIT STATUS" in result.stdout, result.stderr) == (True, True, "")


@pytest.mark.parametrize(
    "shell",
    [
        'bash --norc -i;source "$ROOT/share/bash-completion/completions/gpuready"',
        'zsh -f -i;fpath=("$ROOT/share/zsh/site-functions" $fpath); autoload compinit; compinit -uD',
    ],
)
def test_completion(installed, shell):
    command, setup = shell.split(";", 1)
    ours, theirs = pty.openpty()
    variables = environment_with({"ROOT": installed, "PATH": f"{installed}/bin:/usr/bin:/bin", "TERM": "dumb"})
    process = subprocess.Popen(
        ["setsid", "-c", *command.split()], env=variables, stdin=theirs, stdout=theirs, stderr=theirs
    )

    def typed(keys):
        os.write(ours, keys.encode())
        shown = b""
        while select.select([ours], [], [], 1.5)[0]:
            shown += os.read(ours, 65536)
        return re.sub(r".\x08|\x07", "", shown.decode())

    try:
        typed(setup + "\n")
        for keys, word in {
            "surv": "survey",
            "bench --rep": "--repeats",
            "--format mark": "markdown",
            "explain arch-not": "arch-not-built",
        }.items():
            assert word in typed(f"\x15gpuready {keys}\t")
    finally:
        process.kill()


def test_built_from_a_git_url(folder, use):
    for step in (
        ["git", "clone", "-q", f"file://{SOURCE}", "source"],
        ["cmake", "-S", "source", "-B", "build", "-DBUILD_TESTING=OFF", "-DGPUREADY_PRECOMPILE=ON"],
        ["cmake", "--build", "build", "-j2"],
        ["cmake", "--install", "build", "--prefix", folder / "prefix"],
        ["rm", "-rf", "source", "build"],
    ):
        subprocess.run(step, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    does_its_job(use, folder / "prefix/bin/gpuready")
    assert (folder / "prefix/share/man/man1/gpuready.1").exists()
