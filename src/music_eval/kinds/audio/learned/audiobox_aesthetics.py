"""Predicted listener ratings from Audiobox Aesthetics."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Table, Value, values
from music_eval.core.extras import package_version
from music_eval.core.measure import Direction, Measure
from music_eval.core.shared_model import SharedModel
from music_eval.core.views import Curve, Series
from music_eval.kinds.audio.learned.base import (
    WINDOW_CODES,
    WINDOW_COLUMNS,
    WINDOW_MEASURES,
    VariablePrecision,
    checkpoint_option,
    summary_measures,
)
from music_eval.models.audiobox import AXES, RATE_HZ, Audiobox

_DEFAULT = "facebook/audiobox-aesthetics"
_AXES: dict[str, tuple[str, Direction]] = {
    "CE": ("content enjoyment", "higher"),
    "CU": ("content usefulness", "higher"),
    "PC": ("production complexity", "neither"),
    "PQ": ("production quality", "higher"),
}
_CAVEAT = "it hears mono below 8 kHz, gives silence about 6.7, and can rise with a dropout"


class AudioboxModel(VariablePrecision):
    """The options and weights of whatever runs Audiobox."""

    extra = "audiobox"
    modules = ("torch", "audiobox_aesthetics")
    packages = ("torch", "audiobox-aesthetics")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        _DEFAULT: ("9b1dd8e5df9af7216e836a98974fe3b82c56ded6", "CC-BY-4.0")
    }
    memory_bytes = 600 << 20
    rate_hz = RATE_HZ
    kernel = "torchaudio"

    checkpoint = checkpoint_option(_DEFAULT)

    def model(self) -> SharedModel:
        return self.shared(Audiobox, self.weights(), self.precision)


class AudioboxAesthetics(AudioboxModel):
    """Four predicted ratings from 1 to 10, for the track and for every 10 s."""

    name = "audiobox_aesthetics"
    codes = WINDOW_CODES
    measures = (
        *(
            Measure(
                f"track_scores.{axis}",
                f"predicted {meaning}, from 1 to 10",
                direction=direction,
                caveat=_CAVEAT,
                headline=True,
                title=meaning.capitalize(),
            )
            for axis, (meaning, direction) in _AXES.items()
        ),
        *(
            measure
            for axis, (meaning, direction) in _AXES.items()
            for measure in summary_measures(
                f"axis_summary.{axis}",
                meaning,
                meaning.capitalize(),
                direction,
                f"audiobox_aesthetics.track_scores.{axis}",
            )
        ),
        Measure(
            "windows",
            "each window's scores",
            type=list,
            columns=(*WINDOW_COLUMNS, "scores"),
            by_window=True,
            title="Windows",
        ),
        Measure(
            "package_version",
            "version of the audiobox-aesthetics package",
            type=str,
            setting=True,
            title="Package version",
        ),
        *WINDOW_MEASURES,
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        windows = self.shared_windows(case, self.model(), "scores")
        by_axis = dict(zip(AXES, windows.outputs.T, strict=True))
        yield from values(
            {axis: windows.mean(scores) for axis, scores in by_axis.items()}, prefix="track_scores"
        )
        yield from values(
            {axis: windows.summary(scores) for axis, scores in by_axis.items()},
            prefix="axis_summary",
        )
        rows = windows.rows()
        for row, scores in zip(rows, windows.outputs, strict=True):
            row["scores"] = dict(zip(AXES, scores, strict=True))
        yield Table("windows", rows)
        yield Value("package_version", package_version("audiobox-aesthetics"))
        yield from self.window_evidence(case, windows)
        centres = (windows.starts + windows.ends) / 2
        series = [
            Series(axis, centres, scores, style="line+points") for axis, scores in by_axis.items()
        ]
        yield Curve("Audiobox Aesthetics", series, y_range=(1, 10), timeline=True)
