import subprocess
import time

import pytest

from tests.support.environments import write
from tests.support.running import SOURCE, check, run


@pytest.fixture
def probed(folder):
    def configured(script):
        write(folder / "probe", "#!/bin/bash\n" + script).chmod(0o755)
        return ["--config", write(folder / "site.toml", '[probes.local]\ncommand = "probe"\n')]

    return configured


def test_the_example(folder):
    site = write(
        folder / "site.toml", f'[probes.scratch]\ncommand = ["{SOURCE}/examples/scratch-probe", "{folder}/scratch"]\n'
    )
    assert check("--config", site).status == "pass"
    result = run("run", "--config", site, "--", "echo", "started", SLURM_JOB_ID=1, SLURMD_NODENAME="n1")
    assert (result.returncode, result.stdout) == (3, "")
    assert "FAIL  site-scratch" in result.stderr and "--exclude=n1" in result.stderr
    (folder / "scratch").mkdir()
    assert check("--config", site, SLURM_JOB_ID=1)["site-scratch"]["status"] == "pass"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo all is well", "is not JSON"),
        ("true", "is empty"),
        ("echo broken >&2; exit 4", "status 4. broken"),
        ("kill -SEGV $$", "status 139"),
        ("yes", "more than 1 MiB"),
        ("""echo '{"findings": [{"code": "a", "status": "fine", "summary": "b"}]}'""", '"status" must be'),
        ("""echo '{"findings": 3}'""", "wrong kind"),
    ],
)
def test_rubbish_is_its_own_finding(probed, script, reason):
    result = check(*probed(script))
    assert (result.exit, result.status, reason in result.text("site-probe-failed")) == (0, "not_checked", True)


def test_a_hang_leaves_nothing_running(probed, folder):
    result = check("--timeout", 1, *probed(f"(exec -a {folder}/child sleep 100) & wait"))
    assert "did not finish in 1 s" in result.text("site-probe-failed")
    time.sleep(0.2)
    assert subprocess.run(["pgrep", "-f", f"{folder}/child"]).returncode == 1


def test_the_current_folder_names_no_probe(folder):
    write(folder / "gpuready/config.toml", '[probes.local]\ncommand = "/bin/false"\n')
    assert check(cwd=folder, XDG_CONFIG_HOME=".").status == "pass"
