"""Where a case is worth hearing: what its findings and drawings point at."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

from music_eval.core.outcome import FindingData
from music_eval.core.views import ViewData
from music_eval.reports.wording import word_stems


class Moment(NamedTuple):
    """A span on the case's clock. `file` is the one to hear there, if not the case's audio."""

    start_seconds: float
    end_seconds: float
    file: str = ""


class PlacedFinding(FindingData, total=False):
    """A finding as a page gets it."""

    listen_file: str  # the file to hear, if not the case's audio
    listen_seconds: float  # where to hear one that has no time of its own
    change: str  # in a comparison, "new" or "vanished"


def file_address(file: str | Mapping[str, str]) -> str:
    """Return the name by which a page knows a take's file. No field's name holds a colon."""
    return file if isinstance(file, str) else f"outside:{file['sha256']}"


def switch_takes(views: Iterable[ViewData]) -> Iterator[tuple[ViewData, ViewData]]:
    """Yield (switch, take) for every file that the drawings play."""
    for view in views:
        for take in view.get("takes", ()):
            yield from ((view, voice) for voice in (take, *take.get("along", ())))


def _errors(line: ViewData) -> int:
    return sum(expected != found for expected, found in line["pairs"])


def view_moments(views: Iterable[ViewData]) -> Iterator[Moment]:
    """Yield each drawing's marks, wrong lines and played passage, the worst first."""
    for view in views:
        if view.get("timeline"):
            for mark in view.get("marks", ()):
                yield Moment(mark["start"], mark["end"], mark.get("file", ""))
        wrong = sorted(filter(_errors, view.get("lines", ())), key=_errors, reverse=True)
        for part in (view, *wrong):
            if (start := part.get("start_seconds")) is not None:
                yield Moment(start, part["end_seconds"] or start)


def _named_file(found: FindingData, views: Sequence[ViewData]) -> str:
    """Return the file of the whole player, such as a stem's, that a finding names."""
    for view, take in switch_takes(views):
        title = re.escape(view["title"])
        if view["start_seconds"] is None and re.search(f'"{title}"|^{title}[.:]', found["message"]):
            return file_address(take["file"])
    return ""


def _related_seconds(
    found: FindingData, findings: Sequence[FindingData], views: Sequence[ViewData], file: str
) -> Iterator[float]:
    stems = word_stems(f"{found['code']} {found['message'].partition('=')[0]}")
    timed = [f for f in findings if "start_seconds" in f and f["source"] == found["source"]]
    yield from (other["start_seconds"] for other in timed if stems & word_stems(other["code"]))
    if found["severity"] == "failure":
        yield from (other["start_seconds"] for other in timed if other["severity"] == "warning")
    drawn = view_moments(view for view in views if view.get("metric") == found["source"])
    yield from (moment.start_seconds for moment in drawn if moment.file in ("", file))


def with_listening_places(
    findings: Sequence[FindingData], views: Sequence[ViewData] = ()
) -> list[PlacedFinding]:
    """Return the findings, which may gain ``listen_file`` and ``listen_seconds``.

    A gate's failure has no time, but its metric has often found the place: ``dropout_limit``
    is heard where ``dropout_detected`` is, and another at the worst place that its metric drew.
    """
    placed = [cast(PlacedFinding, found.copy()) for found in findings]
    for found, entry in zip(findings, placed, strict=True):
        if file := _named_file(found, views):
            entry["listen_file"] = file
        if "start_seconds" not in found:
            seconds = next(_related_seconds(found, findings, views, file), None)
            if seconds is not None:
                entry["listen_seconds"] = seconds
    return placed


def finding_moments(findings: Iterable[PlacedFinding]) -> list[Moment]:
    """Return where the findings of `with_listening_places` that have a place are played from."""
    starts = (found.get("listen_seconds", found.get("start_seconds")) for found in findings)
    return [Moment(start, start) for start in starts if start is not None]
