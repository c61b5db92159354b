"""Where tests/real/install puts things."""

from pathlib import Path

from tests.support.running import SOURCE

REAL = SOURCE / ".deps/real"


def site_of(prefix: Path) -> Path:
    return next(path for path in prefix.glob("lib/python3.*/site-packages") if not path.parent.is_symlink())
