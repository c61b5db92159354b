"""What holds for every command: exit codes, streams, the terminal, and the pages."""

import os
import pty
import re
import subprocess

import pytest

from tests.support.environments import Environment, write
from tests.support.running import BINARY, BUILD, CODES, SOURCE, check, environment_with, fake, run


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BINARY, *arguments], env=environment_with({"TERM": "xterm"} | variables), stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 4096):
                output += chunk
        except OSError:
            os.close(ours)
    return output.decode()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--nonsense"],
        ["--format", "xml"],
        ["--driver", "12.2"],
        ["--driver", "535x"],
        ["--timeout", "0"],
        ["--timeout", "nan"],
        ["--gpu"],
        ["--require", "tpu"],
        ["inspect"],
        ["explain", "no-such-code"],
        ["explain", "no-such.log"],
        ["explain", "/"],
        ["bench", "--sizes", "0"],
        ["bench", "--sizes", "900000"],
        ["map", "--format", "html"],
        ["compare", "one.json"],
        ["no-such-environment"],
        [""],
    ],
)
def test_a_wrong_call_exits_2_with_one_line(arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_check_is_the_default_and_common_options_go_anywhere(torch_env):
    assert run("--gpu", "a100", torch_env.prefix).stdout == run("check", torch_env.prefix, "--gpu=a100").stdout
    assert run("--format", "json", "explain", "jit-only").stdout.startswith("{")


def test_strict(torch_env):
    assert [
        run(torch_env.prefix, "--gpu", "a100", *more).returncode
        for more in ([], ["--strict"], ["--strict", "--driver", "550"])
    ] == [0, 1, 0]


def test_colour_only_on_a_terminal():
    assert "\x1b[" in on_terminal()
    assert "\x1b[" not in on_terminal(NO_COLOR="1") + on_terminal(TERM="dumb") + run().stdout


def test_progress_only_when_slow_and_on_a_terminal():
    slow = {"LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": "delay=cuInit:1500"}
    assert re.search(r"gpuready: \d\.\d s, cuInit", on_terminal(**slow))
    assert run(**slow).stderr == ""


def test_hostile_and_long_names_stay_text_within_80_columns(folder):
    env = Environment(folder / ("x" * 90) / "it's $(touch pwned) \x1b[2J")
    env.torch(targets="sm_50")
    for name in "first_extension", "second_extension", "third_extension", "fourth_extension", "fifth_extension":
        env.extension(name)
    text = run(env.prefix, "--gpu", "h100", "-v").stdout
    assert "\x1b" not in text
    assert max(len(line) for line in text.splitlines() if "$'" not in line) <= 80
    command = check(env.prefix, "--gpu", "h100")["arch-not-built"]["commands"][0]
    echoed = subprocess.run(["bash", "-c", "printf '%s\\n' " + command], capture_output=True, text=True, cwd=folder)
    assert echoed.stdout.splitlines()[0] == str(env.python)


def test_a_wrapped_fix_pastes_as_the_same_command(folder):
    env = Environment(folder / ("long" * 25))
    env.torch(targets="sm_50")
    shown = re.search(r"Fix  (.*?)\n\n", run(env.prefix, "--gpu", "h100").stdout, re.S)[1]
    words = subprocess.run(["bash", "-c", "echo " + shown], capture_output=True, text=True).stdout.strip()
    assert words == check(env.prefix, "--gpu", "h100")["arch-not-built"]["commands"][0]


def test_json_survives_names_that_are_not_utf8(folder):
    assert check(os.fsdecode(bytes(folder) + b"/\xff\xfe")).exit == 2


def test_only_listed_variables_are_recorded():
    assert "hunter2" not in run("--format", "json", HF_TOKEN="hunter2", CUDA_SECRET="hunter2").stdout


def test_a_report_that_cannot_be_written_is_no_pass():
    with open("/dev/full", "w") as full:
        assert (
            subprocess.run([BINARY], env=environment_with({}), stdout=full, stderr=subprocess.DEVNULL).returncode == 2
        )


def test_every_code_has_a_page_that_fits_and_a_rule():
    sources = "".join(path.read_text() for path in [*SOURCE.glob("[sp]r*/**/*.cpp"), *(SOURCE / "data").glob("*.toml")])
    listing = run("explain").stdout
    for code in CODES:
        page = run("explain", code).stdout
        assert page.startswith(code + "\n")
        assert max(map(len, page.splitlines())) <= 80
        assert f'"{code}"' in sources
        assert code in listing
    assert "arch-not-built" in run("explain", "arch-not-bilt").stderr


def test_every_help_has_an_example():
    commands = re.findall(r"^  ([a-z]+)  ", run("--help").stdout.split("Example")[0], re.M)
    assert len(commands) >= 3
    for command in commands:
        assert "Example" in run(command, "--help").stdout


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/task\n",
            {"job/memory.max": "1073741824", "job/task/memory.max": "max", "job/cpu.max": "50000 100000"},
        ),
        (
            "4:memory:/job/task\n3:cpu,cpuacct:/job\n",
            {
                "memory/job/memory.limit_in_bytes": "1073741824",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_limits_come_from_every_cgroup_above(machine, membership, files):
    write(machine.root / "proc/self/cgroup", membership)
    for name, value in files.items():
        write(machine.root / "sys/fs/cgroup" / name, value + "\n")
    facts = check(GPUREADY_SYSROOT=machine.root, LOADEDMODULES="gcc/12:cuda/12.1").json["facts"]
    assert (facts["node"]["limits"]["cores"], facts["node"]["limits"]["memory_bytes"]) == (1, 1 << 30)
    assert (facts["node"]["host"]["system"], facts["node"]["host"]["cpu_model"]) == ("Rocky Linux 8.9", "Test CPU")
    assert [module["name"] for module in facts["launches"][0]["modules"]] == ["gcc/12", "cuda/12.1"]


def test_the_binary_carries_no_search_path_and_no_cxx_library():
    dynamic = subprocess.run(
        ["readelf", "-d", "--dyn-syms", "-W", BINARY], capture_output=True, text=True, check=True
    ).stdout
    assert not re.search(r"RPATH|RUNPATH|libstdc\+\+|libz\.|libfmt", dynamic)
    if "conda" in os.environ.get("GPUREADY_CXX", "") and BUILD.name == "build":
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", dynamic))) <= 28


@pytest.mark.parametrize(
    ("call", "status", "told"),
    [
        ("chek", 2, "The nearest command is check"),
        ("help job", 0, "--template"),
        ("version", 0, "gpuready 0."),
        ("slurm-1.out", 2, "gpuready explain"),
        ("--gpu a10O", 2, "The nearest name"),
        ("--gpu none --gpu a100", 2, "no other GPU"),
        ("--gpu a100 --driver 5500", 2, "no driver version"),
        ("--gpu a100 --require xpu", 1, "accelerator-required"),
        ("--gpu a100 --require cuda", 0, "no-gpu-software"),
        ("device --require cdua", 2, "none of cuda"),
    ],
)
def test_slips(folder, call, status, told):
    (folder / "slurm-1.out").write_text("done")
    result = run(*call.split(), cwd=folder)
    assert (result.returncode, told in result.stdout + result.stderr) == (status, True), result
