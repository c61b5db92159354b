"""Which environment a job script ends up in, and what its shell makes of its lines."""

import shutil
from pathlib import Path

import pytest

from tests.support.environments import Environment, write
from tests.support.running import check, run

HEAD = "#!/bin/bash\n#SBATCH --gres=gpu:a100:1\n"
GOOD = "source ~/conda/envs/good/bin/activate"
OLD = "source ~/conda/envs/old/bin/activate"
HOOK = "source ~/conda/etc/profile.d/conda.sh"
CONDA_INIT = '# >>> conda initialize >>>\n. "$HOME/conda/etc/profile.d/conda.sh"\n'
DEBIAN = "case $- in\n  *i*) ;;\n  *) return;;\nesac\n"
TOO_OLD = ["fail arch-not-built"]
SYNTAX = ["fail script-syntax"]
OPEN = ["not_checked script-unfollowed"]
needs_dash = pytest.mark.skipif(Path("/bin/sh").resolve().name != "dash", reason="sh is not dash here")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name, targets in ("good", "sm_80"), ("old", "sm_50"):
        Environment(home / "conda/envs" / name, conda=True).torch(targets=targets)
        write(home / "conda/envs" / name / "bin/activate")
    for name in "train.py", "src/main.py", "conda/etc/profile.d/conda.sh", "conda/conda-meta/history":
        write(home / name)
    write(home / "conda/bin/conda", "#!/bin/sh\n").chmod(0o755)
    write(home / "tools/old.sh", OLD)
    for name in "apptainer", "shifter", "wrapper":
        shutil.copy("/bin/true", home / "tools" / name)
    write(home / "tools/sinfo", "#!/bin/sh\necho 'gpu*|up|infinite|2|idle|8|1000|gpu:a100:4|n[1-2]|x'\n").chmod(0o755)
    write(home / "tools/scontrol", "#!/bin/sh\necho PartitionName=gpu\n").chmod(0o755)
    return home


def checked(home, body, head=HEAD, **variables):
    """With `good` active in the login shell."""
    good = home / "conda/envs/good"
    shell = {"HOME": home, "PATH": f"{good}/bin:{home}/tools:/usr/bin:/bin", "CONDA_PREFIX": good}
    script = write(home / "job.sh", f"{head}{body}\n")
    return check(script, "--driver", 580, cwd=home, CONDA_EXE=home / "conda/bin/conda", **shell | variables)


def told(*arguments, **options):
    findings = checked(*arguments, **options).json["findings"]
    return [f"{one['status']} {one['code']}" for one in findings if one["status"] != "pass"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        *[
            (f"{test} && exit 0\n{OLD}\npython train.py", TOO_OLD)
            for test in ("grep -q done log", "((N > 9))", "python train.py --done", "[[ -z $A || -z $B ]]")
        ],
        (f"python train.py\nexit\n{OLD}\npython train.py <config>", []),
        (f"( {OLD}; python train.py )", TOO_OLD),
        (f"( {OLD} )\npython train.py", []),
        (f"{{ {OLD}; }} | cat\npython train.py", []),
        (f"{OLD}\n(\n{GOOD}\npython train.py\n) &\nwait", []),
        (f"srun bash -c '{OLD}; python train.py'", TOO_OLD),
        (f"{HOOK}\nbash -c 'conda activate old && true'", ["fail conda-not-set-up", *TOO_OLD]),
        ("srun conda run --no-capture-output -n old python train.py", TOO_OLD),
        (f"{OLD}\ntime conda run -n good python train.py -n old", []),
        ("srun uv run train.py", OPEN),
        (f"{OLD}\nsrun --container-image=x.sqsh python train.py", OPEN),
        ("seq 3 | xargs -n1 ~/conda/envs/old/bin/python train.py", TOO_OLD),
        ("OUT=$(~/conda/envs/old/bin/python train.py)", TOO_OLD),
        (f"{OLD}\nOPTIONS='--wait 60 -l'\nRUN='python -u'\nsrun $OPTIONS --jobid $SLURM_JOB_ID $RUN train.py", TOO_OLD),
        ("source old.sh\npython train.py", TOO_OLD),
        (f"{HOOK}\nconda activate old --stack\npython train.py", TOO_OLD),
        (f"source .venv/bin/activate || {OLD}\npython train.py", TOO_OLD),
        (f"{GOOD} || {OLD}\npython train.py", []),
        (f"conda activate old || {OLD}\npython train.py", TOO_OLD),
        ("source .env 2>/dev/null || true\npython train.py", []),
        ("source .env || exit 1\npython train.py", ["fail script-file-missing"]),
        ("echo A=1 > job.env\nsource job.env", OPEN),
        ("source .env || echo none\npython train.py", OPEN),
        ('source /nowhere/conda.sh || eval "$(conda shell.bash hook)"\nsource activate old', TOO_OLD),
        (f"{OLD}\nshifter --image=x python train.py", OPEN),
        (f"{OLD}\napptainer exec --nv none.sif python train.py", OPEN),
        (f"{OLD}\nwrapper python train.py", TOO_OLD),
        (f"{OLD}\npgrep -u me python\n{GOOD}\npython train.py", []),
        (f"{HOOK}\nCONDA=conda\n$CONDA activate old\npython train.py", TOO_OLD),
        ('START="source $HOME/tools/old.sh"\nbash -c "cd . && $START && python train.py"', TOO_OLD),
        (f"{OLD}\nsetup() {{ {GOOD}; }}\nexport -f setup\nbash -c 'setup; python train.py'", []),
        (f"bash -c '{OLD}; exec \"$@\"' _ python train.py", TOO_OLD),
        ("bash -ic 'conda activate old && python train.py'", TOO_OLD),
        ('if [ -n "$AMD" ]; then conda run -n rocm python train.py; fi', OPEN),
        ("conda run -n old pip install -U torch\nconda run -n old python train.py", OPEN),
        ("[ -d ~/rocm ] && (echo AMD; source ~/rocm/bin/activate)", []),
        (f"prepare() ( {OLD} )\nprepare\npython train.py", []),
        (f"prepare() {{ {OLD}; }}\nprepare | tee log\npython train.py", []),
        (f"seq 3 | {{ {OLD}; python train.py; }}", TOO_OLD),
        (f"{OLD}\npython --version\n{GOOD}\npython train.py", []),
        (f"time ( {OLD}; python train.py )", TOO_OLD),
        (f"case $1 in done) exit 0 ;; esac\n{OLD}\npython train.py", TOO_OLD),
        (f': "${{NAME:=old}}"\n{HOOK}\nconda activate $NAME\npython train.py', TOO_OLD),
        ("#SBATCH --export=NONE\npython train.py", OPEN),
        (f"#SBATCH --export=NONE\n{GOOD}\npython train.py", []),
        ("#SBATCH --export=ALL,A=1\npython train.py", []),
    ],
)
def test_the_environment_that_is_judged(home, body, expected):
    assert told(home, body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        *[(f"{start} main.py", []) for start in ("cd src && python", "srun --chdir=src python", "env -C src python")],
        ("(cd src && python main.py)\npython train.py", []),
        ("sed s/a/b/ train.py > train_$SLURM_JOB_ID.py\npython train_1.py", []),
        ("python train.py other.py", []),
        ("mkdir -p out/$SLURM_JOB_ID\npython --version\npython -u trian.py", OPEN),
        ("mkdir -p logs\ncd /nowhere", OPEN),
        ("mkdir -p out/run\ncd out", []),
        ("python train.py \\\n  lr=1 \\\n  # wd=2 \\\n  bs=2", SYNTAX),
        ("python train.py \\\n  --lr 1\n  --bs 2", SYNTAX),
        ("python train.py \\\n  --lr 1 \\\n\n  --bs 2", SYNTAX),
        ("set -e\npython train.py \\\n  --lr 1 \\\n  # --bs 2 \\\n\nN=1", []),
        ("echo a,b | tr , \\ \npython train.py", []),
        ("unused() {\n  python a.py \\ \n  --x\n}\npython train.py", []),
        ("case $1 in\n  -h | --help) echo help ;;\n  --lr=*) LR=1 ;;\nesac\npython train.py", []),
        ("cat > a.yml <<EOF\na: 1\nEOF \npython train.py", SYNTAX),
        ("cat > a.sh <<EOF\n  EOF\nEOF\ncat <<-END\n\ta\n\tEND\npython train.py", []),
        ("set -eu\nexport PYTHONPATH=src:$PYTHONPATH\npython train.py", SYNTAX),
        ("set -eu\nexport PYTHONPATH=src:${PYTHONPATH:-}\npython train.py", []),
        ("set -o nounset\nset +x\nexport PYTHONPATH=src:$PYTHONPATH", SYNTAX),
        ("set -u\nexport LD_LIBRARY_PATH=/opt/lib${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}", []),
        ("#SBATCH --export=ALL,PYTHONPATH=/opt\nset -u\nexport PYTHONPATH=src:$PYTHONPATH", []),
        *[(f"python train.py &\n{line}", []) for line in ("time wait", "exec sleep infinity", "A=$(python train.py)")],
        ('OPTIONS=(\n\t# a) rate\n\t--lr 1\n\t--bs 2\n)\npython train.py "${OPTIONS[@]}"', []),
        ("nohup python train.py > log 2>&1 &\necho $!", ["fail failure-hidden"]),
        ("for i in 1 2; do python train.py & done", ["fail failure-hidden"]),
        ("trap wait EXIT\npython train.py &", []),
        ("if [[ $H =~ ^(g|h) && ! -f done ]]; then let N=1; fi\nrm -f *.+(out|err)\npython train.py", []),
        ('CONFIG=${1:?usage: job.sh <config>}\nUSAGE="job.sh <CONFIG>"\npython train.py --mask "<MASK>"', []),
        ('export KEY="<YOUR_KEY>"', ["fail placeholder-left"]),
    ],
)
def test_what_the_shell_makes_of_it(home, body, expected):
    assert told(home, body) == expected


@pytest.mark.parametrize(
    ("first", "body", "expected"),
    [
        ("/usr/bin/env bash -l", "", ["fail script-interpreter"]),
        ("/bin/bash -euo pipefail", "", ["fail script-interpreter"]),
        ("/usr/bin/env -S bash -e", "", []),
        ("/bin/bash -xe", "python train.py\necho done", []),
        pytest.param("/bin/sh", "RATES=(1 2)", SYNTAX, marks=needs_dash),
    ],
)
def test_the_first_line(home, first, body, expected):
    assert told(home, body, head=HEAD.replace("/bin/bash", first)) == expected


@pytest.mark.parametrize(
    ("bashrc", "body", "variables", "expected"),
    [
        (CONDA_INIT, "conda activate old", {}, TOO_OLD),
        (DEBIAN + CONDA_INIT, "conda activate old", {"CONDA_SHLVL": 1}, ["fail conda-not-set-up", *TOO_OLD]),
        ("[[ $- != *i* ]] && return\n" + CONDA_INIT, "conda activate old", {}, ["fail conda-not-set-up", *TOO_OLD]),
        (DEBIAN.replace("  *)", "#  *)") + CONDA_INIT, "conda activate old", {}, TOO_OLD),
        ("export EDITOR=vi", "conda activate old", {}, ["fail conda-not-set-up", *TOO_OLD]),
        ("export EDITOR=vi", "conda activate old", {"CONDA_SHLVL": 1}, TOO_OLD),
        (CONDA_INIT + "conda activate old", "python train.py", {}, OPEN),
        ("export EDITOR=vi", "python train.py", {}, []),
    ],
)
def test_start_up_files(home, bashrc, body, variables, expected):
    write(home / ".bashrc", bashrc)
    write(home / ".profile", 'if [ -n "$BASH_VERSION" ]; then . "$HOME/.bashrc"; fi')
    assert told(home, f"source ~/.bashrc\n{body}", **variables) == expected
    assert told(home, body, head=HEAD.replace("bash", "bash -l"), **variables) == expected


@pytest.mark.parametrize(
    "body", ['RUN="KEY=secret python train.py"\nbash -c "cd $PLACE && $RUN"', "KEY= secret python train.py"]
)
def test_a_value_is_not_reported_as_a_program(home, body):
    assert "secret" not in str(checked(home, body).json["findings"])


def test_the_fix_for_conda_leaves_the_line_alone(home):
    fixes = checked(home, "conda activate old && python train.py")["conda-not-set-up"]["fixes"]
    assert fixes == [f"Add above line 3: source {home}/conda/etc/profile.d/conda.sh"]


@pytest.mark.parametrize(
    ("options", "command", "written", "warned"),
    [
        ("--gpus 4", "python -m torch.distributed.run a.py", "-- python -m torch.distributed.run --nnodes=1", ""),
        ("--gpus 2", "env A=b torchrun a.py", "-- env A=b torchrun --nnodes=1", ""),
        ("--gpus 2", "python -m vllm.entrypoints.api_server", "--ntasks-per-node=1\n", ""),
        ("--gpus 4 --nodes 2", "torchrun --standalone a.py", "\\\n  a.py &\n", ""),
        ("--gpus 4 --nodes 2", "accelerate launch a.py", "-- accelerate launch a.py", "one of the 2 nodes"),
        ("", "A=4 python a.py", "-- env A=4 python a.py", ""),
        ("--array 0-3", "python a.py $SLURM_ARRAY_TASK_ID", "", "bash -c 'python a.py $SLURM_ARRAY_TASK_ID'"),
    ],
)
def test_a_written_job_starts_each_launcher_once(options, command, written, warned):
    result = run("job", "--gpu", "a100", *options.split(), "--", *command.split())
    assert (written in result.stdout, warned in result.stderr, "WARN" in result.stderr) == (True, True, bool(warned))
