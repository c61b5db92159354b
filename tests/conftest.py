import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.environments import Environment
from tests.support.machines import Machine
from tests.support.running import DEFAULT_VARIABLES
from tests.support.slurm import Slurm


@pytest.fixture
def folder():
    """Unlike tmp_path, an ordinary user can enter it."""
    path = Path(tempfile.mkdtemp(prefix="gpuready-")).resolve()
    path.chmod(0o755)
    yield path
    subprocess.run(["chmod", "-R", "u+rwX", path], check=False)
    shutil.rmtree(path)


@pytest.fixture(autouse=True, scope="session")
def no_trace_of_this_machine():
    with tempfile.TemporaryDirectory(prefix="gpuready-") as root:
        Path(root).chmod(0o755)
        DEFAULT_VARIABLES["GPUREADY_SYSROOT"] = Machine(Path(root)).root
        yield


@pytest.fixture
def machine(folder):
    return Machine(folder / "root")


@pytest.fixture
def env(folder):
    return Environment(folder / "env")


@pytest.fixture
def torch_env(env):
    env.torch()
    return env


@pytest.fixture(scope="module")
def slurm():
    with tempfile.TemporaryDirectory() as name:
        cluster = Slurm(Path(name))
        yield cluster
        cluster.stop()
