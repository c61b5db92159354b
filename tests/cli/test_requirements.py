"""Python's `packaging` is the oracle for which versions a requirement allows."""

import random
import subprocess

from packaging.requirements import Requirement

from tests.support.running import BINARY


def test_a_version_is_refused_only_if_pip_would_refuse_it():
    chance = random.Random(1)

    def version(suffixes):
        release = ".".join(chance.choices(["0", "1", "2", "10"], k=chance.randint(2, 3)))
        return release + chance.choice(suffixes)

    def specifier(suffixes):
        operator = chance.choice(["==", "!=", "<", "<=", ">", ">=", "~="])
        return operator + version([*suffixes, ".*"] if operator in ("==", "!=") else suffixes)

    lines = []
    for suffixes in [""], ["", "rc1", "rc2", ".post1", ".dev3"]:
        for _ in range(3000):
            specifiers = ", ".join(specifier(suffixes) for _ in range(chance.randint(1, 2)))
            text = chance.choice(["a{}", "a ({})", "a[x] {} ; os_name == 'posix'"]).format(specifiers)
            installed = version(suffixes) + chance.choice(["", "+cu124"])
            is_allowed = Requirement(text).specifier.contains(installed, prereleases=True)
            if is_allowed or suffixes == [""]:
                lines.append(f"{text}|{installed}|{'yes' if is_allowed else 'no'}\n")
    command = [BINARY.parent / "tests/unit_tests", "requirements agree with packaging"]
    result = subprocess.run(command, input="".join(lines), capture_output=True, text=True)
    assert (result.returncode, f"{len(lines)} assertions" in result.stdout) == (0, True), result.stdout[:3000]
