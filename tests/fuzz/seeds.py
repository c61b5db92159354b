"""The inputs that fuzzing starts from. Usage: python -m tests.fuzz.seeds FOLDER"""

import io
import struct
import sys
import tomllib
import zipfile
from pathlib import Path

from tests.support.native import bundle, container, link
from tests.support.running import SOURCE

FIXTURES = SOURCE / "tests/fixtures"
FLOW = """#!/usr/bin/env -S bash -eu
#SBATCH --export=NONE
((N > 9)) && exit 0
[[ -z $A || $B =~ ^(a|b) ]] || { echo no >log; exit 1; }
source .env || true
( cd src && conda run -n a python -m torch.distributed.run a.py ) &
OUT=$(env -C x python b.py) OPTIONS="--wait 1 --export=ALL,A=b"
srun $OPTIONS bash -lc 'source ~/.bashrc; uv run c.py' \\
  # d \\
  --e
wait
"""
SCRIPT = """#!/bin/bash -l
#SBATCH -p gpu --gres=gpu:A40:1 -t 1-00:10 --mem=16G -N 2 --ntasks-per-node 2 # why
#SBATCH --job-name="a b" -o logs/%x.out -C a40&ampere -w gpu[01-02]
#SBATCH hetjob
# SBATCH --gpus-per-task=<COUNT>
f() { export CUDA_VISIBLE_DEVICES=${1:-0}; }
case $x in a) f;; esac; module load cuda/12.1 || exit
if [ -d "$HOME" ]; then source ~/env/bin/activate; fi; conda activate x
cat <<END | srun -n2 apptainer exec x.sif python - $(hostname) `date` &
text
END
MASTER_ADDR=$(scontrol getaddrs $n | cut -d' ' -f2); kill $!
"""
SINFO = """gpu*|up|1-00:00:00|3|idle|16|64000+|gpu:a100:4(S:0,1),gpu:1g.10gb:7,shard:8|gpu[01-02,07]n[1-2],dgx1|a40,GPU_CC:8.0
old|down|infinite|1|drained*|8|100|gpu:no_consume:2|old01|(null)
"""


def sized(payload: bytes) -> bytes:
    return struct.pack("<Q", len(payload)) + payload


def in_section(folder: Path, name: str, content: bytes) -> bytes:
    source = f'__attribute__((used, section("{name}"), aligned(8))) static const unsigned char code[] = {{{",".join(map(str, content))}}};'
    return link(folder / "object.so", source=source, flags=["-Wl,-z,noseparate-code", "-s"]).read_bytes()


def make_seeds(folder: Path) -> dict[str, list[Path]]:
    other = link(folder / "libother.so", defines=["other"], version="OTHER_1")
    libraries = [
        link(
            folder / "library.so",
            defines=["answer"],
            uses=["other"],
            needs=[other],
            version="V_1",
            runpath="$ORIGIN",
            code=container("sm_80 compute_80"),
            flags=[f"-Wl,--hash-style={style},-z,noseparate-code", "-s"],
        ).read_bytes()
        for style in ("gnu", "sysv")
    ]
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("input/_C.so", libraries[0], zipfile.ZIP_DEFLATED)
        archive.writestr("input/b.fatbin", container("sm_90"))
        archive.writestr("input-1.0.dist-info/METADATA", "Name: input\nRequires-Dist: torch==2.5.1\n")
    member = (FIXTURES / "nvcc/mixed.o").read_bytes()
    patterns = tomllib.loads((SOURCE / "data/log-patterns.toml").read_text())["pattern"]
    classroom = SOURCE / "examples/classroom"
    seeds: dict[str, list[bytes | str | Path]] = {
        "elf": [*libraries, b"!<arch>\n" + f"{'a.o/':48}{len(member):<10}`\n".encode() + member],
        "fatbin": [
            container("sm_90a compute_100f"),
            *(
                FIXTURES / "nvcc" / name
                for name in ("bare.cubin", "sm_80.fatbin", "compute_75.fatbin", "relocatable.o", "lto.o")
            ),
        ],
        "bundle": [
            *(
                in_section(folder, ".hip_fatbin", code)
                for code in (bundle("gfx90a:xnack+ gfx942"), (FIXTURES / "compressed.hipfb").read_bytes())
            ),
            in_section(
                folder,
                "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen",
                b"\x03\x02\x23\x07" + bytes(60) + b"\x7fELF" + bytes(60),
            ),
        ],
        "wheel": [wheel.getvalue()],
        "masks": ["0.0,0.1,1", "1,0\n0\nGPU-a0,MIG-x\n3,2\n0,1\n2\n9.0.10", "level_zero:0,1.*;!opencl:*"],
        "slurm": [SINFO],
        "script": [SCRIPT, FLOW, SOURCE / "templates/gaudi.sh"],
        "python": [
            "Requires-Dist: a.b[c] (>=1.2,!=1.3.*,~=1.0) ; x\n",
            'import a.b as c, d; from e import f\n"""\n',
            "apptainer -c x exec -B a --nv i.sif b",
            "try:\n  from .a import (b,\n c as d)\nexcept E:\n  raise\nsys.path.insert(0, x)\n",
            "-uIWignore -X dev --check-hash-based-pycs never -m a b",
        ],
        "log": [
            classroom / "synthetic-job.out",
            "FAIL  matmul-wrong  x\n\x1b[1m 3: Traceback (most recent call last)\n 3: KeyError: 1\n",
            "\n".join(pattern["texts"][0] for pattern in patterns),
        ],
        "usage": [
            (classroom / "synthetic-usage.csv").read_text()[:400],
            'sep=;\nindex;"timestamp";memory.used;memory.total\n0;1/2/2026 1:02:03 PM;1,5;9\n1;46000,5;[N/A];9\n0;02:03.5;1;2\n',
        ],
        "snapshot": [classroom / "synthetic-broken-node.json", FIXTURES / "formats/report-1.json"],
        "secrets": [
            "RB:sigusr1@60",
            '--export=ALL,HF_TOKEN=\'a b\' https://me:pw@host/t/abc?sig=1 {"api_key": "x"} Authorization: Bearer y',
            "jo@example.edu '/home/jo/a b' n1 hooks.slack.com/services/T0 -u a:b eyJ0123456789abcdefghij.x",
        ],
        "worker": [
            b"S" + sized(sized(b"cuInit") + b"\1" + bytes(5)) + b"F" + sized(bytes(400)) + b"D" + sized(b""),
            *(b"F" + sized(bytes(place) + b"\1" + bytes(600)) for place in range(0, 28, 2)),
        ],
    }
    paths = {}
    for target, items in seeds.items():
        (folder / target).mkdir(exist_ok=True)
        paths[target] = [folder / target / f"seed{index}" for index in range(len(items))]
        for path, item in zip(paths[target], items, strict=True):
            path.write_bytes(
                item.read_bytes() if isinstance(item, Path) else item.encode() if isinstance(item, str) else item
            )
    return paths


if __name__ == "__main__":
    print(*make_seeds(Path(sys.argv[1]).resolve()), sep="\n")
