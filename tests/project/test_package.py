import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import music_eval
from music_eval.core.registry import metric_registry, probe_registry
from music_eval.start.doctor import EXTRAS
from tests.conftest import ROOT


def test_every_public_name_is_documented():
    assert all(
        getattr(music_eval, name).__doc__ for name in music_eval.__all__ if name != "Evidence"
    )


@pytest.mark.parametrize("registry", [metric_registry(), probe_registry()], ids=lambda r: r.noun)
def test_each_name_that_a_kind_declares_is_that_of_its_class(registry):
    names = registry.builtin_names()
    assert [registry.load(name).name for name in names] == names


def test_doctor_knows_every_extra():
    own = metadata.distribution("music-eval")
    assert set(own.metadata.get_all("Provides-Extra")) == {*EXTRAS, "standard", "test", "dev"}


def test_doctor_tries_every_package_that_the_code_asks_of_an_extra():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.py"))
    asked = set(re.findall(r'(?:require|check_installed)\(\s*"(\w+)[\w.]*", "([\w-]+)"', source))
    tried = {(re.match(r"\w+", name)[0], extra) for extra in EXTRAS for name in EXTRAS[extra]}
    assert ("openai", "qa") in asked
    # The one is in the base install, and whoever asks for the other is running it.
    assert {own for own in asked - tried if own[0] not in ("jinja2", "pytest")} == set()


def test_docstring_examples():
    names = (found.name for found in pkgutil.walk_packages(music_eval.__path__, "music_eval."))
    results = [
        doctest.testmod(importlib.import_module(name))
        for name in names
        if not name.endswith("__main__")
    ]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


def test_importing_every_module_loads_no_extra():
    script = (
        "import importlib, pkgutil, sys, music_eval\n"
        "for found in pkgutil.walk_packages(music_eval.__path__, 'music_eval.'):\n"
        "    found.name.endswith('__main__') or importlib.import_module(found.name)\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {name.partition(".")[0] for names in EXTRAS.values() for name in names}.union(
        ["jinja2", "tqdm"]
    ).intersection(loaded)


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    pytest.importorskip("hatchling")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "-q",
        "--no-deps",
        "--no-index",
        "--no-compile",
    ]
    subprocess.run([*install, next(tmp_path.glob("*.whl"))], check=True)
    # The dependencies are borrowed through a plain path, which loads no editable install.
    env = {**os.environ, "PYTHONPATH": str(Path(np.__file__).parents[1])}

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True
        ).stdout

    assert str(ROOT / "src") not in run(
        python, "-c", "import music_eval; print(music_eval.__file__)"
    )
    assert "report.html" in run(python.with_name("music-eval"), "demo")
    assert "generative-music-v1" in run(python.with_name("music-eval"), "list-suites")
