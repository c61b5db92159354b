"""The real import: as an ordinary user, without a network, and with a driver's libraries as on a GPU node."""

import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.census.packages import Package
from tests.census.store import Store
from tests.support.real import REAL
from tests.support.running import NOBODY, TOOLKIT, environment_with

DRIVER = REAL / "driver-595/cuda-compat"
NVML = TOOLKIT / "lib/stubs/libnvidia-ml.so"
ACTIVATE = 'for file in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ ! -e "$file" ] || . "$file"; done >/dev/null'
LIST_MODULES = """
import sys
with open("modules", "w") as out:
    for module in list(sys.modules.values()):
        try: print(object.__getattribute__(module, "__dict__")["__file__"], file=out)
        except Exception: pass
"""


@dataclass
class Outcome:
    """An error if it failed, and which of the environment's files it loaded."""

    error: str | None
    libraries: set[str]
    modules: set[str]


def confined() -> list[str]:
    if os.geteuid():
        return ["unshare", "--map-current-user", "--net"]
    return ["unshare", "--net", "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def share_bytecode(store: Store, package: Package) -> Path:
    """Keeps bytecode out of the environment, and compiles a stack's modules once for all of its packages."""
    root = store.root / "bytecode"
    shared = root / package.stack
    link = root / store.prefix(package.name).relative_to("/")
    for folder in shared, link.parent:
        folder.mkdir(parents=True, exist_ok=True)
    for folder in root, shared, root / store.root.relative_to("/"):
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
    if not link.is_symlink():
        link.symlink_to(shared)
    return root


def within(prefix: Path, paths: list[str]) -> set[str]:
    resolved = (os.path.realpath(path) for path in paths if path.startswith("/"))
    return {path.removeprefix(f"{prefix}/") for path in resolved if path.startswith(f"{prefix}/")}


def really(store: Store, package: Package, use: str) -> Outcome:
    prefix = store.prefix(package.name)
    command = use[2:] if use.startswith("$ ") else shlex.join(["python", "-c", use + LIST_MODULES])
    with tempfile.TemporaryDirectory(prefix="census-") as name:
        home = Path(name)
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
        (home / "driver").mkdir()
        (home / "driver/libnvidia-ml.so.1").symlink_to(NVML)
        variables = {
            "PATH": f"{prefix}/bin:/usr/bin:/bin",
            "CONDA_PREFIX" if package.manager == "conda" else "VIRTUAL_ENV": prefix,
            "HOME": home,
            "TMPDIR": home,
            "LD_LIBRARY_PATH": f"{DRIVER}:{home}/driver",
            "PYTHONPYCACHEPREFIX": share_bytecode(store, package),
            "OPENBLAS_CORETYPE": os.environ.get("OPENBLAS_CORETYPE"),
        }
        script = f"{ACTIVATE}; LD_DEBUG=files LD_DEBUG_OUTPUT=$HOME/trace exec {command}"
        done = subprocess.run(
            ["nice", "-n", "19", *confined(), "timeout", "--verbose", "-k5", "300", "bash", "-c", script],
            env=environment_with(variables),
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        trace = "".join(path.read_text(errors="replace") for path in home.glob("trace.*"))
        modules = "".join(path.read_text() for path in home.glob("modules"))
    said = (done.stderr or done.stdout).replace(f"{prefix}/", "").strip()[-1200:]
    return Outcome(
        (said or f"exit {done.returncode}") if done.returncode else None,
        within(prefix, re.findall(r"calling init: (.*)", trace)),
        within(prefix, modules.splitlines()),
    )
