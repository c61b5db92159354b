"""Tiny real ELF files, made with the C compiler."""

import os
import shutil
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path

COMPILER = shutil.which("gcc") or os.environ.get("GPUREADY_CXX", "c++")


def container(targets: str, isa: str = "8.0", size: int = 64) -> bytes:
    """One fat binary container for "sm_80 compute_80", with filler for code. tests/fixtures has nvcc's own."""
    entries = b""
    for target in targets.split():
        kind, name = target.split("_")
        flags = 0x11 | {"a": 0x100000, "f": 0x200000}.get(name[-1], 0)
        major, minor = map(int, isa.split(".")) if kind == "compute" else (1, 7)
        header = (
            1 if kind == "compute" else 2,
            0x101,
            64,
            size,
            0,
            minor,
            major,
            int(name.rstrip("af")),
            0,
            flags,
            0,
            0,
        )
        entries += struct.pack("<HHIQQHHIQQQQ", *header) + b"\x01" * size
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def link(
    path: Path,
    *,
    defines: Sequence[str] = (),
    uses: Sequence[str] = (),
    needs: Sequence[Path] = (),
    version: str = "",
    rpath: str = "",
    runpath: str = "",
    code: bytes = b"",
    source: str = "",
    program: bool = False,
    flags: Sequence[str] = (),
) -> Path:
    """A shared library, or a program, that defines and calls the named functions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(f"void {name}(void) {{}}\n" for name in defines) + "".join(f"void {name}(void);\n" for name in uses)
    text += f"__attribute__((used)) static void use(void) {{ {''.join(f'{name}();' for name in uses)} }}\n{source}\n"
    if code:
        listing = ",".join(map(str, code))
        text += f'__attribute__((used, section(".nv_fatbin"), aligned(8))) static const unsigned char code[] = {{{listing}}};\n'
    if program:
        text += "int main(void) { return 0; }\n"
    command = [
        COMPILER,
        "-x",
        "c",
        "-",
        "-x",
        "none",
        "-fPIC",
        "-o",
        str(path),
        "-Wl,--no-as-needed",
        *map(str, needs),
        *flags,
    ]
    command += ["-Wl,--allow-shlib-undefined"] if program else ["-shared", f"-Wl,-soname,{path.name}"]
    if rpath or runpath:
        command += [
            f"-Wl,--{'disable' if rpath else 'enable'}-new-dtags",
            "-Xlinker",
            "-rpath",
            "-Xlinker",
            rpath or runpath,
        ]
    script = path.parent / ".versions"
    if version:
        # Every name is a version; the symbols get the last.
        *older, newest = version.split()
        script.write_text("".join(f"{name} {{}};\n" for name in older) + f"{newest} {{ global: *; }};\n")
        command.append(f"-Wl,--version-script={script}")
    built = subprocess.run(command, input=text, text=True, capture_output=True)
    script.unlink(missing_ok=True)
    assert built.returncode == 0, built.stderr
    return path


def as_machine(path: Path, machine: int = 183) -> None:
    """Marks an ELF file as built for another CPU: aarch64 unless told."""
    with path.open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<H", machine))


def cut_short(path: Path) -> Path:
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[: len(content) // 2])
    return path
