"""The census's folder: an environment and a result for each package, and the room that they take."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Result = dict[str, Any]
MOST_BYTES = 22 << 30


def files_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if not path.is_symlink() and path.is_file())


def unshared_bytes(prefix: Path) -> int:
    """Of the files that nothing else but the cache links to."""
    return sum(status.st_size for status in map(Path.stat, files_in(prefix)) if status.st_nlink <= 2)


@dataclass
class Store:
    root: Path

    def prefix(self, name: str) -> Path:
        return self.root / "envs" / name

    def aside(self, name: str) -> Path:
        """Holds its CPU twin, and the files that a breakage took."""
        return self.root / "aside" / name

    def is_installed(self, name: str) -> bool:
        return (self.aside(name) / "installed").exists()

    def holds_stack(self, stack: str) -> bool:
        return any(stamp.read_text() == stack for stamp in self.root.glob("aside/*/installed"))

    def remove(self, name: str) -> None:
        for folder in self.aside(name), self.prefix(name):
            shutil.rmtree(folder, ignore_errors=True)

    def load(self, name: str) -> Result | None:
        path = self.root / "results" / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def save(self, result: Result) -> None:
        draft = self.root / "results" / f"{result['name']}.draft"
        draft.parent.mkdir(exist_ok=True)
        draft.write_text(json.dumps(result, indent=1))
        draft.replace(draft.with_suffix(".json"))

    def conda_caches(self) -> list[Path]:
        """A recent micromamba has one for each channel and platform."""
        return [self.root / "cache/conda/pkgs", *self.root.glob("cache/conda/pkgs/http*/*/*/*")]

    def prune_cache(self) -> None:
        """Removes each unpacked package that nothing links to."""
        unpacked = [info.parent for cache in self.conda_caches() for info in cache.glob("*/info")]
        for folder in [*self.root.glob("cache/uv/archive-v0/*"), *unpacked]:
            if all(file.stat().st_nlink == 1 for file in files_in(folder)):
                shutil.rmtree(folder)

    def make_room(self, least_free_bytes: int) -> None:
        """Removes the largest environments, but not their results."""
        kept = [self.load(stamp.parent.name) for stamp in self.root.glob("aside/*/installed")]
        queue = sorted(filter(None, kept), key=lambda result: result["bytes"])
        while sum(r["bytes"] for r in queue) > MOST_BYTES or shutil.disk_usage(self.root).free < least_free_bytes:
            if not queue:
                raise SystemExit(f"The census needs {least_free_bytes >> 20} MiB free in {self.root}.")
            self.remove(queue.pop()["name"])
            self.prune_cache()
