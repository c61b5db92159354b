"""A module that nothing is known to load cannot fail its package."""

import json

import pytest

from tests.support.environments import Environment, write
from tests.support.native import cut_short, link
from tests.support.running import check

A100 = ["--gpu", "a100", "--driver", "570"]


@pytest.fixture
def gone(folder):
    """A library that the loader will not find."""
    return [link(folder / "gone/libsox.so")]


@pytest.mark.parametrize(
    ("sources", "fails"),
    [
        ({"__init__": "from . import core"}, False),
        ({"__init__": "try:\n  from .io import sox0\nexcept ImportError:\n  pass"}, False),
        ({"__init__": "def load():\n  import audio.io.sox0"}, False),
        ({"io/__init__": "from . import sox0"}, False),
        ({"__init__": "import audio.io.sox0"}, True),
        (
            {
                "__init__": "from . import io",
                "io/__init__": "from .read import *",
                "io/read": "from . import (\n  sox1,\n)",
            },
            True,
        ),
        (
            {"__init__": "try:\n  from .io import sox0\nexcept ImportError as e:\n  raise ImportError('help') from e"},
            True,
        ),
    ],
)
def test_back_ends_that_outnumber_the_rest(torch_env, gone, sources, fails):
    torch_env.module("audio.core")
    for index in range(3):
        torch_env.module(f"audio.io.sox{index}", needs=gone)
    for name, text in sources.items():
        write(torch_env.site / f"audio/{name}.py", text)
    torch_env.record("audio", "1.0")
    assert check(torch_env.prefix, *A100).problems == ["fail library-missing"] * fails


@pytest.mark.parametrize(
    ("source", "fails"), [("", True), ("try:\n  from . import _fast\nexcept ImportError:\n  _fast = None", False)]
)
def test_a_package_of_which_nothing_loads(env, gone, source, fails):
    env.module("codec._fast", needs=gone)
    write(env.site / "codec/__init__.py", source)
    env.record("codec", "1.0")
    assert check(env.prefix, *A100).problems == ["fail library-missing"] * fails


def test_a_damaged_module_that_nothing_is_known_to_load_warns(env):
    env.module("audio.core")
    cut_short(env.module("audio.sox"))
    env.record("audio", "1.0")
    assert check(env.prefix, *A100).problems == ["warn library-damaged"]


def test_a_library_is_judged_where_its_real_file_is(folder):
    env = Environment(folder / "conda", conda=True)
    core = link(env.prefix / "lib/libOpenMM.so")
    plugin = link(
        env.prefix / "lib/plugins/libOpenMMCUDA.so",
        needs=[core, link(env.prefix / "lib/libnvrtc.so.12")],
        rpath="$ORIGIN/..",
    )
    (env.prefix / "lib" / plugin.name).symlink_to(f"plugins/{plugin.name}")
    record = {"depends": ["cuda-nvrtc"], "files": [f"lib/{plugin.name}", f"lib/plugins/{plugin.name}"]}
    write(env.prefix / "conda-meta/openmm-8.5.2-h0_0.json", json.dumps(record))
    write(env.prefix / "conda-meta/cuda-version-12.4-h0_0.json", "{}")
    assert check(env.prefix, *A100).problems == []
    core.unlink()
    assert check(env.prefix, *A100).problems == ["fail library-missing"]
