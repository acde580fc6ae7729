"""Whether audio still holds the spans of the original that it had to keep."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, LeftOut, Table, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Series
from music_eval.dsp.hearing import FRAMES_PER_SECOND, HOPS_PER_FRAME, Hearing
from music_eval.dsp.moving import moving_mean
from music_eval.dsp.windows import true_runs
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.requests.matching import LAGS, shifted_product, wrong_shifts
from music_eval.kinds.audio.requests.request import (
    MOST_DRAWN,
    ROUNDING_SECONDS,
    Abstention,
    RequestMetric,
    audible,
    fit_evidence,
    fit_measures,
    frame_at,
    guide_hearing,
    guide_switch,
    hearing_of,
    marks_where,
    not_followed,
)

# In frames. A span is judged in passages of 4 s, so that a change cannot hide in a long one.
_PASSAGE, _FEWEST_FRAMES, _EDGE = 86, 4, 1
_RANGE_DB, _LEAST_VARIATION_DB = 50.0, 0.25
_WRONG_BANDS = (-4, 4)
_LEAST_KEPT_FIT = 0.7
# A latent codec makes the fine texture anew, which is most of what varies in a sustained sound.
_LEAST_SUSTAINED_FIT, _CODEC_ERROR_DB = 0.5, 2.6


@dataclass(frozen=True)
class _Passage:
    start: int
    stop: int
    fit: float
    chance: float
    error_db: float

    @property
    def is_kept(self) -> bool:
        is_close = self.error_db < _CODEC_ERROR_DB and self.fit > self.chance
        return self.fit >= (_LEAST_SUSTAINED_FIT if is_close else _LEAST_KEPT_FIT)


def _variation(bands_db: Samples, floor_db: float) -> Samples:
    """Return a spectrogram less the mean of each band, which any music of its style shares."""
    levels = np.maximum(bands_db, floor_db)
    variation: Samples = levels - levels.mean(axis=0)
    return variation


def _delayed(heard: Hearing, start: int, stop: int, lag: int) -> Samples:
    """Return the bands of a passage that comes late by `lag` steps of onsets."""
    whole, part = divmod(lag, HOPS_PER_FRAME)
    frames = np.arange(start, stop + 1) + whole
    bands = heard.bands_db.take(frames, axis=0, mode="clip").astype(np.float32)
    moved: Samples = bands[:-1] + np.diff(bands, axis=0) * (part / HOPS_PER_FRAME)
    return moved


def _passage(original: Hearing, heard: Hearing, start: int, stop: int) -> _Passage:
    given = _delayed(original, start, stop, 0)
    # A codec may delay the audio.
    delayed = (_delayed(heard, start, stop, lag) for lag in LAGS.tolist())
    parts = given, min(delayed, key=lambda bands: float((bands - given).var()))
    asked, played = (_variation(part, float(part.max()) - _RANGE_DB) for part in parts)
    sizes = float(asked.std()), float(played.std())
    if max(sizes) < _LEAST_VARIATION_DB:  # silence or a steady tone, which only its spectrum tells
        asked, played = (_variation(part.T, 0).T for part in parts)
        sizes = float(asked.std()), float(played.std())
    if max(sizes) < _LEAST_VARIATION_DB:
        return _Passage(start, stop, 1.0, 0.0, 0.0)
    error_db = float(moving_mean(moving_mean(asked - played, 1).T, 1).std())
    played /= np.prod(np.maximum(sizes, _LEAST_VARIATION_DB)) * asked.size
    wrong = [shifted_product(asked, played, shift) for shift in wrong_shifts(asked)]
    if not wrong:
        wrong = [shifted_product(np.roll(asked, by, axis=1), played, 0) for by in _WRONG_BANDS]
    fit = min(1.0, shifted_product(asked, played, 0))
    return _Passage(start, stop, fit, max(wrong), error_db)


def _passages(original: Hearing, heard: Hearing, start: float, end: float) -> list[_Passage]:
    # The frames at a span's edges hear what lies outside it.
    first, last = frame_at(start) + _EDGE, frame_at(end) - _EDGE
    if last - first < _FEWEST_FRAMES:
        return []
    count = max(1, round((last - first) / _PASSAGE))
    edges = np.linspace(first, last, count + 1).round().astype(int).tolist()
    return [_passage(original, heard, a, b) for a, b in itertools.pairwise(edges)]


def _fit_and_chance(passages: list[_Passage]) -> tuple[float, float]:
    lengths = [passage.stop - passage.start for passage in passages]
    pairs = [(passage.fit, passage.chance) for passage in passages]
    fit, chance = np.average(pairs, axis=0, weights=lengths).tolist()
    return fit, chance


def _changed(passages: list[_Passage]) -> Iterator[Finding]:
    """Yield a warning for each run of passages that are not the original's."""
    is_changed = np.array([not passage.is_kept for passage in passages])
    for first, stop in zip(*true_runs(is_changed), strict=True):
        start = passages[first].start / FRAMES_PER_SECOND
        end = passages[stop - 1].stop / FRAMES_PER_SECOND
        fit = _fit_and_chance(passages[first:stop])[0]
        message = f"the audio had to keep the original here, and its fit is only {fit:.2f}"
        yield Finding("not_kept", "warning", message, start_seconds=start, end_seconds=end)


def _drawing(passages: list[_Passage]) -> Curve:
    fits, changed = np.full(passages[-1].stop, np.nan), np.zeros(passages[-1].stop, bool)
    for passage in passages:
        fits[passage.start : passage.stop] = passage.fit
        changed[passage.start : passage.stop] = not passage.is_kept
    step = 1 + len(fits) // MOST_DRAWN
    seconds = np.arange(0, len(fits), step) / FRAMES_PER_SECOND
    asked = np.where(np.isnan(fits[::step]), np.nan, 1)
    return Curve(
        "Kept spans",
        [
            Series("heard", seconds, fits[::step]),
            Series("requested", seconds, asked, style="dashed"),
        ],
        y_label="correlation with the original",
        y_range=(min(0.0, float(np.nanmin(fits))), 1.05),
        timeline=True,
        marks=marks_where(changed, FRAMES_PER_SECOND, "the original is not kept"),
    )


class KeepAdherence(RequestMetric):
    """The spectrogram against that of ``original``, within ``keep_seconds`` or all of it."""

    name = "keep_adherence"
    needs = ("original", "audio")
    reads = ("keep_seconds",)
    codes = (*RequestMetric.codes, "not_kept")
    measures = (
        *fit_measures(
            "Kept span",
            "correlation of the mel spectrogram with the original's, less the mean of each band",
            "the original shifted in time",
        ),
        Measure(
            "worst_fit",
            "the lowest fit of any passage of about 4 s",
            direction="higher",
            title="Worst kept passage",
        ),
        Measure(
            "kept",
            f"every passage has a fit of {_LEAST_KEPT_FIT} or more, or of {_LEAST_SUSTAINED_FIT} "
            f"or more with a spectrogram within {_CODEC_ERROR_DB} dB of the original's",
            direction="higher",
            type=bool,
            headline=True,
            title="Spans kept",
        ),
        Measure(
            "spans",
            "each span that had to be kept",
            type=list,
            columns=("start_seconds", "end_seconds", "fit", "chance"),
            title="Kept spans",
        ),
    )

    def verify(self, case: Case) -> Iterator[Evidence]:
        yield guide_switch("original", "Original")
        original = guide_hearing(case, "original", "the original")
        heard = audible(hearing_of(case))
        spans = case.get("keep_seconds") or [(0.0, original.seconds)]
        last = min(original.seconds, heard.seconds)
        judged = {span: _passages(original, heard, span[0], min(span[1], last)) for span in spans}
        passages = [passage for of_span in judged.values() for passage in of_span]
        if not passages:
            raise Abstention("no span of 0.3 s or more lies within both the audio and the original")
        lost = sum(
            max(0, end - last - ROUNDING_SECONDS) if of_span else end - start
            for (start, end), of_span in judged.items()
        )
        shorter = "audio" if heard.seconds < original.seconds else "original"
        yield LeftOut(
            lost / sum(end - start for start, end in spans),
            f"a span is under 0.3 s, or goes past the end of the {shorter} at {last:.1f} s",
        )
        fit, chance = _fit_and_chance(passages)
        yield from fit_evidence(fit, chance)
        yield Value("worst_fit", min(passage.fit for passage in passages))
        yield Value("kept", all(passage.is_kept for passage in passages))
        columns = self.measures_by_path["spans"].columns
        rows = [(*span, *_fit_and_chance(of_span)) for span, of_span in judged.items() if of_span]
        yield Table("spans", [dict(zip(columns, row, strict=True)) for row in rows])
        if fit <= chance:
            start, end = spans[0][0], min(spans[-1][1], last)
            yield not_followed("the spans to keep fit", fit, chance, start, end)
        else:
            for of_span in judged.values():
                yield from _changed(of_span)
        yield _drawing(passages)
