"""--deep with a miniature PyTorch that computes in plain Python. tests/real has the real frameworks."""

import pytest

from tests.support.environments import FAKE_TORCH, write
from tests.support.running import check, fake


@pytest.fixture
def deep(torch_env):
    write(torch_env.site / "torch/__init__.py", FAKE_TORCH)

    def checked(behaviour="", *arguments, devices=2, **variables):
        return check(
            torch_env.prefix,
            "--deep",
            *arguments,
            FAKE_TORCH=behaviour,
            LD_LIBRARY_PATH=fake("cuda"),
            FAKE_CUDA=f"devices={devices}",
            **variables,
        )

    return checked


def test_each_device_is_proved(deep, folder):
    write(folder / "torch.py", "raise SystemExit('the current folder was searched')")
    result = deep(cwd=folder)
    assert (result.status, result["framework-works"]["summary"]) == (
        "pass",
        "torch: matmul and convolution right on cuda:0 and cuda:1",
    )


@pytest.mark.parametrize(
    ("behaviour", "code", "words"),
    [
        ("blind", "framework-on-cpu", "sees no GPU"),
        ("strays", "framework-on-cpu", "computed on cpu"),
        ("wrong", "framework-wrong", "of a convolution wrongly on cuda:0"),
        ("raises", "framework-failed", "the convolution on cuda:0\nPython said: RuntimeError: cuDNN error"),
        ("crashes", "framework-failed", "the import\nPython said: Python ended with status 134"),
    ],
)
def test_faults(deep, behaviour, code, words):
    result = deep(behaviour)
    assert (result.exit, result.problems, words in result.text(code)) == (1, [f"fail {code}"], True)


def test_a_hang_is_not_a_pass(deep):
    assert "running torch did not finish" in deep("hangs", "--timeout", 2).text("probe-incomplete")


def test_gpus_that_are_not_the_jobs_are_hidden(deep):
    assert "on the CPU" in deep(SLURM_JOB_ID=1)["framework-works"]["summary"]
    assert deep("", "--gpu", "a100", "--driver", 550)["framework-works"]["status"] == "not_checked"


def test_nothing_is_run_unless_asked(deep, torch_env):
    assert check(torch_env.prefix, FAKE_TORCH="crashes", LD_LIBRARY_PATH=fake("cuda")).status == "pass"
