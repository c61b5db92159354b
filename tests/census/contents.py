"""What an environment holds, by its installer's records. Paths are relative to the environment."""

import csv
import json
import os
import re
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path

from tests.census.packages import Package, canonical
from tests.support.real import site_of


@dataclass
class Distribution:
    version: str
    pin: str
    files: list[str]
    requires: list[str]


Contents = dict[str, Distribution]


def is_record(path: str) -> bool:
    return bool(re.search(r"^conda-meta/|\.(dist|egg)-info(/|$)", path))


def read_conda(prefix: Path) -> Contents:
    contents = {}
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        contents[canonical(record["name"])] = Distribution(
            record["version"],
            "{name}=={version}={build}".format(**record),
            [*record["files"], f"conda-meta/{path.name}"],
            record["depends"],
        )
    return contents


def read_pip(prefix: Path) -> Contents:
    site = site_of(prefix).relative_to(prefix)
    contents = {}
    for folder in (prefix / site).glob("*.dist-info"):
        metadata = HeaderParser().parsestr((folder / "METADATA").read_text())
        lines = csv.reader((folder / "RECORD").read_text().splitlines())
        contents[canonical(metadata["Name"])] = Distribution(
            metadata["Version"],
            f"{metadata['Name']}=={metadata['Version']}",
            [os.path.normpath(f"{site}/{line[0]}") for line in lines if line],
            [str(requirement) for requirement in metadata.get_all("Requires-Dist", [])],
        )
    return contents


def read_contents(prefix: Path) -> Contents:
    return read_conda(prefix) if (prefix / "conda-meta").exists() else read_pip(prefix)


def name_in(specification: str) -> str:
    return canonical(re.split(r"[^\w.-]", specification)[0])


def requirements(package: Package, contents: Contents) -> set[str]:
    """Those that are installed, followed all the way. Of a marker only the extra is heeded."""
    seen, queue = set(), [package.install[0]]
    while queue:
        specification = queue.pop()
        if specification in seen or name_in(specification) not in contents:
            continue
        seen.add(specification)
        asked = re.match(r"[\w.-]+ *\[(.*?)\]", specification)
        extras = {canonical(extra.strip()) for extra in asked[1].split(",")} if asked else set()
        for requirement in contents[name_in(specification)].requires:
            wanted = {canonical(extra) for extra in re.findall(r"extra *== *['\"](.*?)['\"]", requirement)}
            if not wanted or wanted & extras:
                queue.append(requirement)
    return set(map(name_in, seen)) - {name_in(package.install[0])}


def collapsed(files: list[str], contents: Contents) -> list[str]:
    """The same files as few paths: a folder stands for them where it holds nothing else."""
    going = set(files)
    staying = {""}
    for distribution in contents.values():
        for file in distribution.files:
            if file not in going:
                while (file := os.path.dirname(file)) not in staying:
                    staying.add(file)
    paths = set()
    for file in going:
        # A virtual environment's own files are in no record.
        while (folder := os.path.dirname(file)) not in staying and folder != "bin":
            file = folder
        paths.add(file)
    return sorted(paths)
