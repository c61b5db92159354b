"""Job scripts, modules and configuration, with no controller."""

import shutil
from pathlib import Path

import pytest

from tests.cli.test_frameworks import old_toolkit
from tests.support.environments import Environment, write
from tests.support.running import SOURCE, check, report, run

LMOD = Path("/usr/share/lmod/lmod/libexec/lmod")
HEAD = "#!/bin/bash\n#SBATCH --gres=gpu:a100:1\n"


def cluster(folder, partition="up", nodes="idle", release="24.05.4"):
    """The variables of a login node whose sinfo tells of two A100 nodes."""
    row = f"main*|{partition}|infinite|2|{nodes}|8|64000|gpu:a100:4|n[1-2]|(null)"
    script = f"#!/bin/sh\nif [ $1 = -V ]; then echo slurm {release}; else echo '{row}'; fi\n"
    write(folder / "bin/sinfo", script).chmod(0o755)
    write(folder / "bin/scontrol", "#!/bin/sh\n").chmod(0o755)
    return {"PATH": f"{folder}/bin:/usr/bin"}


@pytest.mark.parametrize(
    ("body", "problems"),
    [
        ("module load <CUDA_MODULE>", ["fail placeholder-left"]),
        ("export CUDA_VISIBLE_DEVICES=0,1\n./run", ["warn mask-overwritten"]),
        ("export ZE_AFFINITY_MASK=0.0\nsrun ./run", ["warn mask-overwritten"]),
        ("srun -n 2 singularity exec x.sif ./run", ["warn container-without-gpu"]),
        ("./run\nkill $PID", ["warn failure-hidden"]),
        ("./run | tee log", ["warn failure-hidden"]),
        ("./run &", ["fail failure-hidden"]),
        ("conda activate x", ["fail conda-not-set-up"]),
        ("if true; then\n./run", ["fail script-syntax"]),
        ("for i in 1 2; do\n./run", ["fail script-syntax"]),
        ("if [ -d x ] then ./run; fi", ["fail script-syntax"]),
        ("./run 'open", ["fail script-syntax"]),
        ("./run \\\n -a \\ \n --epochs 3", ["fail script-syntax"]),
        ("./run \\ # why\n --epochs 3", ["fail script-syntax"]),
        ("cut -d\\ \ntr \\  x\n./run", []),
        ("shopt -s extglob\n./run !(a|b)", []),
        ("./run\nexit\nNotes (never read", []),
        ("set -eu\n./run <in >out\necho '<DONE>'", []),
        ("./run\nstatus=$?\ndate\nexit $status", []),
        ("for i in 0 1; do CUDA_VISIBLE_DEVICES=$i ./run & done\nwait", []),
        ("case $1 in a|b) x=$((1 << 2)) ;; esac\napptainer run --nv x.sif", []),
    ],
)
def test_commands(folder, body, problems):
    assert check(write(folder / "job.sh", f"{HEAD}{body}\n")).problems == problems


@pytest.mark.parametrize(
    ("line", "problems"),
    [
        ("##SBATCH --gres=gpu:1", []),
        ("#SBATCH -A abcXXXX-YYY", ["fail placeholder-left"]),
        ("#SBATCH -J [JOB_NAME]", ["fail placeholder-left"]),
    ],
)
def test_lines_from_guides(folder, line, problems):
    assert check(write(folder / "job.sh", f"#!/bin/bash\n{line}\n./run\n")).problems == problems


@pytest.mark.parametrize(
    ("line", "variables", "told"),
    [
        ("#SBATCH --gres=gpu:a100:2", {}, "overridden by line 3: --gres=gpu:a100:2"),
        ("#SBATCH --gpus-per-node=2", {}, "other GPUs than --gres"),
        ("", {"SBATCH_GRES": "gpu:a100:4"}, "SBATCH_ variable: --gres=gpu:a100:4"),
        ("#SBATCH --gres=gpu:a100:1", {}, None),
        ("#SBATCH --gpus-per-node=1", {}, None),
    ],
)
def test_a_directive_that_loses_to_another(folder, line, variables, told):
    result = check(write(folder / "job.sh", f"{HEAD}{line}\n./run\n"), **variables)
    assert result.problems == (["warn directive-overridden"] if told else [])
    assert not told or told in result.text("directive-overridden")


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ("python trian.py", "there is train.py"),
        ("python /nowhere/a.py", "runs /nowhere/a.py"),
        ("cd /nowhere\npython a.py", "changes to /nowhere"),
        ("python train.py", None),
        ("cp x other.py\npython other.py", None),
        ("mkdir out\ncd out", None),
    ],
)
def test_files_that_are_not_there(torch_env, folder, lines, told):
    write(folder / "train.py")
    script = write(folder / "job.sh", f"{HEAD}source {torch_env.prefix}/bin/activate\n{lines}\n")
    result = check(script, cwd=folder)
    assert told in result.text("script-unfollowed") if told else "script-unfollowed" not in result.codes


def test_env_changes_what_a_line_would_load(torch_env, folder):
    def problems(line):
        return check(write(folder / "job.sh", f"{HEAD}{line} {torch_env.python} a.py\n")).problems

    setting = f"LD_LIBRARY_PATH={old_toolkit(folder)}"
    assert problems(f"srun env {setting}") == ["fail library-shadowed"]
    assert problems(f"export {setting}\nenv -u LD_LIBRARY_PATH") == []


def test_job_passes_on_what_check_would_say():
    assert "16 MB" in run("job", "--gpu", "a100", "--mem", "16", "--", "true").stderr
    assert "leave out the quotes" in run("job", "--", "python train.py").stderr
    assert "put -- before" in run("job", "python", "train.py", "--epochs", "3").stderr


def test_a_huge_script_is_refused(folder):
    assert check(write(folder / "job.sh", HEAD + "date\n" * 20000)).exit == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editors_encoding_is_the_only_finding(folder, encoding):
    (folder / "job").write_bytes(f"{HEAD}hostname\n".encode(encoding))
    assert check(folder / "job").problems == ["fail script-encoding"]


def test_nothing_is_run_and_no_secret_is_reported(folder):
    body = f"set -e\nexport HF_TOKEN=secret\ntouch {folder}/a\nX=$(touch {folder}/a)\neval 'touch {folder}/a'\nmodule load \"x;touch {folder}/a\"\n"
    result = check(write(folder / "job.sh", HEAD + body), LMOD_CMD=LMOD)
    assert (result.status, (folder / "a").exists(), "secret" in str(result.json)) == ("not_checked", False, False)


@pytest.mark.skipif(not LMOD.exists(), reason="needs Lmod")
def test_real_lmod(folder, torch_env):
    write(folder / "modules/cuda/12.3.lua", f'prepend_path("LD_LIBRARY_PATH", "{old_toolkit(folder)}")\n')
    write(folder / "other/own.lua", f'io.open("{folder}/ran", "w")\n')

    def checked(lines):
        script = write(folder / "job.sh", f"{HEAD}{lines}\nsource {torch_env.prefix}/bin/activate\npython train.py\n")
        return check(script, LMOD_CMD=LMOD, MODULEPATH=folder / "modules", HOME=folder)

    assert checked("ml cuda")["library-shadowed"]["commands"][0] == "module unload cuda/12.3"
    assert checked("module load cuda/12.3\nmodule purge").problems == []
    assert checked("module load CUDA").problems == ["fail module-fails"]
    for line in f"module use {folder}/other", f"export MODULEPATH={folder}/other":
        assert (checked(f"{line}\nmodule load own").status, (folder / "ran").exists()) == ("not_checked", False)


def test_conda_that_is_set_up(folder):
    Environment(folder / "conda/envs/train", conda=True).torch(targets="sm_70")
    hook = write(folder / "conda/etc/profile.d/conda.sh")
    assert check(write(folder / "job.sh", f"{HEAD}source {hook}\nconda activate train\npython x.py\n")).problems == [
        "fail arch-not-built"
    ]
    assert (
        f"source {hook}\nconda activate {folder}/conda/envs/train\n"
        in run("job", "--env", folder / "conda/envs/train", "--", "python").stdout
    )


def test_a_slow_controller_costs_one_deadline(folder, torch_env):
    write(folder / "sinfo", "#!/bin/sh\nexec sleep 60\n").chmod(0o755)
    result = check(torch_env.prefix, "--timeout", 3, PATH=f"{folder}:/usr/bin")
    assert (result.exit, result["cluster-unknown"]["status"], "matmul-exact" in result.codes) == (
        0,
        "not_checked",
        True,
    )


@pytest.mark.parametrize(
    ("gres", "features", "expected"),
    [
        ("gpu:nvidia_h100_80gb_pcie_4g.40gb:3", "epyc3,cuda", ["9.0"]),
        ("gpu:gtx_1080_ti:5(S:0),gpu:v100-fhhl-16G:3(S:0,2),ssd:1", "AVX", ["6.1", "7.0"]),
        ("gpu:4", "gpu,skylake,volta32", ["7.0"]),
        ("gpu:4", "ampere", ["8.0", "8.6"]),
        ("gpu:4", "CPU_SKU:2080,GPU_SKU:RTX_3090", ["8.6"]),
        ("gpu:3g.20gb:8", "a100,intel", ["8.0"]),
        ("gpu:rtx_6000:4", "(null)", ["7.5", "8.9", "12.0"]),
        ("gpu:RTX:1", "(null)", ["7.5", "8.6", "8.9", "12.0"]),
        ("gpu:tesla:2", "nvcc70", ["7.0"]),
        ("gpu:48gb:2", "(null)", []),
        ("gpu:A100_80GB:8(S:0-1),shard:A100_80GB:640(S:0-1)", "(null)", ["8.0"]),
    ],
)
def test_spellings(folder, torch_env, gres, features, expected):
    write(folder / "sinfo", f"#!/bin/sh\necho 'main*|up|infinite|2|idle|8|1000|{gres}|n[1-2]|{features}'\n").chmod(
        0o755
    )
    result = check(torch_env.prefix, PATH=f"{folder}:/usr/bin")
    assert [model["capability"] for row in result.json["partitions"] for model in row["models"]] == expected
    assert ("gpu-ambiguous" in result.codes) == (not expected or "12.0" in expected)


@pytest.mark.parametrize(
    ("partition", "nodes", "code", "status", "told"),
    [
        ("up", "idle", "request-fits", "pass", "main can give 1 a100 GPU"),
        ("up", "allocated", "request-fits", "pass", "main can give 1 a100 GPU"),
        ("up", "drained", "nodes-unavailable", "fail", "every node of main that fits is drained or down"),
        ("down", "idle", "nodes-unavailable", "fail", "the partition main is down"),
    ],
)
def test_busy_nodes_will_start_a_job_and_drained_ones_will_not(folder, partition, nodes, code, status, told):
    result = check(write(folder / "job.sh", f"{HEAD}hostname\n"), **cluster(folder, partition, nodes))
    assert (result.status, result[code]["status"], told in result.text(code)) == (status, status, True)


def test_getaddrs_needs_a_recent_slurm(folder):
    line = "export MASTER_ADDR=$(scontrol getaddrs $SLURM_NODELIST | head -n1 | awk -F ':' '{print $2}')"
    script = write(folder / "job.sh", f"{HEAD}{line}\nsrun ./run\n")
    result = check(script, **cluster(folder, release="23.02.7"))
    assert result.problems == ["fail master-address-empty"]
    assert "scontrol show hostnames" in result.text("master-address-empty")
    assert check(script, **cluster(folder, release="23.11.0")).problems == []


@pytest.mark.parametrize(("text", "reason"), [(None, "does not exist"), ("", "is empty"), ("nodes", "is not JSON")])
def test_a_bad_profile_is_named_and_left_out(folder, torch_env, text, reason):
    site = write(folder / "site.toml", 'profile = "profile.json"\n')
    if text is not None:
        write(folder / "profile.json", text)
    result = check(torch_env.prefix, "--config", site, **cluster(folder))
    assert (result.exit, result["profile-unreadable"]["status"]) == (0, "not_checked")
    assert (f"profile.json {reason}" in result.text("profile-unreadable"), "arch-built" in result.codes) == (True, True)
    shutil.copy(SOURCE / "tests/fixtures/formats/profile-1.json", folder / "profile.json")
    assert "profile-unreadable" not in check(torch_env.prefix, "--config", site, **cluster(folder)).codes


def test_a_silenced_failure_is_no_pass(folder, torch_env):
    site = write(folder / "site.toml", "[findings.arch-not-built]\nsilence = true\n")
    result = check(torch_env.prefix, "--gpu", "rtx5090", "--driver", 570, "--config", site)
    assert (result.exit, result.problems, result["failure-silenced"]["status"]) == (0, [], "not_checked")
    assert "silences arch-not-built" in result.text("failure-silenced")
    assert check(torch_env.prefix, "--gpu", "a100", "--driver", 570, "--config", site).status == "pass"


def test_configuration(folder, torch_env):
    write(
        folder / ".config/gpuready/config.toml",
        'driver = 570\n[labels]\nBig = "rtx5090"\n[job]\naccount = "one"\ngpu_request = "gpus-per-node"\n',
    )
    extra = write(
        folder / "more.toml", '\ufeffjob.account = "two"\r\n[findings.arch-not-built]\r\nadvice = "Ask us."\r\n'
    )
    assert (
        check(torch_env.prefix, "--gpu", "big", "--config", extra, HOME=folder)["arch-not-built"]["fixes"][0]
        == "Ask us."
    )
    assert (
        "--account=two\n#SBATCH --gpus-per-node=a100:1\n"
        in run("--config", extra, "job", "--gpu", "a100", "--", "x", HOME=folder).stdout
    )
    write(extra, "[findings.arch-not-built]\nsilence = true\n")
    assert check(torch_env.prefix, "--gpu", "big", "--config", extra, HOME=folder).status == "not_checked"
    result = run("--config", write(extra, "[job]\nacount = 'x'\n"))
    assert (result.returncode, result.stderr) == (
        2,
        f"gpuready: {extra}:2: unknown key acount; did you mean account?\n",
    )


def test_handouts_and_files(folder):
    handout = write(
        folder / "handout",
        '#!/bin/bash\r\n#SBATCH -J <TITLE>\r\n#SBATCH --gres=gpu:<GPU_FLAVOR>:1\r\necho "<TITLE>" # <else>\r\n',
    )
    script = report("job", "--template", handout, "--gpu", "a40", "--set", "TITLE=a $b").json["script"]
    assert script == '#!/bin/bash\n#SBATCH -J "a \\$b"\n#SBATCH --gres=gpu:a40:1\necho """a \\$b""" # <else>\n'
    assert "--set TITLE=VALUE" in run("job", "--template", handout).stderr
    assert run("job", "--name", "a\nb", "--", "x").returncode == 2
    assert (run("job", "--write", handout, "--", "x").returncode, "<TITLE>" in handout.read_text()) == (2, True)


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        ("torchrun --nproc_per_node=8 a.py", True),
        ("torchrun --nproc_per_node 4 a.py", False),
        ("mpirun -np 8 -ppn 8 solver", False),
        (
            "export ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_AFFINITY_MASK=0.0,0.1,1.0,1.1\nmpirun -np 4 -ppn 4 solver",
            True,
        ),
        (
            "export ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE ZE_AFFINITY_MASK=0.0,0.1,1.0,1.1\nmpirun -np 2 -ppn 2 solver",
            False,
        ),
    ],
)
def test_more_processes_than_devices(folder, body, warns):
    result = check(write(folder / "job.sh", f"#!/bin/bash\n#SBATCH --gres=gpu:4\n{body}\n"))
    assert ("warn ranks-outnumber-devices" in result.problems) == warns


@pytest.mark.parametrize(
    ("style", "lines"), [("gpus", ["--gpus=a100:2"]), ("constraint", ["--gres=gpu:2", "--constraint=a100"])]
)
def test_a_sites_own_templates_and_way_to_ask(folder, style, lines):
    write(folder / "own/single.sh", "#!/bin/bash\n<DIRECTIVES>\n# ours\n<CHECK>\n<COMMAND>\n")
    site = write(folder / "site.toml", f'[job]\ngpu_request = "{style}"\ntemplates = "own"\n')
    script = run("job", "--config", site, "--gpu", "a100", "--gpus", 2, "--", "./solver").stdout
    assert all(f"{line}\n" in script for line in [*lines, "# ours", "check --require cuda"])


def test_what_gpuready_run_starts_is_judged(folder, env):
    env.torch(targets="sm_50")
    script = f"#!/bin/bash\n#SBATCH --gres=gpu:a100:1\n/opt/bin/gpuready run --require cuda -- {env.python} train.py\n"
    assert check(write(folder / "job.sh", script)).problems == ["fail arch-not-built"]
