"""A quick run of every fuzz target, on its seeds and on what fuzzing has found. `./dev fuzz` is the long one."""

import subprocess

from tests.fuzz.seeds import FIXTURES, make_seeds
from tests.support.running import BUILD, environment_with


def test_no_parser_crashes(folder):
    for target, seeds in make_seeds(folder).items():
        found = sorted((FIXTURES / "fuzz").glob(f"{target}-*"))
        result = subprocess.run(
            [BUILD / "tests/fuzz", *seeds, *found],
            env=environment_with({"FUZZ_TARGET": target}),
            cwd=folder,
            capture_output=True,
            timeout=600,
        )
        assert result.returncode == 0, (target, result.stderr[-3000:].decode(errors="replace"))
