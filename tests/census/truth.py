"""Finds what really happens to a package, whole and broken. It never asks gpuready."""

import random
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from tests.census.breaking import broken
from tests.census.contents import Contents, collapsed, is_record, name_in, read_contents, requirements
from tests.census.importing import Outcome, really
from tests.census.installing import InstallError, install_twin
from tests.census.packages import TWINS, Package
from tests.census.store import Result, Store, unshared_bytes
from tests.support.real import REAL

CUOBJDUMP = REAL / "cuobjdump-13/bin/cuobjdump"
LARGEST_DUMPED_BYTES = 300 << 20
TRIES = 3
Breakage = dict[str, Any]


def own_files(package: Package, contents: Contents) -> set[str]:
    names = [name_in(package.install[0]), *(package.judged_as if package.gpu == "own" else [])]
    return {file for name in names if name in contents for file in contents[name].files}


def device_code(store: Store, package: Package, contents: Contents) -> list[str] | None:
    """Such as sm_80 and compute_90, in its own libraries. None if they were not read."""
    paths = [store.prefix(package.name) / file for file in own_files(package, contents) if ".so" in file]
    paths = [path for path in paths if path.is_file() and not path.is_symlink()]
    if package.gpu != "own" or not CUOBJDUMP.exists() or sum(p.stat().st_size for p in paths) > LARGEST_DUMPED_BYTES:
        return None
    found = set()
    for path in paths:
        command = ["nice", "-n", "19", str(CUOBJDUMP), "--list-elf", "--list-ptx", str(path)]
        listing = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
        for number, form in re.findall(r"sm_(\w+)\.(cubin|ptx)$", listing, re.M):
            found.add(f"{'sm' if form == 'cubin' else 'compute'}_{number}")
    return sorted(found)


def shuffled(names: set[str], seed: str) -> list[str]:
    return random.Random(seed).sample(sorted(names), len(names))


def lost_libraries(package: Package, contents: Contents, loaded: Outcome) -> Iterator[Breakage]:
    """Plain libraries before Python's compiled modules, and the package's own before those of others."""
    own = own_files(package, contents)
    libraries = {file for file in loaded.libraries if ".so" in file}
    for file in sorted(shuffled(libraries, package.name), key=lambda file: (file in loaded.modules, file not in own)):
        yield {"kind": "library", "what": file, "paths": [file]}


def lost_requirements(package: Package, contents: Contents, loaded: Outcome, kind: str) -> Iterator[Breakage]:
    files = loaded.libraries | loaded.modules
    names = {name for name in requirements(package, contents) - {"python"} if files & set(contents[name].files)}
    for name in shuffled(names, package.name + kind):
        going = [file for file in contents[name].files if kind == "uninstalled" or not is_record(file)]
        yield {"kind": kind, "what": name, "paths": collapsed(going, contents)}


def twins(store: Store, package: Package, contents: Contents) -> Iterator[Breakage]:
    for name in sorted(TWINS.keys() & contents.keys()) if package.manager == "pip" and package.gpu != "no" else []:
        twin, use = TWINS[name]["twin"], f"{package.use}; {TWINS[name]['has_gpu']}"
        if really(store, package, use).error:
            continue
        try:
            install_twin(store, package.name, f"{twin}<={contents[name].version}")
        except InstallError:
            continue
        version = next((store.aside(package.name) / "twin").glob("*.dist-info")).stem.split("-")[1]
        yield {"kind": "twin", "what": f"{twin}=={version}", "paths": [], "use": use}
        return


def try_until_one_fails(store: Store, package: Package, candidates: Iterator[Breakage]) -> Iterator[Breakage]:
    for _, breakage in zip(range(TRIES), candidates, strict=False):
        with broken(store, package.name, breakage):
            error = really(store, package, breakage.get("use", package.use)).error
        yield breakage | {"error": error}
        if error:
            return


def find_truth(store: Store, package: Package) -> Result:
    prefix = store.prefix(package.name)
    contents = read_contents(prefix)
    loaded = really(store, package, package.use)
    truth: Result = {
        "lock": sorted(distribution.pin for distribution in contents.values()),
        "bytes": unshared_bytes(prefix),
        "error": loaded.error,
        "device_code": device_code(store, package, contents),
        "breakages": [],
    }
    if loaded.error:
        return truth
    if package.manager == "conda" and package.python:
        # What the interpreter needs in order to start is not the package's.
        loaded.libraries -= really(store, package, "pass").libraries
    for candidates in (
        lost_libraries(package, contents, loaded),
        lost_requirements(package, contents, loaded, "uninstalled"),
        lost_requirements(package, contents, loaded, "purged"),
        twins(store, package, contents),
    ):
        truth["breakages"] += try_until_one_fails(store, package, candidates)
    return truth
