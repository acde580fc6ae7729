"""Fixtures for all tests, and the rule that a skip in CI needs an accepted reason."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from music_eval.core.compile_lock import take_turns_compiling
from music_eval.core.extras import is_installed

ROOT = Path(__file__).resolve().parents[1]
# A skip reason must start with one of these, or it fails under MUSIC_EVAL_STRICT_SKIPS.
ACCEPTED_SKIPS = ("needs a GPU", "weights unavailable", "conflicting extra", "data folder absent")


@pytest.fixture(scope="session", autouse=True)
def _turns_at_numba():
    """Tests also call librosa directly, and two workers that compile at once break its cache."""
    if is_installed("numba") and is_installed("filelock"):
        take_turns_compiling()


@pytest.fixture(scope="session")
def data():
    """The folder of third-party reference files, which is not part of the project."""
    folder = Path(os.environ.get("MUSIC_EVAL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("data folder absent: set MUSIC_EVAL_DATA")
    return folder


@pytest.fixture(scope="session")
def program():
    """Return the path of a program on PATH, or skip."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture
def cli(tmp_path):
    """Run the command line in a process of its own, inside tmp_path."""

    def run(*arguments, env=None, cwd=None):
        done = subprocess.run(
            [sys.executable, "-m", "music_eval", *map(str, arguments)],
            cwd=cwd or tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def _fail_unexplained_skip(report):
    if report.skipped and os.environ.get("MUSIC_EVAL_STRICT_SKIPS"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        if not reason.removeprefix("Skipped: ").startswith(ACCEPTED_SKIPS):
            report.outcome = "failed"
            report.longrepr = f"a skip counts as a failure here: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_unexplained_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_unexplained_skip((yield))


@pytest.fixture(scope="session")
def weights():
    """Return the folder of a hub model's files, or skip if the hub cannot give them."""

    def fetch(metric, **options):
        from music_eval import MusicEvalError
        from music_eval.run.catalog import Catalog

        pytest.importorskip("huggingface_hub")
        try:
            return Catalog()[metric].with_options(**options).weights().path
        except MusicEvalError as error:
            pytest.skip(f"weights unavailable: {error}")

    return fetch


@pytest.fixture(scope="session")
def conflicting():
    """Import a package that only .ci/extras installs, or skip."""
    return lambda name: pytest.importorskip(
        name, reason=f"conflicting extra: {name}; see .ci/extras"
    )


def _launch_chromium(driver, program):
    arguments = [
        "--autoplay-policy=no-user-gesture-required",
        # Loading the address bar's own pages for each profile would cost half of a test.
        "--disable-features=SpareRendererForSitePerProcess,WebUIOmniboxPopup,"
        "WebUIOmniboxAimPopup,PreloadTopChromeWebUI",
    ]
    return driver.chromium.launch(executable_path=program("chromium"), args=arguments)


def _launch_firefox(driver, program):
    """This channel speaks WebDriver BiDi, so it needs no patched build of Firefox."""
    return driver.firefox.launch(
        channel="moz-firefox",
        executable_path=shutil.which("firefox") or program("firefox-esr"),
        firefox_user_prefs={"media.autoplay.default": 0, "media.cubeb.force_mock_context": True},
    )


# Not for the whole session: Playwright's event loop would stand in the way of other tests' loops.
@pytest.fixture(scope="module")
def browser(program):
    """Headless Chromium, or Firefox with MUSIC_EVAL_BROWSER=firefox."""
    playwright = pytest.importorskip("playwright.sync_api")
    launchers = {"chromium": _launch_chromium, "firefox": _launch_firefox}
    with playwright.sync_playwright() as driver:
        launched = launchers[os.environ.get("MUSIC_EVAL_BROWSER", "chromium")](driver, program)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A page with storage of its own. Any script error fails the test."""
    opened, errors = browser.new_page(), []
    opened.on("pageerror", lambda error: errors.append(str(error)))
    yield opened
    opened.close()
    assert not errors


@pytest.fixture(autouse=True)
def _cold_tables():
    """Forget cached filters and tapers, so that a mutant of the code that makes them is run."""
    if "MUTANT_UNDER_TEST" in os.environ:
        for name, module in list(sys.modules.items()):
            if name.startswith("music_eval.dsp."):
                for value in vars(module).values():
                    if hasattr(value, "cache_clear"):
                        value.cache_clear()
