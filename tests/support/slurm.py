"""A private, real Slurm cluster with dummy GPUs. It lives in namespaces of its own, and has only a loopback interface."""

import getpass
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from tests.support.running import BINARY, Report, environment_with

PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
# Name, GPU type, count, features and partition. Every node is this machine, so the first of several is "localhost".
NODES = [
    ("cpu01", "", 0, "", "cpu"),
    ("gpu01", "A40", 2, "a40", "gpu"),
    ("gpu02", "A40", 2, "a40", "gpu"),
    ("gpu03", "RTX", 2, "blackwell", "gpu"),
    ("dgx01", "a100", 4, "", "dgx"),
    ("mig01", "1g.10gb", 7, "a100", "dgx"),
    ("old01", "", 4, "v100", "legacy"),
    ("pvc01", "pvc", 4, "max1550", "pvc"),
    ("hpu01", "hl225", 8, "", "gaudi"),
    ("amd01", "mi250x", 8, "", "amd"),
]
DAEMONS = """
ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost
munged -F --force --socket=munge --key-file=key --pid-file=munge.pid --seed-file=seed &
until [ -S munge ]; do sleep 0.05; done
slurmctld -D -c &
until ss -Hltn | grep -q :6817; do sleep 0.05; done
for node; do slurmd -D -N "$node" & done
wait
"""


def is_available() -> bool:
    isolated = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "ip", "link", "set", "lo", "up"]
    return (
        os.geteuid() == 0
        and bool(shutil.which("slurmctld", path=PATH))
        and subprocess.run(isolated, env={"PATH": PATH}).returncode == 0
    )


class Slurm:
    def __init__(self, folder: Path, simulated: int = 0) -> None:
        """With `simulated`, there is only a controller, which believes in that many nodes."""
        self.folder = folder
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        settings = f"""ClusterName=test SlurmctldHost=localhost(127.0.0.1) SlurmUser={getpass.getuser()}
            AuthInfo=socket={folder}/munge StateSaveLocation={folder}/state SlurmdSpoolDir={folder}/%n
            SlurmctldPidFile={folder}/controller.pid SlurmdPidFile={folder}/%n.pid ProctrackType=proctrack/linuxproc
            SlurmdParameters=config_overrides SelectType=select/cons_tres GresTypes=gpu MpiDefault=none MailProg=/bin/true
            SchedulerParameters=batch_sched_delay=0,sched_interval=1 SlurmdTimeout=0""".split()
        devices = []
        nodes = [] if simulated else NODES
        for port, (name, kind, count, features, _) in enumerate(nodes, 17001):
            gres = f"Gres={':'.join(filter(None, ['gpu', kind, str(count)]))}" if count else ""
            settings.append(
                f"NodeName={name} NodeAddr=127.0.0.1 Port={port} CPUs=16 RealMemory=64000 {gres} {features and 'Features=' + features}"
            )
            for index in range(count):
                (folder / f"{name}-{index}").symlink_to("/dev/null")
            if count:
                devices.append(
                    f"NodeName={name} Name=gpu {kind and 'Type=' + kind} File={folder}/{name}-[0-{count - 1}]"
                )
        for partition in dict.fromkeys(node[4] for node in nodes):
            members = ",".join(node[0] for node in nodes if node[4] == partition)
            settings.append(
                f"PartitionName={partition} Nodes={members} MaxTime=12:00:00 Default={'YES' if partition == 'cpu' else 'NO'}"
            )
        for kind in ["a40", "a100", "h100", "v100"] if simulated else []:
            names = f"{kind}n[1-{simulated // 4}]"
            settings.append(
                f"NodeName={names} NodeAddr=127.0.0.1 CPUs=64 RealMemory=512000 State=IDLE Gres=gpu:{kind}:4"
            )
            settings.append(f"PartitionName={kind} Nodes={names}")
        (folder / "slurm.conf").write_text("\n".join(settings) + "\n")
        (folder / "gres.conf").write_text("\n".join(devices) + "\n")
        self.variables = environment_with({"SLURM_CONF": folder / "slurm.conf", "PATH": PATH})
        isolation = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*isolation, "bash", "-c", DAEMONS, "slurm", *(node[0] for node in nodes)],
                cwd=folder,
                env=self.variables,
                stdout=log,
                stderr=log,
            )
        self.enter = ["nsenter", f"--target={self.process.pid}", "--net", "--uts"]
        deadline = time.monotonic() + 60
        while not (folder / "controller.pid").exists() or set(
            self.run("sinfo", "-ho", "%T").stdout.replace("*", "").split()
        ) != {"idle"}:
            if time.monotonic() > deadline:
                self.stop()
                raise TimeoutError((folder / "log").read_text()[-2000:])
            time.sleep(0.1)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def run(self, *command: object, cwd: Path | None = None, **variables: Any) -> subprocess.CompletedProcess[str]:
        settings = self.variables | {name: str(value) for name, value in variables.items()}
        return subprocess.run(
            [*self.enter, *map(str, command)], cwd=cwd, env=settings, capture_output=True, text=True, timeout=120
        )

    def report(self, command: str, *arguments: object, **options: Any) -> Report:
        result = self.run(BINARY, command, "--format", "json", *arguments, **options)
        assert result.stdout, result.stderr
        return Report(result.returncode, json.loads(result.stdout), result.stderr)

    def complete(self, script: Path, **variables: Any) -> tuple[int, str]:
        """Submits a script, and gives its exit status and its log."""
        submitted = self.run("sbatch", "--parsable", script, cwd=script.parent, **variables)
        assert submitted.returncode == 0, submitted.stderr
        job = submitted.stdout.strip()
        deadline = time.monotonic() + 60
        while self.run("squeue", "-hj", job).stdout:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        status = self.run("scontrol", "show", "job", job).stdout.split("ExitCode=")[1].split(":")[0]
        return int(status), (script.parent / f"slurm-{job}.out").read_text()
