"""The census, on a sample of small real packages."""

import json
import subprocess
import sys

import pytest

from tests.support.running import SOURCE

SAMPLE = """\
batch\tname\tmanager\tstack\tinstall\tuse\tgpu\tjudged_as
1\tjinja2\tpip\tsystem\tjinja2==3.1.6\timport jinja2\tno\t-
1\tpyzmq\tpip\tsystem\tpyzmq==27.1.0\timport zmq\tno\t-
2\tsix\tpip\tsystem\tsix==1.17.0\timport six\tno\t-
"""


def census(folder, *arguments):
    command = [SOURCE / "tests/census/without-toolkit", sys.executable, "-B", "-m", "tests.census", "--free=0"]
    options = ["--list", folder / "sample.tsv", "--folder", folder / "census"]
    done = subprocess.run([*command, *options, *arguments], cwd=SOURCE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if any(words in done.stderr for words in ("Failed to fetch", "Failed to establish a new connection")):
        pytest.skip("no package index is reachable")
    assert "could not be installed" not in done.stderr, done.stderr
    return done.stdout


def test_a_sample_is_broken_mended_and_scored(folder):
    def result(name):
        return json.loads((folder / f"census/results/{name}.json").read_text())

    def errors(name):
        return {breakage["kind"]: breakage["error"] for breakage in result(name)["breakages"]}

    def files():
        return {path: path.lstat().st_ino for path in (folder / "census/envs").rglob("*")}

    (folder / "sample.tsv").write_text(SAMPLE)
    census(folder, "--prepare")
    whole = files()
    assert "cannot open shared object file" in errors("pyzmq")["library"]
    assert "No module named 'markupsafe'" in errors("jinja2")["uninstalled"]
    assert "No module named 'markupsafe'" in errors("jinja2")["purged"]

    score = census(folder, "--batch", "1")
    assert "Healthy installs without a false FAIL 2/2" in " ".join(score.split())
    assert census(folder, "--again") == score
    assert "verdict" not in result("six")
    assert files() == whole
