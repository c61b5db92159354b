"""Saves room: a large file that `./dev real` has installed too becomes a hard link to that one."""

import filecmp
import functools
import subprocess
from pathlib import Path

from tests.census.store import Store
from tests.support.real import REAL


def large_files(*folders: Path) -> list[Path]:
    found = subprocess.run(["find", *folders, "-type", "f", "-size", "+512k"], capture_output=True, text=True)
    return [Path(line) for line in found.stdout.splitlines()]


@functools.cache
def installed_by_real() -> dict[tuple[str, int], Path]:
    return {(path.name, path.stat().st_size): path for path in large_files(REAL)}


def share_files(store: Store, prefix: Path) -> None:
    originals = {}
    for path in large_files(prefix):
        status = path.stat()
        original = installed_by_real().get((path.name, status.st_size))
        is_another = original and original.exists() and not original.samefile(path)
        if original and is_another and original.stat().st_dev == status.st_dev and filecmp.cmp(original, path, False):
            originals[status.st_ino] = original
    for path in large_files(prefix, store.root / "cache") if originals else []:
        if original := originals.get(path.stat().st_ino):
            path.unlink()
            path.hardlink_to(original)
