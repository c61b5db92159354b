"""HTML and Markdown, environments that others are to use, and the pages of the codes."""

import html.parser
import os
import re
import shutil
import subprocess

import pytest

from tests.support.environments import Environment, write
from tests.support.running import BINARY, CODES, SOURCE, check, environment_with, fake, run

HOSTILE = "<img src=x onerror=\"document.title='owned'\">|`[a](b)`&amp;"


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(folder):
    env = Environment(folder / HOSTILE)
    env.torch(targets="sm_50")
    return [env.prefix], {"LD_LIBRARY_PATH": fake("cuda"), "FAKE_CUDA": "devices=2 name=</td><script>alert(1)</script>"}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium")
@pytest.mark.parametrize("command", ["check", "compare"])
def test_hostile_names_stay_text_in_a_browser(hostile, folder, command):
    arguments, variables = hostile
    if command == "compare":
        run(*arguments, "--save", folder / f"{HOSTILE}.json", **variables)
        run("--save", folder / "b.json")
        arguments = [folder]
    page = write(folder / "page.html", run(command, *arguments, "--format", "html", **variables).stdout)
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder}/profile",
    ]
    shown = Page(
        subprocess.run([*browser, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120).stdout
    )
    assert ("img" in shown.tags, shown.tags.count("script"), "link" in shown.tags) == (False, 1, False)
    assert all(text in shown.text for text in ("gpuready report", HOSTILE, "<script>alert(1)</script>"))


def test_markdown(hostile):
    arguments, variables = hostile
    result = run(*arguments, "--format", "markdown", **variables)
    prose = "".join(result.stdout.split("```")[::2])
    assert (result.returncode, "### FAIL arch-not-built" in prose, "\\<img" in prose) == (1, True, True)
    assert "<" not in prose.replace("\\<", "")


def test_the_picture_has_hidden_tiles(machine):
    text = run(
        "--format",
        "html",
        GPUREADY_SYSROOT=machine.intel().root,
        ZE_AFFINITY_MASK="1,2,3",
        ZE_ENABLE_ALT_DRIVERS=None,
        LD_LIBRARY_PATH=write(machine.root / "broken/libze_loader.so.1").parent,
    ).stdout
    assert [words in text for words in ("tile 0: hidden", "tile 1: XPU 0", "Card 1: ")] == [True] * 3


def test_a_shared_environment_that_others_cannot_read(folder):
    env = Environment(folder / "workshop/envs/gpu")
    env.torch()
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)

    def closed(*options):
        result = check(env.prefix, "--gpu", "a100", *options)
        return result.text("others-cannot-read") if "others-cannot-read" in result.codes else ""

    # The test's own Python may be in a private home.
    for name in env.prefix.glob("bin/python*"):
        name.unlink()
        write(name, "#!/bin/sh\n").chmod(0o755)
    assert closed() == ""
    (env.site / "nvidia/cudnn/lib/libcudnn_graph.so.9").chmod(0o600)
    assert "libcudnn_graph" in closed("--shared")
    (folder / "workshop").chmod(0o700)
    (env.site / "torch").chmod(0o700)
    assert "site-packages/torch." in closed()
    subprocess.run(check(env.prefix)["others-cannot-read"]["commands"][0], shell=True, check=True)
    assert closed("--shared") == ""


@pytest.mark.parametrize("place", ["env", "course/u1234567/env"])
def test_a_private_environment_is_its_owners_business(folder, place):
    env = Environment(folder / place)
    env.torch()
    subprocess.run(["chmod", "-R", "go-rwx", env.prefix], check=True)
    assert check(env.prefix, "--gpu", "a100", HOME="/proc/u1234567").problems == []


def test_a_disk_that_is_nearly_full(torch_env, folder):
    if os.geteuid() != 0 or subprocess.run(["unshare", "-m", "mount", "-t", "tmpfs", "none", folder]).returncode != 0:
        pytest.skip("needs root, for a small file system")
    script = 'mkdir small && mount -t tmpfs -o size=20m none small && cp -a env small && "$0" small/env; cat /dev/zero >small/filler; echo THEN; "$0" small/env'
    before, after = subprocess.run(
        ["unshare", "-m", "sh", "-c", script, BINARY],
        cwd=folder,
        env=environment_with({}),
        capture_output=True,
        text=True,
    ).stdout.split("THEN")
    assert ("disk-full" in before, "WARN  disk-full" in after) == (False, True)


def test_every_code_with_a_page_is_named_in_a_test():
    paths = [path for name in ("cli", "unit", "cases") for path in (SOURCE / "tests" / name).rglob("*")]
    texts = [path.read_text() for path in paths if path.suffix in (".py", ".cpp", ".hpp", ".tsv")]
    assert CODES
    # As whole words, since some codes begin with another.
    assert CODES - {word for text in texts for word in re.findall(r"[\w-]+", text)} == set()
