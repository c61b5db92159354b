"""Installs a package with uv or micromamba. Nothing is built from source."""

import os
import subprocess
import sys
from pathlib import Path

from tests.census.packages import Package
from tests.census.store import Store
from tests.support.real import REAL


class InstallError(Exception):
    pass


def call(store: Store, *command: object, text: str = "", **variables: str) -> None:
    cache = store.root / "cache"
    settings = {
        "MAMBA_ROOT_PREFIX": f"{cache}/conda",
        "CONDA_PKGS_DIRS": f"{cache}/conda/pkgs",
        "UV_CACHE_DIR": f"{cache}/uv",
        "UV_NATIVE_TLS": "1",
        "UV_HTTP_TIMEOUT": "600",
    }
    done = subprocess.run(
        ["nice", "-n", "19", *map(str, command)],
        env=os.environ | settings | variables,
        input=text,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise InstallError((done.stdout + done.stderr)[-1500:])


def uv(store: Store, *arguments: object, text: str = "") -> None:
    program = REAL / "tools/bin/uv"
    if not program.exists():
        program = store.root / "tools/uv/bin/uv"
        if not program.exists():
            call(store, sys.executable, "-m", "venv", program.parents[1])
            call(store, program.with_name("pip"), "install", "--only-binary=:all:", "uv")
    call(store, program, "--quiet", "--no-config", *arguments, text=text)


def conda(store: Store, prefix: Path, *arguments: object) -> None:
    options = ["-y", "--no-pyc", "--repodata-ttl=86400", "--override-channels", "-c", "conda-forge"]
    try:
        call(store, "micromamba", "create", "-p", prefix, *options, *arguments, CONDA_OVERRIDE_CUDA="13.0")
    finally:
        for folder in store.conda_caches():
            for archive in [*folder.glob("*.conda"), *folder.glob("*.tar.bz2")]:
                archive.unlink()


def interpreter(store: Store, version: str | None) -> Path:
    system = Path(f"/usr/bin/python{version}")
    own = store.root / f"tools/python-{version}/bin/python"
    if not system.exists() and not own.exists():
        conda(store, own.parents[1], f"python={version}")
    return system if system.exists() else own


def pip_install(store: Store, name: str, *arguments: object, text: str = "") -> None:
    python = store.prefix(name) / "bin/python"
    uv(store, "pip", "install", "--python", python, "--only-binary=:all:", *arguments, text=text)


def install(store: Store, package: Package, lock: list[str] | None) -> None:
    """With a lock, it installs the very releases whose truth is known."""
    store.remove(package.name)
    prefix = store.prefix(package.name)
    store.aside(package.name).mkdir(parents=True)
    if package.manager == "conda":
        python = [f"python={package.python}"] if package.python else []
        conda(store, prefix, *(lock or [*python, *package.pins, *package.install]))
        return
    uv(store, "venv", "--python", interpreter(store, package.python), prefix)
    if lock:
        pip_install(store, package.name, "--no-deps", *lock)
    else:
        pip_install(store, package.name, "--constraints", "-", *package.install, text="\n".join(package.pins))


def install_twin(store: Store, name: str, specification: str) -> None:
    """Beside the environment, from where a breakage moves it in."""
    pip_install(store, name, "--no-deps", "--target", store.aside(name) / "twin", specification)
