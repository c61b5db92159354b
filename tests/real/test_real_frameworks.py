"""--deep with real frameworks, on the CPU."""

import pytest

from tests.support.real import REAL
from tests.support.running import check, fake


@pytest.mark.parametrize(
    "name",
    ["conda-torch-cpu", "pip-torch-1.3", "pip-torch-2.16", "pip-tensorflow-2.4", "pip-tensorflow-2.20", "pip-jax"],
)
def test_each_computes_on_the_cpu(name):
    assert "matmul and convolution right on the CPU" in check(REAL / name, "--deep")["framework-works"]["summary"]


def test_cupy_imports(folder):
    assert "cupy imports" in check(REAL / "pip-cupy-numba", "--deep", HOME=folder)["framework-works"]["summary"]


def test_a_cpu_build_beside_a_gpu_has_fallen_back():
    result = check(REAL / "conda-torch-cpu", "--deep", LD_LIBRARY_PATH=fake("cuda"))
    assert (result.exit, result.problems) == (1, ["fail cpu-only-build", "fail framework-on-cpu"])
