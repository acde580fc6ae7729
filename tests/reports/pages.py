"""What the browser tests share: a metric with every playable view, and ways to ask what sounds."""

import contextlib
import functools
import http.server
import shutil
import threading
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from music_eval import Field, Finding, Measure, Metric, Value, open_audio
from music_eval.core.views import AlignedLine, Alignment, Switch, Take

PARTS = Field("parts", files="mapping", reader=open_audio)
SOUNDING = "[...document.querySelectorAll('audio')].filter((a) => !a.paused && !a.muted)"


class Sung(Metric):
    name, version, needs = "sung", "1", ("audio", PARTS)
    measures = (Measure("errors", "words that differ", type=int, title="Errors"),)

    def measure(self, case):
        yield Value("errors", 3)
        yield Finding("off_key", "warning", "a finding without a time")
        takes = [Take("Mix", "audio"), Take("Late voice", "parts.voice", lag_seconds=0.5)]
        yield Switch("Chorus", takes, 2, 5)
        pairs = [("we", "we"), ("sail", "sale"), ("the", ""), ("sea", "sea"), ("", "<b>oh</b>")]
        yield Alignment("Lyrics", [AlignedLine(pairs, 1, 1.5), AlignedLine([("la", "la")])])


def sounding(page, after_seconds=0.0):
    """Wait until one sound is heard past a position; return its address and position."""
    found = f"(heard = {SOUNDING}).length === 1 && heard[0].currentTime > {after_seconds}"
    handle = page.wait_for_function(f"{found} && [heard[0].src, heard[0].currentTime]")
    return handle.json_value()


def is_copy_of(address, path):
    """Return whether a ``file:`` address leads to the same bytes as a path."""
    return Path(url2pathname(urlparse(address).path)).read_bytes() == path.read_bytes()


def wait_for_step(page, lag_seconds=0.0):
    """Wait until a muted sound runs this far ahead of the one that is heard."""
    page.wait_for_function(
        f"""{SOUNDING}.length && [...document.querySelectorAll("audio")].some((a) => a.muted &&
            !a.paused &&
            Math.abs(a.currentTime - {SOUNDING}[0].currentTime - {lag_seconds}) < 0.02)"""
    )


def wait_for_silence(page):
    page.wait_for_function(f"!{SOUNDING}.length")


def listed(page):
    return page.locator(".case > summary strong").all_text_contents()


@contextlib.contextmanager
def served(folder):
    """Serve a folder as ``python -m http.server`` does, which is without Range requests."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def open_page(page, folder, case=None):
    page.goto((folder / "report.html").as_uri() + (f"#case={case}" if case else ""))


def send_page(page, folder, case=None):
    """Open a copy of a page that was sent somewhere else, without anything that lay beside it."""
    elsewhere = folder.parent / "elsewhere/mail"
    elsewhere.mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / "report.html", elsewhere)
    open_page(page, elsewhere, case)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def shown_seconds(deck):
    """Return the position that a player shows."""
    return float(deck.get_by_label("Position").first.input_value())
