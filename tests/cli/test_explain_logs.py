"""`explain` on a job's log."""

import subprocess
import tomllib

import pytest

from tests.support.running import BINARY, SOURCE, case_rows, environment_with, fake, report, run

PATTERNS = tomllib.loads((SOURCE / "data/log-patterns.toml").read_text())["pattern"]
LINES = case_rows("log-lines.tsv")
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
TIME_LIMIT = "slurmstepd: error: *** JOB 12 ON g07 CANCELLED AT 2026-01-01T10:00:00 DUE TO TIME LIMIT ***"
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n    step()\n'
NOISE = "E external/local_xla/cuda_dnn.cc:9261] Unable to register cuDNN factory: Attempting to register factory"


@pytest.fixture
def explain(folder):
    def explained(log):
        (folder / "job.out").write_bytes(log if isinstance(log, bytes) else log.encode())
        return report("explain", "job.out", cwd=folder)

    return explained


@pytest.mark.parametrize(
    ("line", "code", "status"),
    [
        (NO_KERNEL, "arch-not-built", 1),
        ("nvrtc: error: invalid value for --gpu-architecture (-arch)", "compiler-lacks-gpu", 1),
        ("Error loading CUDA module: CUDA_ERROR_UNSUPPORTED_PTX_VERSION (222)", "ptx-too-new", 1),
        (
            "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 12040)",
            "driver-too-old",
            1,
        ),
        ("Failed to initialize NVML: Driver/library version mismatch", "driver-mismatch", 3),
        (
            "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
            "library-shadowed",
            1,
        ),
        (
            "ImportError: flash_attn_2_cuda.so: undefined symbol: _ZN3c105ErrorC2ENS_14SourceLocationESs",
            "extension-mismatch",
            1,
        ),
        ("ImportError: /lib64/libstdc++.so.6: version `GLIBCXX_3.4.20' not found", "libstdcxx-too-old", 1),
        ("ImportError: /lib64/libm.so.6: version `GLIBC_2.29' not found", "glibc-too-old", 1),
        ("cuCtxCreate returned error 214 (CUDA_ERROR_ECC_UNCORRECTABLE)", "gpu-fault", 3),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", "gpu-out-of-memory", 1),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=12.batch.", "job-out-of-memory", 1),
        ("/var/spool/slurm_script: line 9: 1234 Killed                  python train.py", "job-out-of-memory", 1),
        (TIME_LIMIT, "time-limit", 1),
        ("slurmstepd: error: *** JOB 12 ON g07 CANCELLED AT 2026-01-01T10:00:00 ***", "job-cancelled", 1),
        ("GPU available: False, used: False", "framework-on-cpu", 1),
    ],
)
def test_a_message_and_its_line(explain, line, code, status):
    result = explain(f"starting\n{NOISE}\n{line}")
    assert (result.exit, result.problems, result[code]["subject"]) == (status, [f"fail {code}"], "job.out:3")
    assert "harmless-message" in result.codes


@pytest.mark.parametrize("row", LINES, ids=lambda row: row["code"])
def test_lines_as_programs_print_them(explain, row):
    result = explain("starting\n" + row["line"].replace("\\n", "\n") + "\n")
    assert result[row["code"]]["status"] == row["status"]
    assert result.problems == ([f"{row['status']} {row['code']}"] if row["status"] in ("warn", "fail") else [])


def test_every_code_of_the_table_has_a_line():
    assert {pattern["code"] for pattern in PATTERNS} - {row["code"] for row in LINES} == set()


def test_a_short_text_is_found_at_every_alignment(explain):
    result = explain("".join(f"{'-' * shift}GPU is lost\n".ljust(32) for shift in range(8)))
    assert "Line 1, and 7 more" in result.text("gpu-fault")


@pytest.mark.parametrize(
    ("log", "problem", "line"),
    [
        (
            f"{TRACEBACK}{NO_KERNEL}\nWatchdog caught collective operation timeout\nsrun: error: g07: task 0: Exited with exit code 1\n{TIME_LIMIT}",
            "arch-not-built",
            4,
        ),
        (
            f"{TRACEBACK}KeyError: 'label'\nConnection closed by peer\n{TRACEBACK}ChildFailedError: \n",
            "program-error",
            4,
        ),
        (
            f"{TRACEBACK}RuntimeError: Unable to load cuSPARSE. Is it installed?\nCUDA-enabled jaxlib is not installed. Falling back to cpu.",
            "library-shadowed",
            4,
        ),
        (f"Using device: cpu\nepoch 1\n{TIME_LIMIT}", "framework-on-cpu", 1),
        (
            "line 4: 77 Killed                  python\nslurmstepd: error: Detected 1 oom-kill event(s)",
            "job-out-of-memory",
            2,
        ),
        (
            "Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: cannot open shared object file\nCannot dlopen some GPU libraries.",
            "library-missing",
            2,
        ),
    ],
)
def test_the_root_cause_is_told_alone(explain, log, problem, line):
    result = explain(log)
    assert (result.problems, result[problem]["subject"]) == ([f"fail {problem}"], f"job.out:{line}")


@pytest.mark.parametrize("prefix", ["{:2}: ", "[rank{}]: ", "[default{}]:", "[1,{}]<stderr>:"])
def test_many_ranks_have_one_cause(explain, prefix):
    result = explain(
        "".join(f"{prefix.format(rank)}{line}\n" for line in (TRACEBACK + NO_KERNEL).splitlines() for rank in range(64))
    )
    assert (result.problems, "Line 193, and 63 more from 64 ranks" in result.text("arch-not-built")) == (
        ["fail arch-not-built"],
        True,
    )


@pytest.mark.parametrize(
    "log",
    [
        b"a\n" + b" 50%|####  | 5/10\r" * 200000 + NO_KERNEL.encode() + b"\r\n",
        b"a\n\x1b[1;31m" + NO_KERNEL.replace("kernel", "\x1b[0mkernel").encode(),
        bytes(range(256)) + b"\xff" * 262000 + NO_KERNEL.encode(),
        f"a\r\n{NO_KERNEL}\r\n".encode("utf-16"),
    ],
    ids=["progress", "colour", "binary", "utf-16"],
)
def test_clutter_does_not_disturb_it(explain, log):
    result = explain(log)
    assert (result["arch-not-built"]["subject"], NO_KERNEL in result.text("arch-not-built")) == ("job.out:2", True)


@pytest.mark.parametrize(
    "log", ["", f"{NOISE}\nCould not load dynamic library 'libnvinfer.so.7'; cannot open shared object file\ndone\n"]
)
def test_no_cause_is_no_pass(explain, log):
    result = explain(log)
    assert (result.exit, result.status, result["log-no-cause"]["subject"]) == (0, "not_checked", "job.out")


def test_gpureadys_own_words(explain, torch_env):
    stopped = run("run", "--", "true", LD_LIBRARY_PATH=fake("cuda"), FAKE_CUDA="compute=nothing").stderr
    assert (explain(stopped).exit, explain(stopped).problems) == (3, ["fail matmul-wrong"])
    torch_env.extension("unused", targets="sm_50")
    warned = run("run", "--", torch_env.python, "-V", LD_LIBRARY_PATH=fake("cuda")).stderr
    assert ("no kernel image" in warned, explain(warned).problems) == (True, [])


def test_stdin():
    result = subprocess.run(
        [BINARY, "explain", "-"],
        input=f"\x1b]0;x\x07{NO_KERNEL}",
        env=environment_with({}),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, "FAIL  arch-not-built" in result.stdout, "\x07" in result.stdout) == (1, True, False)


@pytest.mark.parametrize(
    "log",
    [
        "ERROR: ld.so: object 'libxalt.so' from LD_PRELOAD cannot be preloaded (cannot open shared object file): ignored.",
        "unable to open mca_btl_openib: libibverbs.so.1: cannot open shared object file: No such file or directory (ignored)",
        "UserWarning: Failed to load image Python extension: 'image.so: undefined symbol: _ZN3c1017RegisterOperatorsD1Ev'",
        "/home/u/.bashrc: line 3: fortune: command not found",
        "failed call to cuInit: CUDA_ERROR_NO_DEVICE\nCreated device /job:localhost/replica:0/task:0/device:GPU:0 with 38000 MB",
        "Batch size 512 failed: CUDA out of memory. Trying 256",
        "+ echo 'On RuntimeError: CUDA out of memory, lower --batch'",
        f"Exception ignored in: <function Pool.__del__>\n{TRACEBACK}AttributeError: pack",
    ],
)
def test_what_a_job_survives_is_no_failure_and_no_cause(explain, log):
    assert explain(log + "\nepoch 10\n").exit == 0
    assert explain(f"{log}\nepoch 10\n{TIME_LIMIT}").problems[0] == "fail time-limit"


@pytest.mark.parametrize(
    "log",
    ["Using CPU\r\n", "False\ncpu\n", "[]\nTrue\n[PhysicalDevice(name='/physical_device:CPU:0', device_type='CPU')]\n"],
)
def test_the_tutorials_own_words_for_a_cpu_run(explain, log):
    assert explain(log).problems == ["fail framework-on-cpu"]


def test_noise_hides_nothing_after_a_carriage_return(folder):
    (folder / "log").write_text(f"{NOISE}\r{NO_KERNEL}\n")
    assert report("explain", folder / "log").problems == ["fail arch-not-built"]
