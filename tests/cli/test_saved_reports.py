"""--save, --node, --redact and compare."""

import json
import resource
import shutil
import subprocess

import pytest

from tests.support.environments import Environment, write
from tests.support.running import BINARY, SOURCE, check, environment_with, fake, report, run

FORMATS = SOURCE / "tests/fixtures/formats"


@pytest.fixture
def save(folder):
    def saved(name, *arguments, cuda="", **variables):
        run(*arguments, "--save", folder / name, LD_LIBRARY_PATH=fake("cuda"), FAKE_CUDA=cuda, **variables)
        return folder / name

    return saved


def test_todays_software_against_a_saved_node(save, torch_env):
    result = check(torch_env.prefix, "--node", save("h100.json"))
    assert (result.status, result.json["judged_against"]) == ("pass", "named")
    assert "less than a day ago" in result["node-saved"]["summary"]
    assert check(torch_env.prefix, "--node", save("new.json", cuda="capability=120 version=12080")).problems == [
        "fail arch-not-built"
    ]
    assert check(
        torch_env.prefix, "--node", save("old.json", cuda="version=11080"), "--node", save("h100.json")
    ).problems == ["fail driver-too-old"]
    assert check(torch_env.prefix, "--node", save("login.json", cuda="devices=0")).status == "not_checked"


@pytest.mark.parametrize(
    ("key", "value", "problem"), [("machine", "aarch64", "wrong-cpu"), ("glibc", "2.1", "glibc-too-old")]
)
def test_the_nodes_system_counts(save, folder, key, value, problem):
    path = save("node.json")
    document = json.loads(path.read_text())
    document["record"]["node"][key] = value
    program = shutil.copy("/bin/true", folder / "solver")
    assert check(program, "--node", write(path, json.dumps(document))).problems == [f"fail {problem}"]


@pytest.mark.parametrize("name", ["report-1.json", "profile-1.json"])
def test_each_released_format_opens(name, torch_env):
    (gpu,) = check(torch_env.prefix, "--node", FORMATS / name).json["gpus"]
    assert (gpu["name"], gpu["capability"], gpu["driver"]) == ("H100", "9.0", "550.54.15")


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[: len(text) // 2], "is cut short"),
        (lambda text: "gpuready\n" + text, "is not JSON"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "has format 2"),
        (lambda text: text.replace('"9.0"', "[]"), "is damaged"),
        (lambda text: '{"a":' * 100000, "nested deeper"),
        (lambda text: '{"name": "package"}', "is no report"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_stops_no_comparison(save, folder, damage, reason):
    good = save("good.json")
    bad = write(folder / "bad.json", damage(good.read_text()))
    result = run("--node", bad)
    assert (result.returncode, "bad.json" in result.stderr, reason in result.stderr) == (2, True, True)
    result = report("compare", good, bad, good)
    assert (result.exit, result.codes) == (2, ["input-unreadable", "reports-alike"])


def test_a_failed_write_keeps_the_old_report(save, folder):
    path = save("kept.json")
    before = path.read_bytes()
    full = subprocess.run(
        [BINARY, "--save", path],
        env=environment_with({}),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (full.returncode, run("no-such-environment", "--save", path).returncode) == (2, 2)
    assert (path.read_bytes(), list(folder.iterdir())) == (before, [path])


def test_many_writers_lose_nothing(folder):
    def start(index):
        job = {
            "SLURM_JOB_ID": 1,
            "SLURM_JOB_GPUS": 0,
            "SLURMD_NODENAME": f"n{index % 50}",
            "HOME": folder,
            "LD_LIBRARY_PATH": fake("cuda"),
            "FAKE_CUDA": "sms=1",
        }
        return subprocess.Popen(
            [BINARY, "--save", folder / "one.json"], env=environment_with(job), stdout=subprocess.DEVNULL
        )

    assert {writer.wait() for writer in [start(index) for index in range(100)]} == {0}
    names = {
        json.loads(path.read_text())["nodes"][0]["name"] for path in (folder / ".local/state/gpuready/nodes").iterdir()
    }
    assert (len(names), check("--node", folder / "one.json")["node-saved"]["status"]) == (50, "pass")


def test_redact(folder, save):
    env = Environment(folder / "people/u1234567/envs/u1234567-train")
    env.torch(targets="sm_50")
    who = {
        "HOME": folder / "people/u1234567",
        "USER": "u1234567",
        "SLURMD_NODENAME": "gpu-r7n3",
        "SLURM_JOB_ID": 1,
        "SLURM_JOB_GPUS": 0,
        "PYTHONPATH": "/home/u7654321/lib",
        "HF_TOKEN": "hunter2",
    }
    texts = [
        save("ticket.json", env.prefix, "--redact", cuda="compute=nothing", **who).read_text(),
        run(env.prefix, "--redact", "-v", **who).stdout,
    ]
    for text in texts:
        assert not [name for name in ("u1234567", "u7654321", "people", "r7n3", "hunter2") if name in text]
    assert check(env.prefix, "--node", folder / "ticket.json").problems == ["fail arch-not-built", "warn node-saved"]


def test_compare_two(save, env):
    env.torch()
    monday = save("monday.json", env.prefix, PYTHONPATH="/a:/b")
    assert report("compare", monday, save("again.json", env.prefix, PYTHONPATH="/a:/b")).status == "pass"
    result = report("compare", monday, save("today.json", env.prefix, cuda="version=11080", PYTHONPATH="/a:/c"))
    assert (result.exit, [finding["summary"] for finding in result.json["findings"]]) == (
        0,
        [
            "verdict: pass -> fail driver-too-old",
            "driver: for CUDA 12.4 -> for CUDA 11.8",
            "$PYTHONPATH: gained /c; lost /b",
        ],
    )


@pytest.mark.parametrize(
    ("versions", "code", "told"),
    [
        ([12040, 12080], "reports-differ", "driver: for CUDA 12.4 -> for CUDA 12.8"),
        ([12020, 12040, 12080], "reports-differ", "driver: 3 different values"),
        ([12040, 12080, 12040], "odd-one-out", "1.json stands apart"),
    ],
)
def test_only_a_majority_makes_an_odd_one_out(save, versions, code, told):
    paths = [save(f"{index}.json", cuda=f"version={version}") for index, version in enumerate(versions)]
    result = report("compare", *paths)
    assert (result.exit, result.problems, told in result.text(code)) == (0, [f"warn {code}"], True)


def test_compare_a_class(save, folder, torch_env):
    cpu_only = Environment(folder / "cpu")
    cpu_only.torch("2.5.1+cpu", cuda=None)
    for index in range(5):
        save(f"student{index}.json", (cpu_only if index == 3 else torch_env).prefix, HOME=folder / f"home{index}")
    text = run("compare", folder).stdout
    assert "4 ready, 1 CPU-only torch" in text
    assert "student3.json stands apart" in text
    assert "torch: 2.5.1+cpu, where most have 2.5.1+cu124" in text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job.sh", "precious"),
        ("config.json", '{"learning_rate": 0.001}'),
        ("parse.py", 'print(report["findings"])'),
        ("blank.json", "\n"),
        ("graph.json", '{"schema": 1, "nodes": [{"id": 1}]}'),
        ("notes.json", '{"schema": 1, "findings": []}'),
        ("newer.json", (FORMATS / "report-1.json").read_text().replace('"schema": 1', '"schema": 2')),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.parametrize("command", ["check", "survey"])
def test_save_replaces_nothing_else(folder, command, name, text):
    result = run(command, "--save", write(folder / name, text))
    assert (result.returncode, "left alone" in result.stderr, (folder / name).read_text()) == (2, True, text)


@pytest.mark.parametrize(("command", "own", "other"), [("check", "report", "profile"), ("survey", "profile", "report")])
def test_save_replaces_only_its_own_kind_or_an_empty_file(folder, command, own, other):
    def is_refused(text):
        return "left alone" in run(command, "--save", write(folder / "a.json", text)).stderr

    assert [
        is_refused(text) for text in ("", *((FORMATS / f"{kind}-1.json").read_text() for kind in (own, other)))
    ] == [False, False, True]


def test_a_node_that_was_broken_is_told_as_that(save):
    assert "at fault then" in check("--node", save("broken.json", cuda="fail=cuInit:803")).text("node-saved")


@pytest.mark.parametrize(
    ("name", "resave"),
    [
        ("report.txt", lambda text: text),
        ("marked.json", lambda text: "\ufeff" + text),
        ("sorted.json", lambda text: json.dumps(json.loads(text), sort_keys=True)),
    ],
)
def test_explain_knows_a_report_by_what_it_holds(folder, name, resave):
    original = SOURCE / "examples/classroom/synthetic-old-driver.json"
    assert report("explain", write(folder / name, resave(original.read_text()))).problems == ["fail driver-too-old"]


def test_a_log_may_begin_with_a_report(folder):
    text = (
        SOURCE / "examples/classroom/synthetic-old-driver.json"
    ).read_text() + "CUDA out of memory. Tried to allocate"
    assert "gpu-out-of-memory" in report("explain", write(folder / "slurm-1.out", text)).codes
