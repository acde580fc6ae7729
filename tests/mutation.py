"""Run mutmut on a seeded sample of its mutants: python -m tests.mutation --help."""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import pytest
import tomlkit

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = "src/music_eval/"
FAILING = ROOT / "failing-tests.txt"
FAILED = (1, 3)
# An endless loop ends this way, but so may a survivor on a busy machine.
TIMED_OUT = (36, 24, -24, 152, 255)
# mutmut sees only what runs in its own process.
OUT_OF_PROCESS = {"cli", "browser", "weights"}


def pytest_collection_modifyitems(items):
    failing = FAILING.read_text().splitlines() if FAILING.exists() else ()
    items[:] = [
        item
        for item in items
        if OUT_OF_PROCESS.isdisjoint(item.fixturenames) and item.nodeid not in failing
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Leave out a test that fails on the unchanged code, since it would catch every mutant."""
    report = yield
    if report.failed and os.environ.get("MUTANT_UNDER_TEST") == "stats":
        with FAILING.open("a") as file:
            print(item.nodeid, file=file)
        report.outcome, report.longrepr = "skipped", ("", 0, "it fails without a mutant")
    return report


def exit_codes():
    """Return each mutant's exit code under the tests; None if it has not been run."""
    files = sorted(Path("mutants").rglob("*.meta"))
    return {k: v for f in files for k, v in json.loads(f.read_text())["exit_code_by_key"].items()}


def narrow(arguments):
    """Confine the copied settings to the modules and tests that were asked for."""
    settings = tomlkit.parse(Path("pyproject.toml").read_text())
    own = settings["tool"]["mutmut"]
    files = sorted(path.as_posix() for path in Path(PACKAGE).rglob("*.py"))
    chosen = [
        file
        for file in files
        if any(fnmatch(file, pattern) for pattern in own["only_mutate"])
        and not any(fnmatch(file, pattern) for pattern in own["do_not_mutate"])
        and re.search(arguments.only, file.removeprefix(PACKAGE))
    ]
    count = min(arguments.modules or len(chosen), len(chosen))
    own["only_mutate"] = sorted(random.Random(arguments.seed).sample(chosen, count))
    if arguments.tests:
        own["pytest_add_cli_args_test_selection"] = arguments.tests
    Path("pyproject.toml").write_text(tomlkit.dumps(settings))
    print(f"{count} of {len(chosen)} modules", flush=True)


def run_sample(count, seed):
    # No mutant has this name, so mutmut stops once it has written them all and timed the tests.
    first = subprocess.run(["mutmut", "run", "none"], capture_output=True, text=True, check=False)
    if not Path("mutants/mutmut-stats.json").exists():
        sys.exit(first.stdout[-3000:] + first.stderr[-3000:])
    if (failing := Path("mutants", FAILING.name)).exists():
        print(f"left out, since they fail without a mutant:\n{failing.read_text()}")
    sample = random.Random(seed).sample(sorted(exit_codes()), count)
    with contextlib.suppress(KeyboardInterrupt):
        subprocess.run(["mutmut", "run", *sample], stdout=subprocess.DEVNULL, check=True)
    codes = exit_codes()
    missed = sorted(name for name in sample if codes[name] not in FAILED + TIMED_OUT)
    slow = sorted(name for name in sample if codes[name] in TIMED_OUT)
    for name in missed + slow:
        print(name, "(timed out)" if name in slow else f"(exit code {codes[name]})")
    print(
        f"caught {count - len(missed) - len(slow)} of {count}, and {len(slow)} more timed out; "
        f"sampled from {len(codes)}; in {Path.cwd()}, see mutmut show NAME"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=300, help="mutants to draw")
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--only", default="", help="a regular expression for the modules' paths")
    parser.add_argument("--modules", type=int, help="first draw this many modules, to save time")
    parser.add_argument("--tests", nargs="+", help="run only these tests")
    arguments = parser.parse_args()
    os.environ.setdefault("MUSIC_EVAL_DATA", str(ROOT.parent / "shared/data"))
    copy = Path(tempfile.mkdtemp(prefix="music-eval-mutation-"))
    for name in ("src", "tests", "docs", "examples"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    os.chdir(copy)
    narrow(arguments)
    run_sample(arguments.count, arguments.seed)


if __name__ == "__main__":
    main()
