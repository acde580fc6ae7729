"""The audio kind's findings about each system of a run.

They are made from the stored results alone, in the order of the cases, so workers and shards
cannot change them. Only tallies are kept.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from music_eval.core.evidence import Finding
from music_eval.core.gates import SYSTEM, with_unlabelled
from music_eval.kinds.audio.signal.systems.clip import Clip
from music_eval.kinds.audio.signal.systems.habits import Habits
from music_eval.kinds.audio.signal.systems.repeats import NewSounds, Repeats
from music_eval.kinds.audio.signal.systems.seams import Seams
from music_eval.kinds.audio.signal.systems.shared_tones import SharedTones
from music_eval.reports.report import Report


def _findings_of(report: Report, rows: list[int]) -> Iterator[Finding]:
    seams, tones, habits, repeats, new = Seams(), SharedTones(), Habits(), Repeats(), NewSounds()
    for row in rows:
        clip = Clip(report.results[row])
        habits.add(clip)
        repeats.add(clip, row)
        # One song through five codecs shares its changes and its tones for no fault of theirs.
        if new.admits(clip):
            seams.add(clip)
            tones.add(clip)
    yield from (*seams.findings(), *tones.findings())
    yield from (*repeats.findings(report.columns.ids), *habits.findings())


def tables(report: Report, given: object) -> Iterator[Finding]:
    """Yield the findings about each system, or about all clips where none is named."""
    named = report.columns.groups.get(SYSTEM, {})
    count = len(report.results)
    systems = with_unlabelled(named, count) if named else {"": list(range(count))}
    for system, rows in systems.items():
        if len(rows) > 1:
            for found in _findings_of(report, rows):
                message = f'in the system "{system}", {found.message}' if named else found.message
                yield replace(found, message=message)
