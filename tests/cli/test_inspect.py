"""`inspect` on real output of nvcc, and on input that is not what it should be."""

import os
import random
import shutil
import subprocess

import pytest

from tests.support.environments import write
from tests.support.native import container, cut_short, link
from tests.support.running import SOURCE, check, report, run

NVCC = SOURCE / "tests/fixtures/nvcc"


def targets(*paths):
    return [file["targets"] for file in report("inspect", *paths).json["files"]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mixed.o", "sm_80 sm_90 compute_90"),
        ("scoped.o", "sm_90a sm_100f compute_100f"),
        ("relocatable.o", "sm_86"),
        ("lto.o", "lto_80"),
        ("bare.cubin", "sm_90a"),
        ("bare.fatbin", "sm_120"),
        ("libstubs.so", "sm_86"),
        ("libpacked.so", "sm_100"),
    ],
)
def test_targets_of_nvcc_output(name, expected):
    assert targets(NVCC / name) == [expected.split()]


def test_isa_toolkit_and_stubs():
    mixed, stubs = (file["code"] for file in report("inspect", NVCC / "mixed.o", NVCC / "libstubs.so").json["files"])
    assert (mixed["groups"][0]["entries"][-1]["isa"], mixed["built_with"]) == (90, "13.0")
    assert stubs["stubs"] == 1


def test_a_link_stub_gives_no_false_pass_and_the_toolkit_is_known_without_ptx():
    assert check(NVCC / "libstubs.so", "--gpu", "t4", "--driver", "580").problems == ["fail arch-not-built"]
    assert check(NVCC / "libstubs.so", "--gpu", "l40s", "--driver", "580").status == "pass"
    assert check(NVCC / "libstubs.so", "--gpu", "l40s", "--driver", "575").problems == ["fail driver-too-old"]
    assert check(NVCC / "mixed.o", "--gpu", "b200", "--driver", "580").problems == ["warn jit-only"]
    assert "CMAKE_CUDA_ARCHITECTURES=75;90" in check(NVCC / "mixed.o", "--gpu", "t4", "--gpu", "h100").text(
        "arch-not-built"
    )


def test_a_program_that_only_calls_cuda_fits_any_gpu(folder):
    runtime = link(folder / "libcudart.so.12", defines=["cudaMalloc"])
    program = link(folder / "solver", program=True, uses=["cudaMalloc"], needs=[runtime], runpath="$ORIGIN")
    result = check(program, "--gpu", "t4", "--gpu", "b200", "--driver", "580")
    assert (result.status, result["no-device-code"]["status"], "arch-built" in result.codes) == ("pass", "pass", False)
    assert "no-device-code" not in check(NVCC / "libstubs.so", "--gpu", "l40s", "--driver", "580").codes


@pytest.mark.parametrize("flags", ["rcs", "rcsT"])
def test_archives(folder, flags):
    members = [
        shutil.copy(NVCC / "mixed.o", folder / "a_name_longer_than_a_header_holds.o"),
        shutil.copy(NVCC / "relocatable.o", folder),
    ]
    subprocess.run(["ar", flags, folder / "lib.a", *members], check=True)
    assert targets(folder / "lib.a") == [["sm_80", "sm_86", "sm_90", "compute_90"]]


def test_a_folder_means_everything_under_it(folder):
    link(folder / "a/b/program", program=True, code=container("sm_70"))
    link(folder / "plain.so")
    write(folder / "notes.txt", "text")
    (folder / "a/loop").symlink_to(folder)
    (folder / "alias").symlink_to("a/b/program")
    (folder / "dangling").symlink_to("gone")
    os.mkfifo(folder / "pipe")
    result = report("inspect", folder)
    assert (result.exit, [(f["path"], f["targets"]) for f in result.json["files"]]) == (
        0,
        [(f"{folder}/a/b/program", ["sm_70"])],
    )
    cut_short(link(folder / "cut.so"))
    result = report("inspect", folder)
    assert (result.exit, result.problems, len(result.json["files"])) == (1, ["fail library-damaged"], 1)


@pytest.mark.parametrize("command", ["inspect", "check"])
def test_bad_input_is_named_and_exits_2(folder, command):
    os.mkfifo(folder / "pipe")
    write(folder / "closed", "x").chmod(0)
    bad = {
        "gone": "does not exist",
        "pipe": "pipe",
        "closed": "permission denied",
        write(folder / "empty").name: "is empty",
        write(folder / "text", "hello").name: "not an ELF file",
        cut_short(link(folder / "cut.so")).name: "cut short",
        "/dev/zero": "device",
    }
    for name, reason in bad.items():
        result = run(command, folder / name, ordinary=True)
        assert (result.returncode, result.stdout) == (2, "")
        assert str(folder / name) in result.stderr
        assert reason in result.stderr


def test_one_bad_input_does_not_hide_the_others():
    result = report("inspect", "gone", NVCC / "mixed.o")
    assert (result.exit, len(result.json["files"])) == (2, 1)


def test_damaged_and_unknown_containers(folder):
    good = container("sm_80")
    assert run("inspect", link(folder / "a.so", code=good[:-8])).returncode == 2
    assert targets(link(folder / "b.so", code=good + bytes(24) + container("sm_90"))) == [["sm_80", "sm_90"]]
    newer = link(folder / "c.so", code=good[:4] + b"\x02" + good[5:])
    assert check(newer, "--gpu", "a100", "--driver", "580").status == "not_checked"


def test_no_damage_to_a_file_crashes_it(folder):
    generator = random.Random(1)
    for source in "libstubs.so", "scoped.o", "bare.fatbin", "bare.cubin":
        for index in range(150):
            content = bytearray((NVCC / source).read_bytes())
            for _ in range(generator.choice([1, 8, 64])):
                content[generator.randrange(len(content))] = generator.choice([0, 1, 0x7F, 0xFF])
            (folder / f"{index}-{source}").write_bytes(content)
    result = report("inspect", *folder.iterdir())
    assert "probe-incomplete" not in result.codes
    assert len(result.json["files"]) + result.codes.count("input-unreadable") == 600


def test_the_tree_gives_the_reason_for_each_choice(folder):
    deep = link(folder / "path/libdeep.so")
    near = link(folder / "lib/libnear.so", needs=[deep, link(folder / "gone/libgone.so")])
    program = link(folder / "bin/program", program=True, needs=[near], runpath="$ORIGIN/../lib")
    shutil.rmtree(folder / "gone")
    text = run("inspect", program, LD_LIBRARY_PATH=folder / "path").stdout
    assert (
        f"\n    libnear.so  {folder}/lib  [RUNPATH]\n      libdeep.so  {folder}/path  [LD_LIBRARY_PATH]\n      libgone.so  [not found]\n"
        in text
    )
    assert "libnear.so needs libgone.so; searched" in text
