"""Each start of a program in a script is judged with what bash would really give it."""

import shutil
import subprocess

import pytest

from tests.support.environments import Environment, Site, write
from tests.support.native import link
from tests.support.running import check, run

HEAD = "#!/bin/bash\n#SBATCH --gres=gpu:a100:1\n"
GOOD = "source ~/good/bin/activate"
OLD = "source ~/old/bin/activate"
PYTHON = "python -c 'import torch; print(torch.__file__)'"
OPEN = ["not_checked script-unfollowed"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name, targets in ("good", "sm_80"), ("old", "sm_50"):
        Environment(home / name).torch(targets=targets)
    Site(next((home / "good").glob("lib/*/site-packages"))).pure("vllm", "0.11")
    for name, targets in ("good_site", "sm_80"), ("old_site", "sm_50"):
        Site(home / name).torch(targets=targets)
    edited = Environment(home / "edited")
    edited.torch(targets="sm_80")
    with (edited.prefix / "bin/activate").open("a") as activate:
        activate.write("export PYTHONPATH=~/old_site\n")
    Environment(home / "first").prefix.rename(home / "moved")
    write(home / "common.sh", 'use() {\n  local name=${1:-good}\n  source "$HOME/$name/bin/activate"\n}\n')
    write(home / "tools/sinfo", "#!/bin/sh\necho 'gpu*|up|infinite|2|idle|8|1000|gpu:a100:4|n[1-2]|x'\n").chmod(0o755)
    write(home / "tools/scontrol", "#!/bin/sh\necho PartitionName=gpu\n").chmod(0o755)
    write(home / ".bash_profile", "export PATH=~/old/bin:$PATH\nCHOSEN=~/good\n")
    shutil.copy("/bin/true", home / "tools/wrapper")
    return home


def shell(home):
    return {"HOME": str(home), "PATH": f"{home}/tools:/usr/bin:/bin"}


def checked(home, *bodies, options=(), **variables):
    scripts = [write(home / f"job{index}.sh", f"{HEAD}{body}\n") for index, body in enumerate(bodies)]
    return check(*scripts, "--driver", 580, *options, cwd=home, **shell(home) | variables)


def told(home, body, **options):
    findings = checked(home, body, **options).json["findings"]
    return [f"{one['status']} {one['code']}" for one in findings if one["status"] != "pass"]


@pytest.mark.parametrize(
    "setup",
    [
        f"{OLD}\nPYTHONPATH=~/good_site",
        f"{OLD}\nexport PYTHONPATH=~/good_site",
        f"{GOOD}\nset -a\nPYTHONPATH=~/old_site",
        f'{OLD}\nif [ -n "${{USE_GOOD:-}}" ]; then deactivate; {GOOD}; fi',
        f"{OLD}\ndeactivate\n{GOOD}",
        "source ~/edited/bin/activate",
        f"{OLD}\nsource ~/common.sh\nuse",
        "source ~/common.sh\nuse old",
        f"{GOOD}\nnever() {{ {OLD}; }}",
        f'MODE=b\ncase "$MODE" in a) {GOOD};; b|c) {OLD};; *) exit 1;; esac',
        'NAMES=(old good)\nsource ~/"${NAMES[1]}"/bin/activate',
        "for name in absent old good; do\n[ -d ~/$name ] || continue\nsource ~/$name/bin/activate\nbreak\ndone",
        f"{GOOD}\nsource ~/.bash_profile",
        'source ~/.bash_profile\nsource "${CHOSEN:-$HOME/old}/bin/activate"',
        f'{GOOD}\nif [ -z "$VIRTUAL_ENV" ]; then {OLD}; fi',
        f'if [ -z "$VIRTUAL_ENV" ]; then {OLD}; fi',
        f"{OLD}\npython -c 'import sys' >/dev/null\n{GOOD}",
        f'{OLD}\nFIRST=$(which python)\n{GOOD}\npython() {{ "$FIRST" "$@"; }}',
        'ROOT=$(cd -- ~/old && pwd -P)\nsource "$ROOT/bin/activate"',
        f"pick() {{ {GOOD}; return; {OLD}; }}\npick",
        f'COMMAND="{OLD}"\neval "$COMMAND"',
        'cd ~/old\nsource "$(pwd)/bin/activate"',
        f"if [[ -f ~/old/pyvenv.cfg && ! -e ~/absent ]]; then {OLD}; else {GOOD}; fi",
    ],
)
def test_the_verdict_is_about_the_torch_that_bash_gets(home, setup):
    body = f"{setup}\n{PYTHON}"
    imported = subprocess.run(["/bin/bash", "-c", body], env=shell(home), capture_output=True, text=True, check=True)
    is_old = imported.stdout.startswith(f"{home}/old")
    assert ("fail arch-not-built" in told(home, body)) == is_old
    assert OPEN[0] not in told(home, body)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f'{GOOD}\n{OLD}\nif [ "$SLURM_PROCID" = 0 ]; then deactivate; fi\n{PYTHON}', OPEN * 2),
        ("srun wrapper exec bash -c 'old/bin/python train.py'", OPEN),
        (f'[ -n "$SLURM_JOB_ID" ] && {OLD}\n{PYTHON}', ["fail arch-not-built"]),
        (f'main() {{ {OLD}; {PYTHON}; }}\n[[ "${{BASH_SOURCE[0]}}" == "$0" ]] && main', ["fail arch-not-built"]),
        (f'{OLD}\neval "{PYTHON} --out run_$(date +%s)"', ["fail arch-not-built"]),
        (f"{GOOD}\nshopt -s expand_aliases\nalias python=~/old/bin/python\n{PYTHON}", OPEN),
        (f"pick() {{ local -n to=$1; to=good; }}\nV=old\npick V\nsource ~/$V/bin/activate\n{PYTHON}", OPEN * 2),
        (f"export $(xargs <.env)\nsource ${{VENV_PATH:-~/old}}/bin/activate\n{PYTHON}", OPEN * 2),
        (f"source ~/moved/bin/activate\n{PYTHON}", ["fail script-file-missing"]),
        (f"{GOOD}\nfor gpu in 0 0 0 0 0 0; do OMP_NUM_THREADS=$((++n)) {PYTHON}; done", []),
        (f'[ -n "${{1:-}}" ] || exit 1\n{OLD}\n{PYTHON}', ["fail arch-not-built", *OPEN]),
        (f"{GOOD}\n{PYTHON} | tee log\n# set -o pipefail", ["warn failure-hidden"]),
    ],
)
def test_what_bash_cannot_be_asked(home, body, expected):
    assert told(home, body) == expected


def test_a_fix_goes_by_the_variables_of_its_own_launch(home):
    link(home / "module/libnvJitLink.so.12", defines=["other"], version="libnvJitLink.so.12")
    body = f"{GOOD}\nLD_LIBRARY_PATH=/kept:{home}/module {PYTHON}\n{PYTHON}"
    assert checked(home, body)["library-shadowed"]["fixes"] == ["export LD_LIBRARY_PATH=/kept"]


def test_two_scripts_share_one_table(home):
    report = checked(home, f"{GOOD}\n{PYTHON}", f"{OLD}\n{PYTHON}").json
    assert [row["runs"] for row in report["partitions"]] == [False]
    assert len(report["facts"]["launches"]) == 2


def test_a_launch_that_cannot_be_read_in_time_is_not_hidden_by_another(home, folder):
    source = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>
#define SLOW(name) int name(const char* path, int flags, int mode) { \\
  if (strstr(path, "/old/") && strstr(path, "libtorch_cuda")) sleep(30); \\
  return ((int (*)(const char*, int, int))dlsym(RTLD_NEXT, #name))(path, flags, mode); }
SLOW(open) SLOW(open64)
"""
    subprocess.run(
        ["cc", "-xc", "-", "-shared", "-fPIC", "-o", folder / "slow.so"], input=source, text=True, check=True
    )
    settings = {"LD_PRELOAD": folder / "slow.so", "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    body = f"{OLD}\n{PYTHON}\n{GOOD}\n{PYTHON}"
    assert told(home, body, options=["--timeout", 4, "--no-cache"], **settings) == ["not_checked probe-incomplete"]


def test_a_site_can_silence_what_job_finds(home):
    call = ["job", "--nodes", 2, "--env", home / "good", "--", "python", "-m", "vllm.entrypoints.api_server"]
    site = write(home / "site.toml", "[findings.gpus-unused]\nsilence = true\n")
    assert "gpus-unused" in run(*call, **shell(home)).stderr
    assert "gpus-unused" not in run(call[0], "--config", site, *call[1:], **shell(home)).stderr


CONDA_INIT = """__conda_setup="$('{0}/bin/conda' 'shell.bash' 'hook' 2> /dev/null)"
if [ $? -eq 0 ]; then
    eval "$__conda_setup"
else
    export PATH="{0}/bin:$PATH"
fi
"""


@pytest.mark.parametrize(
    ("bashrc", "setup"),
    [
        ("", 'eval "$({0}/bin/conda shell.bash hook)"'),
        ("", CONDA_INIT),
        (CONDA_INIT, "source ~/.bashrc"),
        (". {0}/etc/profile.d/conda.sh", "source ~/.bashrc"),
    ],
)
def test_a_shared_conda_is_known_by_the_line_that_sets_it_up(home, folder, bashrc, setup):
    Environment(folder / "envs/course", conda=True).torch(targets="sm_50")
    write(folder / "bin/conda", "#!/bin/sh\n").chmod(0o755)
    write(folder / "etc/profile.d/conda.sh")
    write(home / ".bashrc", bashrc.format(folder))
    assert told(home, f"{setup.format(folder)}\nconda activate course\n{PYTHON}") == ["fail arch-not-built"]


@pytest.mark.parametrize("bashrc", ["module load pytorch", 'eval "$(pyenv init -)"'])
def test_a_start_up_file_may_choose_another_python(home, bashrc):
    write(home / ".bashrc", bashrc)
    assert told(home, f"{OLD}\nsource ~/.bashrc\n{PYTHON}") == OPEN
    assert told(home, f"source ~/.bashrc\n{GOOD}\n{PYTHON}") == []
