"""The cache may only ever make the same answer come sooner."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.environments import write
from tests.support.native import link
from tests.support.running import BINARY, check, environment_with, fake

A100 = ("--gpu", "a100", "--driver", "550")


@pytest.fixture
def cached(torch_env, folder):
    """check() with a home, on an environment that is old enough to be cached."""
    torch_env.extension("flash_attn")
    for name in "home", "path", "spare":
        (folder / name).mkdir()
    link(folder / "spare/libnvJitLink.so.12", version="libnvJitLink.so.12")
    time.sleep(3.1)

    def checked(*arguments, **variables):
        return check(
            torch_env.prefix,
            *A100,
            *arguments,
            **{"HOME": folder / "home", "LD_LIBRARY_PATH": folder / "path"} | variables,
        )

    return checked


def answer_in(report):
    return report.json["findings"], report.json["facts"]["launches"][0]["software"]


def entries(folder):
    return list((folder / "home/.cache/gpuready").glob("*"))


def test_a_hit_is_the_same_answer_and_every_change_is_a_miss(cached, torch_env, folder):
    fresh = cached("--no-cache")
    assert not entries(folder)
    assert answer_in(cached()) == answer_in(fresh)
    [entry] = entries(folder)
    written = entry.stat().st_ino
    assert answer_in(cached()) == answer_in(fresh)
    assert entry.stat().st_ino == written
    assert cached("--gpu", "b200").exit == 1
    assert cached(LD_LIBRARY_PATH=folder / "spare").problems == ["fail library-shadowed"]
    # A file where there was none.
    shutil.copy(folder / "spare/libnvJitLink.so.12", folder / "path")
    assert cached().problems == ["fail library-shadowed"]


def test_a_change_that_keeps_size_and_time_is_seen(cached, torch_env):
    assert cached().status == "pass"
    library = torch_env.site / "torch/lib/libc10.so"
    before = library.stat()
    library.write_bytes(library.read_bytes().replace(b"SourceLocation", b"SourceLocatiom"))
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cached().problems == ["fail extension-mismatch"]


def test_many_writers_a_damaged_entry_and_a_useless_home(cached, torch_env, folder):
    expected = cached("--no-cache").json["findings"]
    with ThreadPoolExecutor(32) as pool:
        assert all(result.json["findings"] == expected for result in pool.map(lambda _: cached(), range(64)))
    [entry] = entries(folder)
    content = entry.read_bytes()
    for damaged in b"", content[:-9], content.replace(b"2.5.1", b"9.9.9"):
        entry.write_bytes(damaged)
        assert cached().json["findings"] == expected
    entry.unlink()
    variables = environment_with({"HOME": folder / "home"})
    full = subprocess.run(
        ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", BINARY, torch_env.prefix, *A100],
        env=variables,
        capture_output=True,
    )
    assert (full.returncode, full.stderr, entries(folder)) == (0, b"", [])
    assert cached(HOME=write(folder / "file")).status == "pass"
    assert cached(HOME="/", ordinary=True).status == "pass"


def test_a_slow_file_system_is_not_checked_rather_than_failed(torch_env):
    slow = {
        "LD_PRELOAD": fake("slow_files") + "/slow_files.so",
        "SLOW_FILES_UNDER": torch_env.prefix,
        "SLOW_FILES_MICROSECONDS": 900000,
    }
    if b"__asan_init" in BINARY.read_bytes():
        pytest.skip("the sanitizer's own file functions come before a preload")
    result = check(torch_env.prefix, *A100, "--timeout", "1", **slow)
    assert (result.exit, result.status, result.codes[0]) == (0, "not_checked", "probe-incomplete")
