"""What the metrics of requests share: one hearing, and a fit that stands beside its chance."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, LeftOut, Missing, values
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.views import Mark, Switch, Take
from music_eval.dsp.hearing import FRAMES_PER_SECOND, Hearing, hear
from music_eval.dsp.windows import true_runs
from music_eval.io.audio import Audio
from music_eval.kinds.audio.measurable import measurable_audio

FEWEST_SECONDS = 1.0
# Codecs and models round a length by about this much, which is no part left out.
ROUNDING_SECONDS = 0.1
# The most points of a curve that is drawn.
MOST_DRAWN = 1000
_SHORTEST_MARK_SECONDS, _MOST_MARKS = 0.5, 200
_PITCHED_GUIDES = frozenset({"melody", "accompanies"})
# Holding on to five longer guides would take too much memory.
_LONGEST_REMEMBERED_SECONDS = 600


class Abstention(Exception):
    """The audio or the request cannot show whether the request was followed, for this reason."""


class RequestMetric(Metric):
    """A metric that verifies a request. Write `verify`, and raise `Abstention` where it cannot."""

    version = "1"
    reads: Sequence[str] = ()
    codes: Sequence[str] = ("abstained", "request_not_followed")

    def verify(self, case: Case) -> Iterator[Evidence]:
        raise NotImplementedError

    def measure(self, case: Case) -> Iterator[Evidence]:
        given = set()
        try:
            for evidence in self.verify(case):
                given.add(getattr(evidence, "path", None))
                yield evidence
        except Abstention as reason:
            yield Finding("abstained", "warning", str(reason))
            absent = (m.path for m in self.measures if m.path not in given and not m.columns)
            yield from (Missing(path, str(reason)) for path in absent)


def fit_measures(subject: str, fit: str, wrong: str) -> tuple[Measure, ...]:
    """Return the declarations of what `fit_evidence` gives."""
    return (
        Measure("fit", fit, direction="higher", headline=True, title=f"{subject} fit"),
        Measure(
            "chance",
            f"the best fit of a wrong request: {wrong}",
            headline=True,
            title=f"{subject} fit by chance",
        ),
        Measure("margin", "the fit less its chance", direction="higher", title=f"{subject} margin"),
        Measure(
            "above_chance",
            "the request fits better than every wrong one",
            direction="higher",
            type=bool,
            title=f"{subject} above chance",
        ),
    )


def fit_evidence(fit: float, chance: float) -> Iterator[Evidence]:
    found = {"fit": fit, "chance": chance, "margin": fit - chance, "above_chance": fit > chance}
    return values(found)


def not_followed(what: str, fit: float, chance: float, start: float, end: float) -> Finding:
    """Return the warning for a fit that is no better than chance. `what` ends in its verb."""
    message = f"{what} no better than chance ({fit:.2f}, where a wrong request gets {chance:.2f})"
    return Finding("request_not_followed", "warning", message, start_seconds=start, end_seconds=end)


def _hearing(case: Case) -> Hearing:
    return hear(measurable_audio(case))


def hearing_of(case: Case) -> Hearing:
    """Return what is heard in a case's audio, which is worked out once for all its metrics."""
    return case.derive(_hearing)


def audible(heard: Hearing, name: str = "the audio") -> Hearing:
    """Return a hearing that is long and loud enough to judge, or abstain."""
    if heard.seconds < FEWEST_SECONDS:
        raise Abstention(f"{name} is shorter than {FEWEST_SECONDS:g} s")
    if not heard.sounding.any():
        raise Abstention(f"{name} is silent")
    return heard


def pitched(heard: Hearing, name: str = "the audio") -> Hearing:
    """Return a hearing that has notes, or abstain."""
    if not audible(heard, name).is_pitched:
        raise Abstention(f"no notes are heard in {name}, as in drums alone or noise")
    return heard


def _guides_heard(case: Case) -> dict[tuple[Hashable, bool], Hearing]:
    """Return a case's store of hearings, by their guide and by whether notes were listened for."""
    return {}


def guide_hearing(case: Case, field: str, name: str) -> Hearing:
    """Return what is heard in a field's audio. A guide that several fields share is heard once."""
    guide: Audio = case.load(field)
    guide.check_measurable(name)
    known, pitch = case.derive(_guides_heard), field in _PITCHED_GUIDES
    source = case.path(field) or id(case[field])
    heard = known.get((source, True)) or known.get((source, pitch)) or hear(guide, pitch=pitch)
    if heard.seconds <= _LONGEST_REMEMBERED_SECONDS:
        known[source, pitch] = heard
    return audible(heard, name)


def beyond_the_end(asked: NDArray[Any], per_second: float, heard: Hearing) -> LeftOut:
    """Return the share of a request, given as its weight at each step, that the audio lacks."""
    beyond = asked[round((heard.seconds + ROUNDING_SECONDS) * per_second) :]
    return ends_early(float(beyond.sum() / asked.sum()), heard)


def ends_early(share: float, heard: Hearing) -> LeftOut:
    return LeftOut(share, f"the audio ends at {heard.seconds:.1f} s, before the request does")


def frame_at(seconds: float) -> int:
    return round(seconds * FRAMES_PER_SECOND)


def marks_where(parted: NDArray[np.bool_], per_second: float, text: str) -> list[Mark]:
    """Return the longest stretches in which the audio parts from the request."""
    starts, stops = (edges / per_second for edges in true_runs(parted))
    longest = np.sort(np.argsort(starts - stops, kind="stable")[:_MOST_MARKS])
    spans = zip(starts[longest].tolist(), stops[longest].tolist(), strict=True)
    return [Mark(start, end, text) for start, end in spans if end - start >= _SHORTEST_MARK_SECONDS]


def guide_switch(field: str, label: str) -> Switch:
    output, guide = Take("Output", "audio"), Take(label, field)
    return Switch(f"Output and {label.lower()}", [output, guide])
