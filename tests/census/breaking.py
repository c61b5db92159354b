"""Breaks an environment and mends it, by renaming alone: its files are hard links that others share."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.census.store import Store
from tests.support.real import site_of


def overlay(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """The fewest renames that put one folder's files over another's."""
    for path in source.iterdir():
        if path.is_dir() and (target / path.name).is_dir():
            yield from overlay(path, target / path.name)
        else:
            yield path, target / path.name


def mend(store: Store, name: str) -> None:
    """Undoes the renames in the journal, also after a run that was killed."""
    journal = store.aside(name) / "journal"
    if journal.exists():
        for source, target in reversed(json.loads(journal.read_text())):
            if os.path.lexists(target) and not os.path.lexists(source):
                os.rename(target, source)
        journal.unlink()


@contextmanager
def broken(store: Store, name: str, breakage: dict[str, Any]) -> Iterator[None]:
    prefix, aside = store.prefix(name), store.aside(name)
    coming = list(overlay(aside / "twin", site_of(prefix))) if breakage["kind"] == "twin" else []
    going = [prefix / path for path in breakage["paths"]] + [target for _, target in coming]
    renames = [(path, aside / f"taken-{index}") for index, path in enumerate(going) if os.path.lexists(path)] + coming
    (aside / "draft").write_text(json.dumps(renames, default=str))
    (aside / "draft").replace(aside / "journal")
    try:
        for source, target in renames:
            source.rename(target)
        yield
    finally:
        mend(store, name)
