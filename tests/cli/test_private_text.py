"""Secrets are masked in every report, and --redact takes out names."""

import subprocess

import pytest

from tests.support.environments import Environment, write
from tests.support.running import check, run

SECRET = "madeUp123"


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
@pytest.mark.parametrize("redact", [[], ["--redact"]])
def test_a_secret_reaches_no_format(folder, form, redact):
    lines = [
        f"#SBATCH --export=ALL,WANDB_API_KEY={SECRET} --gres=gpu:$N",
        f"#SBATCH --comment=https://me:{SECRET}@example.org/a stray",
        "set -e",
        f"#SBATCH --export=ALL,HF_TOKEN={SECRET}",
    ]
    script = write(folder / "job.sh", "#!/bin/bash\n" + "\n".join(lines) + "\npython3 -V\n")
    for target in script, f"docker://me:{SECRET}@registry.invalid/x", f"/absent/?token={SECRET}":
        result = run(target, "--gpu", "a100", "--format", form, "--save", folder / "saved.json", *redact)
        said = (result.stdout + result.stderr).replace("\\*", "*")
        assert ("***" in said, SECRET in said + (folder / "saved.json").read_text()) == (True, False), said


def test_nor_the_other_commands(folder):
    log = write(
        folder / "slurm-1.out", f"Traceback (most recent call last):\nOSError: https://me:{SECRET}@example.org\n"
    )
    write(folder / "apptainer", "#!/bin/sh\n").chmod(0o755)
    image = f"docker://me:{SECRET}@registry.invalid/x"
    for call in (
        ["explain", log],
        ["run", "--", folder / "apptainer", "exec", image, "true"],
        ["job", "--image", image, "--write", folder / "a.sh", "--", "true"],
    ):
        result = run(*call)
        assert SECRET not in result.stdout + result.stderr
    assert image in (folder / "a.sh").read_text()


@pytest.mark.parametrize("user", ["jsmith@ad.example.edu", "AD\\jsmith"])
def test_a_directorys_account(folder, user):
    env = Environment(folder / "scratch/jsmith/env")
    env.torch(targets="sm_50")
    assert "jsmith" not in run(env.prefix, "--gpu", "a100", "--redact", "--format", "json", USER=user).stdout


def test_an_address_goes_and_the_sites_stays(folder):
    script = write(folder / "job.sh", "#!/bin/bash\ntrue\n#SBATCH --mail-user=jo.smith@example.edu\n")
    site = write(
        folder / "site.toml",
        'support = "help@example.edu"\n[findings.directive-lost]\nadvice = "Ask help@example.edu"\n',
    )
    text = check(script, "--redact", "--config", site).text("directive-lost")
    assert ("jo.smith" in text, "USER@DOMAIN" in text, "help@example.edu" in text) == (False, True, True)


@pytest.mark.parametrize("user", ["sm", "cu", "pip", "jsmith", "jsmith@ad.example.edu"])
@pytest.mark.parametrize("place", ["home/{}/my env", "scratch/{}/env"])
def test_a_redacted_fix_still_does_the_same(folder, user, place):
    name = user.partition("@")[0]
    env = Environment(folder / place.format(name))
    env.torch(targets="sm_50")
    who = {"USER": user, "HOME": str(folder / "home" / name)}
    plain, redacted = (
        check(env.prefix, "--gpu", "a100", "--driver", 550, *more, **who)["arch-not-built"]
        for more in ([], ["--redact"])
    )

    def words(finding):
        return subprocess.run(
            ["/bin/bash", "-c", "printf '%s\\n' " + finding["commands"][0]], env=who, capture_output=True
        ).stdout

    assert (words(redacted), "sm_50" in redacted["evidence"][0]) == (words(plain), True)
    assert name == "pip" or f"/{name}/" not in str(redacted)
