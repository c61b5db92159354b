"""`explain` on a GPU usage log."""

import re
from datetime import datetime, timedelta

import pytest

from tests.support.running import report, run

HEADER = "timestamp, index, utilization.gpu [%], memory.used [MiB]\n"


def usage(gpus=1, start="2026-03-01 23:58:00"):
    """Five minutes, in which GPU 0 works for the third and any other never does."""
    rows = []
    for tick in range(150):
        for gpu in range(gpus):
            moment = datetime.fromisoformat(start) + timedelta(seconds=2 * tick, milliseconds=gpu * 3)
            works = gpu == 0 and 60 <= tick < 90
            rows.append(f"{moment:%Y/%m/%d %H:%M:%S.%f}"[:-3] + f", {gpu}, {90 * works} %, {1 + 3000 * works} MiB\n")
    return HEADER + "".join(rows)


def without_index(text):
    return re.sub(r", (index|\d)(?=,)", "", text)


@pytest.fixture
def explain(folder):
    def explained(text):
        (folder / "usage.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return report("explain", folder / "usage.csv")

    return explained


FORMS = {
    "as written": lambda text: text,
    "no units": lambda text: text.replace(" %,", ",").replace(" MiB\n", "\n"),
    "no header": lambda text: text.removeprefix(HEADER),
    "no index": without_index,
    "fractions": lambda text: text.replace("90 %", "0.9").replace("0 %", "0"),
    "thousands": lambda text: text.replace("3001 MiB", '"3,001"'),
    "whole minutes": lambda text: re.sub(r":\d\d\.\d+", "", text),
    "cut short": lambda text: text + "2026/03/02 00:03:00.000, 0, 9",
    "cut in the last cell": lambda text: text + "2026/03/02 00:03:00.000, 0, 90 %, 30",
    "a repeated header": lambda text: text.replace("2026/03/02 00:01:30.000", HEADER + "2026/03/02 00:01:30.000"),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: "sep=;\n" + text.replace(", ", ";").replace(".00", ",00"),
    "UTF-16 with tabs": lambda text: text.replace(", ", "\t").encode("utf-16"),
    "quoted cells": lambda text: re.sub(r"([^,\n]+)", r'"\1"', text),
    "quoted lines": lambda text: re.sub(r"(.+)", r'"\1"', text),
    "minutes and seconds only": lambda text: re.sub(r"2026\S+ \d\d:(\d\d:\d\d\.\d)\d\d", r"\1", text).replace(
        " %,", "%,"
    ),
    "American dates": lambda text: re.sub(
        r"2026/03/0(\d) (\d\d)(:\d\d:\d\d)\.\d+",
        lambda m: f"3/{m[1]}/2026 {'11' if m[2] == '23' else '12'}{m[3]} {'PM' if m[2] == '23' else 'AM'}",
        text,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_tells_the_same_story(explain, form):
    gpus = explain(FORMS[form](usage(2))).json["gpus"]
    assert [(round(gpu["busy"]), round(gpu["idle"]), gpu["peak_percent"], gpu["peak_mebibytes"]) for gpu in gpus] == [
        (60, 240, 90, 3001),
        (0, 300, 0, 1),
    ]


def test_the_story_and_the_plot(explain, folder):
    result = explain(usage(start="2026-03-01 10:00:00"))
    assert "worked for 1 min 0 s of 5 min 0 s (20%), and sat idle for 4 min 0 s" in result.text("gpu-idle")
    assert "from 10:02:00 to 10:03:00" in result.text("gpu-idle")
    text = run("explain", folder / "usage.csv").stdout
    assert re.search(r"utilisation │\.{24,27}[^.]?█{11,13}[^.]?\.{24,27}\n", text)
    assert max(map(len, text.splitlines())) <= 80


def test_a_busy_gpu_passes(explain):
    result = explain(usage().replace(", 0 %", ", 55 %"))
    assert (result.status, result.codes) == ("pass", ["gpu-worked"])
    assert "worked for 5 min 0 s of 5 min 0 s (100%)" in result.text("gpu-worked")


def test_only_whole_minutes_left(explain):
    (gpu,) = explain(without_index(re.sub(r":\d\d\.\d+", "", usage()))).json["gpus"]
    assert gpu["busy"] / (gpu["busy"] + gpu["idle"]) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("text", "told"),
    [(HEADER, "has no readings"), (re.sub(r"\d+ %", "[N/A]", usage()), "has no utilisation for GPU 0")],
    ids=["header only", "MIG"],
)
def test_no_readings_are_not_idleness(explain, text, told):
    result = explain(text)
    assert (result.status, result.codes) == ("not_checked", ["usage-unknown"])
    assert told in result.text("usage-unknown")
