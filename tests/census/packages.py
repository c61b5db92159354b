"""The census's tables."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def rows(path: Path) -> list[dict[str, str]]:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def words(cell: str) -> list[str]:
    return [] if cell == "-" else cell.split()


@dataclass
class Package:
    batch: int
    name: str
    manager: str
    stack: str
    python: str | None
    stack_gb: int
    pins: list[str]
    install: list[str]
    use: str
    gpu: str
    judged_as: list[str]

    @property
    def recipe(self) -> list[object]:
        """What the truth depends on."""
        return [self.manager, self.python, self.pins, self.install, self.use]


def read_packages(path: Path) -> list[Package]:
    stacks = {row["name"]: row for row in rows(HERE / "stacks.tsv")}
    return [
        Package(
            batch=int(row["batch"]),
            name=row["name"],
            manager=row["manager"],
            stack=row["stack"],
            python=next(iter(words(stacks[row["stack"]]["python"])), None),
            stack_gb=int(stacks[row["stack"]]["gb"]),
            pins=words(stacks[row["stack"]]["pins"]),
            install=words(row["install"]),
            use=row["use"],
            gpu=row["gpu"],
            judged_as=[canonical(name) for name in words(row["judged_as"].replace(",", " "))],
        )
        for row in rows(path)
    ]


TWINS = {row["package"]: row for row in rows(HERE / "twins.tsv")}
