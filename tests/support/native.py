"""Tiny real ELF files, made with the C compiler."""

import os
import re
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


def bundle(targets: str) -> bytes:
    """One plain bundle of AMD code, with filler for the code."""
    names = [
        b"host-x86_64-unknown-linux",
        *(b"hipv4-amdgcn-amd-amdhsa--" + target.encode() for target in targets.split()),
    ]
    table = b"".join(struct.pack("<QQQ", 1024, 16, len(name)) + name for name in names)
    return (b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(names)) + table).ljust(1040, b"\0")


def compiles(source: str, *flags: object) -> None:
    """Asserts that C++ full of static_asserts compiles against the machine's own headers."""
    root = Path(__file__).resolve().parents[2]
    command = [
        shutil.which("g++") or os.environ["GPUREADY_CXX"],
        "-std=c++23",
        "-w",
        "-fsyntax-only",
        "-DFMT_HEADER_ONLY",
        f"-I{root}",
        f"-I{root}/src",
    ]
    command += ["-idirafter", f"{root}/.deps/toolchain/include", *map(str, flags), "-xc++", "-"]
    compiled = subprocess.run(command, input=SAME_SHAPE + source, text=True, capture_output=True)
    assert compiled.returncode == 0, compiled.stderr


# same(&their_function, our_call): each parameter has the same size, and what a pointer leads to is no larger than ours.
SAME_SHAPE = """
#include <cstddef>
#include "collect/trials.hpp"
template <class Theirs, class Ours> constexpr bool fits() {
  using Target = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Theirs> && !std::is_void_v<Target> && requires { sizeof(Target); }) {
    return std::is_pointer_v<Ours> && sizeof(Target) <= sizeof(std::remove_pointer_t<Ours>);
  }
  return sizeof(Theirs) == sizeof(Ours);
}
template <class Result, class... Theirs, class... Ours>
constexpr bool same(Result (*)(Theirs...), gpuready::Call<Ours...>) { return (fits<Theirs, Ours>() && ...); }
"""


def same_calls(source: str, namespace: str) -> str:
    """A static_assert for each call that a probe declares."""
    calls = re.findall(r'constexpr Call<[^;]*?>\s+(\w+)\{\s*"(\w+)"', source)
    calls += [(f"module_calls.{name}", symbol) for name, symbol in re.findall(r'\.(\w+) = \{"(\w+)"\}', source)]
    assert len(calls) > 3
    return "".join(f"static_assert(same(&::{symbol}, {namespace}::{name}));\n" for name, symbol in calls)
