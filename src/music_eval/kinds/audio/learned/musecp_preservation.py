"""What an edit keeps of its original, by MuseCPEval."""

from __future__ import annotations

import contextlib
import io
import math
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, LeftOut, Missing, Value, flatten
from music_eval.core.extras import package_version, require
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.dsp.sound_share import sound_share_outside
from music_eval.io.audio import Audio
from music_eval.io.wav import write_wave_blocks
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.models.runtime import fixed_draws
from music_eval.models.windows import is_silent

_REQUIRED_VERSION = "0.3.0"
_READ_SECONDS = 60
_FIRST_MINUTE = f"it reads only the first {_READ_SECONDS} s; the rest counts as left out"
# Facet → (the package's function, the fewest seconds that it can judge, its measures).
_FACETS = {
    "harmony_tonality": (
        "harmony_score",
        0,
        (
            Measure(
                "key_relatedness.distance_steps",
                "steps between the original's key and the edit's on the circle of fifths",
                direction="lower",
                title="Key distance",
            ),
            Measure(
                "key_relatedness.distance_norm_0to1",
                "steps between the two keys on the circle of fifths, as a share of the most, 6",
                direction="lower",
                title="Relative key distance",
            ),
            Measure(
                "chroma_similarity.chroma_dtw_cosine",
                "cosine of the two pitch-class profiles over time, after aligning them",
                direction="higher",
                headline=True,
                title="Harmony kept",
            ),
            Measure(
                "chroma_similarity.mean_chroma_cosine",
                "cosine of the two mean pitch-class profiles",
                direction="higher",
                title="Pitch classes kept",
            ),
        ),
    ),
    "rhythm_meter": (
        "rhythm_score",
        6,
        (
            Measure(
                "delta_bpm_folded",
                "difference in tempo, with half and double counted as equal",
                direction="lower",
                unit="bpm",
                title="Tempo change",
            ),
            Measure(
                "beat_mir_eval.F-measure",
                "F1 of the edit's beats against the original's, after the first 5 s",
                direction="higher",
                headline=True,
                title="Beats kept",
            ),
            Measure(
                "beat_mir_eval.Information gain",
                "information gain of the edit's beats against the original's, after the first 5 s",
                direction="higher",
                title="Beat information gain",
            ),
        ),
    ),
    "melodic_content": (
        "melody_score",
        0,
        (
            Measure(
                "contour_dtw_similarity",
                "similarity of the two melodic contours, after aligning them",
                direction="higher",
                caveat=_FIRST_MINUTE,
                headline=True,
                title="Contour kept",
            ),
            Measure(
                "motif_3gram_recall",
                "share of the original's three-note motifs that the edit keeps",
                direction="higher",
                caveat=_FIRST_MINUTE,
                title="Motifs kept",
            ),
        ),
    ),
    "timbre_texture": (
        "timbre_score",
        0,
        (
            Measure(
                "mfcc_skl_divergence",
                "symmetric KL divergence between the original's and the edit's MFCCs",
                direction="lower",
                caveat=_FIRST_MINUTE,
                title="Timbre divergence",
            ),
            Measure(
                "mfcc_skl_similarity",
                "similarity of timbre from 0 to 1, derived from the divergence of the MFCCs",
                direction="higher",
                caveat=_FIRST_MINUTE,
                headline=True,
                title="Timbre kept",
            ),
            Measure(
                "mean_mfcc_cosine",
                "cosine of the original's and the edit's mean MFCCs",
                direction="higher",
                caveat=_FIRST_MINUTE,
                title="Mean timbre kept",
            ),
        ),
    ),
    "structural_form": (
        "structural_score",
        10,
        (
            Measure(
                "pairwise_f",
                "agreement of the edit's section labels with the original's",
                direction="higher",
                caveat="unrelated music can tie a true edit",
                headline=True,
                title="Form kept",
            ),
            Measure(
                "ari",
                "adjusted Rand index of the section labels: their agreement beyond chance",
                direction="higher",
                title="Form kept beyond chance",
            ),
        ),
    ),
}
# Path → (title, meaning).
_SETTINGS = {
    "implementation": ("Implementation", "the package that computed the facets"),
    "required_version": ("Required version", "the package's version that this metric is made for"),
    "package_version": ("Installed version", "the package's version that is installed"),
    "original": ("Original", "the original's file"),
    "edited": ("Edit", "the edit's file"),
    "interpretation": ("Interpretation", "how to read the facets"),
}


def _call(function: str, paths: list[str]) -> tuple[dict[str, object], str, list[str]]:
    """Return a facet's values, why any might be absent, and what it warned of."""
    package = require("musecpeval", "editing", 'metric "musecp_preservation"')
    with (
        warnings.catch_warnings(record=True) as caught,
        fixed_draws(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        warnings.simplefilter("always")
        try:
            found = flatten(getattr(package, function)(*paths))
        except Exception as error:  # one facet's failure must not cost the others
            found = {"error": f"{type(error).__name__}: {error}"}
    fallbacks = [str(w.message) for w in caught if "falling back" in str(w.message)]
    errors = [str(text) for key, text in found.items() if key.endswith("error")]
    scratch = str(Path(paths[0]).parents[2])
    said = [text.replace(scratch, "") for text in (*errors, *fallbacks)]
    return ({} if fallbacks else found), next(iter(said), "musecpeval gave no finite value"), said


def _facet(name: str, paths: list[str], sides: list[Audio], silent: bool) -> Iterator[Evidence]:
    function, fewest_seconds, measures = _FACETS[name]
    found: dict[str, Any] = {}
    if silent:
        reason = "the original or the edit is silent"
    elif min(side.duration_seconds for side in sides) < fewest_seconds:
        reason = f"this facet needs {fewest_seconds} s of audio"
    else:
        found, reason, said = _call(function, paths)
        yield from (Finding("facet_failed", "warning", f"{name}: {text}") for text in said)
    for measure in measures:
        path, value = f"facets.{name}.{measure.path}", found.get(measure.path)
        yield (
            Value(path, float(value))
            if value is not None and math.isfinite(value)
            else Missing(path, reason)
        )


def beyond_first_minute(sides: Sequence[Audio]) -> Iterator[LeftOut]:
    """Yield the sound at which the package's melody and timbre facets never look."""
    long = (side for side in sides if side.duration_seconds > _READ_SECONDS)
    if share := max((sound_share_outside(side, 0, _READ_SECONDS) for side in long), default=0):
        what = (
            f"MuseCPEval reads only the first {_READ_SECONDS} s for melody and timbre, so give it "
            "excerpts of a longer piece"
        )
        paths = ("facets.melodic_content", "facets.timbre_texture")
        yield LeftOut(share, what, paths, start_seconds=_READ_SECONDS)


class MusecpPreservation(Metric):
    """Harmony, rhythm, melody, timbre and form kept by an edit. The facets are never averaged."""

    name = "musecp_preservation"
    version = "1"
    revision_of_findings = 1
    reads = ("reference", "audio:name", "reference:name")
    extra = "editing"
    modules = ("musecpeval",)
    memory_bytes = 1500 << 20
    codes = ("facet_failed", "silent")
    measures = (
        Measure(
            "available", "the case has a reference to compare with", type=bool, title="Available"
        ),
        Measure("reason", "why the facets are not available", type=str, title="Reason"),
        *(
            Measure(path, meaning, type=str, setting=True, title=title)
            for path, (title, meaning) in _SETTINGS.items()
        ),
        *(
            replace(measure, path=f"facets.{facet}.{measure.path}")
            for facet, (_, _, measures) in _FACETS.items()
            for measure in measures
        ),
    )

    def identity(self) -> Mapping[str, str]:
        return {"musecpeval": str(package_version("musecpeval"))}

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield Value("available", "reference" in case)
        if "reference" not in case:
            yield Value("reason", "reference_required")
            lost = (m.path for m in self.measures if m.path.startswith("facets."))
            yield from (Missing(path, 'the case has no "reference"') for path in lost)
            return
        sides = [measurable_audio(case, field) for field in ("reference", "audio")]
        written = (case.written_path("reference"), case.written_path("audio"))
        facts = (
            "musecpeval",
            _REQUIRED_VERSION,
            package_version("musecpeval"),
            *written,
            "what is kept, not whether the edit is good",
        )
        yield from map(Value, _SETTINGS, facts)
        silent = any(
            all(is_silent(block.mean(axis=0)) for _, block in side.blocks()) for side in sides
        )
        if silent:
            yield Finding("silent", "failure", "the original or the edit is silent")
        yield from beyond_first_minute(sides)
        with tempfile.TemporaryDirectory() as scratch:
            # The structure facet writes into its audio's grandparent folder.
            paths = [
                str(Path(scratch, "pair", "audio", f"{name}.wav"))
                for name in ("original", "edited")
            ]
            for path, side in zip(paths, sides, strict=True):
                write_wave_blocks(
                    path,
                    (block.T for _, block in side.blocks()),
                    side.sample_rate,
                    side.channels,
                    floats=True,
                )
            for name in _FACETS:
                yield from _facet(name, paths, sides, silent)
