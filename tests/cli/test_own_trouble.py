"""gpuready's own trouble neither stops a job nor hangs it."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.support.environments import write
from tests.support.native import link
from tests.support.running import BINARY, IS_SANITIZED, check, environment_with, fake, run

GPU = {"LD_LIBRARY_PATH": fake("cuda")}
ECHO = ["--", "echo", "started"]
needs_preload = pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer's own functions come before a preload")


def starts_unless_strict(*options, told, **variables):
    result = run("run", *options, *ECHO, **GPU | variables)
    assert (result.returncode, result.stdout, result.stderr.count("\n"), told in result.stderr) == (
        0,
        "started\n",
        1,
        True,
    ), result.stderr
    result = run("run", "--strict", *options, *ECHO, **GPU | variables)
    assert (result.returncode in (1, 2), result.stdout, "not started" in result.stderr) == (True, "", True)


def hung(folder):
    return {
        "LD_PRELOAD": fake("slow_files") + "/slow_files.so",
        "SLOW_FILES_UNDER": folder,
        "SLOW_FILES_MICROSECONDS": 900_000_000,
    }


def test_a_mistake_in_any_configuration(folder):
    typo = write(folder / ".config/gpuready/config.toml", 'suport = "x"\n')
    starts_unless_strict(told="did you mean support", HOME=folder)
    starts_unless_strict("--config", typo, "--require", "cuda", told="config.toml:1")
    starts_unless_strict(told="does not exist", GPUREADY_SITE_CONFIG=folder / "absent.toml")
    assert json.loads(run("run", "--format", "json", *ECHO, HOME=folder).stderr)["status"] == "not_checked"
    assert run("check", HOME=folder).returncode == 2


@needs_preload
def test_a_hung_home_or_tmpdir(folder):
    starts_unless_strict("--timeout", 1, told="config.toml did not finish", HOME=folder, **hung(folder))
    starts_unless_strict("--timeout", 1, told="TMPDIR", TMPDIR=folder, RANK=0, LOCAL_RANK=0, **hung(folder))


@needs_preload
def test_every_command_with_a_timeout_keeps_it(folder):
    assert check(folder / "env", "--timeout", 1, **hung(folder)).codes == ["probe-incomplete"]
    assert "NOT CHECKED  probe-incomplete" in run("--timeout", 1, HOME=folder, **hung(folder)).stdout
    assert run("--save", folder / "a.json", "--timeout", 1, **hung(folder)).returncode == 2
    assert run("job", "--timeout", 1, "--template", folder / "a.sh", **hung(folder)).returncode == 2


def test_a_slow_reader_of_the_report_is_no_stall(folder):
    script = write(
        folder / "job.sh", "#!/bin/bash\n" + "".join(f"true\n#SBATCH --comment={'x' * 280}{n}\n" for n in range(50))
    )
    command = [BINARY, *[script] * 10, "--timeout", "1", "--format", "json"]
    with subprocess.Popen(command, env=environment_with({}), stdout=subprocess.PIPE, pipesize=4096) as process:
        time.sleep(2)
        assert "directive-lost" in str(json.loads(process.stdout.read()))


@needs_preload
def test_a_crash_in_its_own_code(folder):
    crash = link(folder / "crash.so", source="int gethostname(void) { return *(volatile int*)0; }")
    starts_unless_strict(told="signal 11", LD_PRELOAD=crash, RANK=0, LOCAL_RANK=0)


@needs_preload
def test_a_crash_of_its_own_in_a_drivers_worker(folder):
    crash = link(folder / "crash.so", source="int dlinfo(void) { return *(volatile int*)0; }")
    result = run("run", "--require", "cuda", *ECHO, LD_PRELOAD=crash, **GPU)
    assert (result.stdout, "fault in gpuready" in result.stderr) == ("started\n", True)


@pytest.mark.parametrize(
    ("script", "code"), [("crash=cuInit", "driver-crashed"), ("hang=cuLaunchKernel", "driver-hung")]
)
def test_the_drivers_own_trouble_still_stops_it(script, code):
    result = run("run", "--timeout", 2, *ECHO, FAKE_CUDA=script, **GPU)
    assert (result.returncode, result.stdout, code in result.stderr) == (3, "", True)


def test_a_report_that_cannot_be_saved(folder):
    precious = write(folder / "config.json", '{"epochs": 90}')
    for path in precious, "/proc/nonexistent/a.json":
        assert run("run", "--save", path, *ECHO).stdout == "started\n"
        assert run("run", "--strict", "--save", path, *ECHO).returncode == 2
    assert precious.read_text() == '{"epochs": 90}'
    os.mkfifo(folder / "unread")
    assert run("run", "--timeout", 2, "--save", folder / "unread", *ECHO).stdout == "started\n"


def test_a_suspension_past_the_deadline(folder):
    variables = environment_with(GPU | {"FAKE_CUDA": f"sms=1 delay=cuInit:1000 log={folder}/calls"})
    with subprocess.Popen(
        [BINARY, "run", "--timeout", "3", *ECHO], env=variables, stderr=subprocess.PIPE, process_group=0
    ) as job:
        while not (folder / "calls").exists():
            time.sleep(0.01)
        os.killpg(job.pid, signal.SIGSTOP)
        time.sleep(4)
        os.killpg(job.pid, signal.SIGCONT)
        assert (b"gpuready PASS" in job.stderr.read(), job.wait()) == (True, 0)
