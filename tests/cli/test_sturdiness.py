"""Input past the limits of docs/formats.md, and signals at any moment."""

import os
import resource
import signal
import subprocess
import time

import pytest

from tests.support.environments import write
from tests.support.running import BINARY, BUILD, environment_with, fake, run

GIB = 1 << 30


@pytest.mark.parametrize(
    ("arguments", "start", "size", "words"),
    [
        (["--config"], "format = 1\n", 8 * GIB, "larger than 1 MiB"),
        (["--config"], "a = " + "[" * 100000, 0, "depth"),
        (["job", "--template"], "#!/bin/bash\n", 8 * GIB, "larger than 1 MiB"),
        (["check"], "#!/bin/bash\n", 8 * GIB, "larger than the 4 MiB"),
        (["check"], "#!/bin/bash\n" + "true\n" * 20001, 0, "20,000 lines"),
        (["--node"], '{"schema": 1', 8 * GIB, "larger than the 64 MiB"),
        (["--node"], '{"schema": 1, "nodes": [' + "{}," * 5000000 + "{}]}", 0, "more than"),
        (["--node"], "[" * 1000000, 0, "nested deeper"),
        (["explain"], "timestamp, utilization.gpu [%]\n", 8 * GIB, "larger than the 256 MiB"),
        (
            ["explain"],
            "index, utilization.gpu [%]\n" + "".join(f"{gpu}, 1\n" for gpu in range(300)),
            0,
            "more than 256 GPUs",
        ),
        (["inspect"], "\x7fELF\2\1\1" + "\x7f" * 57, 8 * GIB, "input"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_quick_refusal_under_a_memory_cap(folder, arguments, start, size, words):
    path = write(folder / "input", start)
    os.truncate(path, size or path.stat().st_size)

    def cap():
        # AddressSanitizer reserves terabytes.
        if "sanitize" not in BUILD.name:
            resource.setrlimit(resource.RLIMIT_AS, (GIB // 2, GIB // 2))

    result = subprocess.run(
        [BINARY, *arguments, path], env=environment_with({}), capture_output=True, text=True, preexec_fn=cap, timeout=60
    )
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr


def test_a_deeply_nested_script_is_answered(folder):
    script = write(folder / "job.sh", "#!/bin/bash\n" + "$(" * 500000 + "\n" + "( { " * 200000)
    assert subprocess.run([BINARY, script], env=environment_with({}), capture_output=True, timeout=60).returncode in (
        0,
        1,
    )


def processes_marked(mark):
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{entry}/environ", "rb") as variables:
                found += [entry] * (mark.encode() in variables.read())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("hangs", [False, True])
def test_a_signal_at_any_moment_leaves_nothing(folder, torch_env, ending, hangs):
    write(
        folder / "probe", "#!/bin/sh\nsleep 100 & wait\n" if hangs else "#!/bin/sh\necho '{\"findings\": []}'\n"
    ).chmod(0o755)
    site = write(folder / "site.toml", '[probes.a]\ncommand = "probe"\n')
    home = folder / "home"
    home.mkdir()
    job = {"SLURM_JOB_ID": 1, "SLURM_JOB_GPUS": 0, "SLURMD_NODENAME": "n1", "HOME": home}
    variables = environment_with(
        job | {"LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": "sms=1" + " hang=cuLaunchKernel" * hangs}
    )
    for delay in range(0, 90, 3):
        process = subprocess.Popen(
            [BINARY, torch_env.prefix, "--config", site, "--save", home / "report.json"],
            env=variables,
            stdout=subprocess.DEVNULL,
        )
        time.sleep(delay / 1000)
        process.send_signal(ending)
        assert process.wait(30) in (0, -ending)
    deadline = time.monotonic() + 10
    while processes_marked(f"HOME={home}") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert processes_marked(f"HOME={home}") == []
    assert [path for path in home.rglob(".gpuready-*")] == []
    assert all(path.read_text().endswith("}\n") for path in home.rglob("*.json"))


def under(setting, *arguments, **variables):
    """Through a shell, which can close streams and set limits."""
    command = ["bash", "-c", setting, "bash", BINARY, *map(str, arguments)]
    return subprocess.run(command, env=environment_with(variables), capture_output=True, text=True)


@pytest.mark.parametrize("closed", ["<&- >&-", "<&- 2>&-", ">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_streams_do_not_blame_the_node(folder, closed):
    command = ["run", "--require", "cuda", "--", "touch", folder / "ran"]
    result = under(f'exec "$@" {closed}', *command, LD_LIBRARY_PATH=fake("cuda"))
    assert (result.returncode, (folder / "ran").exists()) == (0, True)


@pytest.mark.parametrize("descriptors", range(9, 22, 2))
def test_too_few_descriptors_are_no_damage(torch_env, descriptors):
    result = under(f'ulimit -n {descriptors}; exec "$@"', torch_env.prefix, "--gpu", "a100", "--no-cache")
    assert "FAIL" not in result.stdout
    assert "fault in gpuready" not in result.stdout


def test_a_deeply_dotted_key_is_refused(folder):
    (folder / "deep.toml").write_text("a." * 200000 + "b = 1")
    assert "10,000 dots" in run("--config", folder / "deep.toml").stderr
