"""Installs real packages, breaks them, and scores gpuready's verdicts against real imports."""

import argparse
import fcntl
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.census.asking import ask
from tests.census.breaking import mend
from tests.census.installing import InstallError, install, install_twin
from tests.census.packages import HERE, Package, read_packages
from tests.census.score import cases_of, misses, table
from tests.census.sharing import share_files
from tests.census.store import Result, Store
from tests.census.truth import find_truth
from tests.support.running import SOURCE


def parse() -> tuple[argparse.Namespace, list[Package]]:
    parser = argparse.ArgumentParser(prog="./dev census", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these packages")
    parser.add_argument("--batch", type=int, action="append", metavar="N", help="only this batch; may be repeated")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--again", action="store_true", help="ask again about what is installed and was asked before")
    mode.add_argument("--prepare", action="store_true", help="find the truth, and do not ask gpuready")
    parser.add_argument("--misses", action="store_true", help="also list each wrong verdict")
    parser.add_argument("--list", type=Path, default=HERE / "packages.tsv", help="another table of packages")
    parser.add_argument("--folder", type=Path, default=SOURCE / ".deps/census", help="where to install")
    parser.add_argument("--free", type=int, default=5, metavar="GB", help="the room to leave on the disk")
    options = parser.parse_args()
    packages = [p for p in read_packages(options.list) if not options.batch or p.batch in options.batch]
    if unknown := set(options.names) - {package.name for package in packages}:
        parser.error(f"no such package: {', '.join(sorted(unknown))}")
    return options, [package for package in packages if not options.names or package.name in options.names]


def known_truth(store: Store, package: Package) -> Result | None:
    result = store.load(package.name)
    return result if result and result["recipe"] == package.recipe else None


def prepare(store: Store, package: Package, free_gb: int) -> Result:
    """Leaves it installed, with its truth saved."""
    result = known_truth(store, package)
    if result and store.is_installed(package.name):
        return result
    needed_gb = min(package.stack_gb, 2) if store.holds_stack(package.stack) else package.stack_gb
    store.make_room((free_gb + needed_gb) << 30)
    print(f"installing {package.name}", file=sys.stderr, flush=True)
    install(store, package, result["lock"] if result else None)
    share_files(store, store.prefix(package.name))
    if result:
        for breakage in result["breakages"]:
            if breakage["kind"] == "twin":
                install_twin(store, package.name, breakage["what"])
    else:
        result = {"name": package.name, "recipe": package.recipe} | find_truth(store, package)
        store.save(result)
    (store.aside(package.name) / "installed").write_text(package.stack)
    return result


def take_census(store: Store, packages: list[Package], options: argparse.Namespace) -> None:
    for package in packages:
        if options.prepare and known_truth(store, package):
            continue
        try:
            result = prepare(store, package, options.free)
        except InstallError as error:
            print(f"{package.name} could not be installed:\n{error}", file=sys.stderr, flush=True)
            store.remove(package.name)
            continue
        if not options.prepare:
            ask(store, result)
    shutil.rmtree(store.root / "bytecode", ignore_errors=True)


def was_asked(store: Store, package: Package) -> bool:
    return "verdict" in (known_truth(store, package) or {})


def main() -> None:
    options, packages = parse()
    store = Store(options.folder.resolve())
    store.root.mkdir(parents=True, exist_ok=True)
    if options.again:
        # A batch that was only prepared stays unseen.
        packages = [package for package in packages if was_asked(store, package)]
    with (store.root / "lock").open("w") as lock:
        # Two runs would see each other's breakages.
        fcntl.flock(lock, fcntl.LOCK_EX)
        for package in packages:
            mend(store, package.name)
        if options.again:
            if gone := [package.name for package in packages if not store.is_installed(package.name)]:
                print(f"Removed to make room, and left out: {' '.join(gone)}")
            packages = [package for package in packages if package.name not in gone]
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(lambda result: ask(store, result), filter(None, (store.load(p.name) for p in packages))))
        else:
            take_census(store, packages, options)
    known = [(package, result) for package in packages if (result := known_truth(store, package))]
    print(f"The truth is known for {len(known)} of {len(packages)} packages.")
    if options.prepare:
        return
    for question, title in ("verdict", "check ENVIRONMENT"), ("program_verdict", "check PROGRAM.py"):
        cases = [c for package, result in known if question in result for c in cases_of(package, result, question)]
        print(f"\n{title}\n{table(cases)}")
        if options.misses:
            print(misses(cases))


if __name__ == "__main__":
    main()
