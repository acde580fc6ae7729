"""Estimated notes against reference notes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Missing, Value, values
from music_eval.core.extras import check_installed, package_version
from music_eval.core.measure import unmoved
from music_eval.core.options import Option
from music_eval.core.wording import counted, with_verb
from music_eval.io.layout_options import ReadsLayouts
from music_eval.kinds.annotations.mismatch import time_mismatch
from music_eval.kinds.notes.diagnosis import best_time_shift, explain_errors
from music_eval.kinds.notes.instrument_scores import instrument_scores, ratios
from music_eval.kinds.notes.instruments import Counts
from music_eval.kinds.notes.matching import Matcher, Pairs, count_time_matches
from music_eval.kinds.notes.measures import MEASURES
from music_eval.kinds.notes.piano_roll import piano_roll
from music_eval.kinds.notes.readers.notes import DROP_REASONS, Notes, read_notes
from music_eval.kinds.notes.scores import frame_counts, overlap_ratio, with_velocities

_UNITS = ("auto", "hz", "midi")
_DIAGNOSTIC_CENTS = 200.0
_FAR_SEMITONES = 18  # MIDI numbers read as Hz lie about two octaves too low
_FEW_MATCHES = 0.05


def _scores(name: str, matched: int, references: int, estimates: int) -> Iterator[Evidence]:
    yield Value(f"{name}.matched", matched)
    yield from ratios(name, Counts(matched, references, estimates))


def _pair_scores(name: str, truth: Notes, guess: Notes, pairs: Pairs) -> Iterator[Evidence]:
    yield from _scores(name, len(pairs), len(truth), len(guess))
    yield Value(f"{name}.overlap_ratio", overlap_ratio(truth, guess, pairs))


def _mean_error(path: str, errors: FloatArray) -> Evidence:
    if not len(errors):
        return Missing(path, "no notes match")
    total = float(np.abs(errors).sum())
    return Value(path, total / len(errors), (total, len(errors)))


def _reading(side: str, notes: Notes) -> Iterator[Evidence]:
    counts = {reason: notes.dropped.get(reason, 0) for reason in DROP_REASONS}
    yield from values({"total": sum(counts.values()), **counts}, prefix=f"dropped.{side}")
    lost = {key: count for key, count in counts.items() if count and key != "drums"}
    if lost:
        why = "; ".join(f"{count} for {DROP_REASONS[key]}" for key, count in lost.items())
        message = f"the {side} loses {counted(sum(lost.values()), 'row')}: {why}"
        # Sequencers leave such events behind, and a player passes over them unheard.
        is_ordinary = not lost.keys() - {"stray_note_off"}
        yield Finding("rows_dropped", "notice" if is_ordinary else "warning", message)
    if counts["drums"]:
        message = (
            f"the {side}'s {with_verb(counts['drums'], 'drum hit', 'counts', 'count')} "
            "under instruments and drums only"
        )
        yield Finding("drums_apart", "notice", message)
    if not len(notes) and not any(found.severity != "notice" for found in notes.findings):
        yield Finding(f"empty_{side}", "warning", f"the {side} has no notes, so it scores 0")


def _doubts(truth: Notes, guess: Notes, reference_unit: str) -> Iterator[Finding]:
    """Yield what the readers doubted. A unit that is advised for one side must spare the other."""
    for side, notes, other in (("reference", truth, guess), ("estimate", guess, truth)):
        for code, text in notes.doubts:
            is_of_unit, advice = code != "pitch_bends_ignored", text
            if is_of_unit and code not in dict(other.doubts):
                advice = (
                    text.replace("set pitch_unit", "set reference_pitch_unit")
                    if side == "reference"
                    else f"{text} and reference_pitch_unit={reference_unit}"
                )
            yield Finding(code, "warning" if is_of_unit else "notice", f"in the {side}, {advice}")


def _mismatches(truth: Notes, guess: Notes) -> Iterator[Finding]:
    """Yield the signs that two sides with hardly a match were not read in the same units."""
    if not (len(truth) and len(guess)):
        return
    if any(found.severity == "warning" for found in truth.findings + guess.findings):
        return
    yield from time_mismatch(truth.table()[:, :2], guess.table()[:, :2], "transcription")
    gap = float(np.median(guess.pitch) - np.median(truth.pitch))
    if abs(gap) > _FAR_SEMITONES and not truth.doubts + guess.doubts:
        yield Finding(
            "pitches_differ",
            "warning",
            f"the estimate lies {abs(gap):.0f} semitones {'above' if gap > 0 else 'below'} the "
            "reference; if one side's MIDI numbers are read as Hz, or the reverse, set "
            "transcription.pitch_unit or transcription.reference_pitch_unit",
        )


def _diagnostics(matcher: Matcher) -> Iterator[Evidence]:
    wide = replace(matcher, pitch_cents=_DIAGNOSTIC_CENTS)
    guess = matcher.estimate
    cents = 100 * wide.best(wide.candidates()).errors(matcher.reference.pitch, guess.pitch)
    lengths = 1000 * (guess.offset - guess.onset)
    found = {
        "pitch_bias_cents": cents.mean() if len(cents) else None,
        "pitch_p95_cents": np.percentile(np.abs(cents), 95) if len(cents) else None,
        "shortest_note_ms": lengths.min() if len(guess) else None,
        "notes_at_shortest": int((lengths <= lengths.min(initial=np.inf) + 0.1).sum()),
        "estimate_digest": hashlib.sha256(
            guess.in_order().table()[:, :3].round(6).tobytes()
        ).hexdigest()[:16],
    }
    yield from values(found, prefix="diagnostics", reason="no notes match")


def _causes(matcher: Matcher, by_onset: Pairs, standard: Pairs) -> Iterator[Evidence]:
    yield from values(explain_errors(matcher, by_onset), prefix="errors")
    yield Value("errors.wrong_length", len(by_onset) - len(standard))
    shift, matched = best_time_shift(matcher, len(by_onset))
    f1 = 2 * matched / max(1, len(matcher.reference) + len(matcher.estimate))
    yield from values({"seconds": shift, "onset_only_f1": f1}, prefix="time_shift")
    if shift:
        message = (
            f"the estimate runs {1000 * abs(shift):.0f} ms {'late' if shift > 0 else 'early'}; "
            f"without that, onset-only F1 would be {f1:.3f}"
        )
        yield Finding("time_shift", "warning", message)


class Transcription(ReadsLayouts):
    """Note and frame scores with mir_eval's counts, and why notes were missed."""

    name = "transcription"
    version = "2"
    needs = ("notes", "reference_notes")
    reads = ()
    codes = (
        *("column_order", "drums_apart", "drums_unmarked", "empty_estimate", "empty_reference"),
        *("hz_as_midi_numbers", "midi_numbers_as_hz", "pitch_bends_ignored", "pitches_differ"),
        *("rows_dropped", "time_shift", "times_differ"),
    )
    measures = unmoved(MEASURES)

    onset_tolerance = Option(0.05, "seconds by which an onset may differ", minimum=0, maximum=10)
    pitch_tolerance = Option(50.0, "cents by which a pitch may differ", minimum=0)
    offset_ratio = Option(0.2, "standard offset tolerance, as a share of the note", minimum=0)
    offset_min_tolerance = Option(0.05, "least standard offset tolerance in seconds", minimum=0)
    strict_offset_ratio = Option(0.05, "strict offset tolerance, as a share of the note", minimum=0)
    strict_offset_min_tolerance = Option(
        0.025, "least strict offset tolerance in seconds", minimum=0
    )
    velocity_tolerance = Option(0.1, "velocity error allowed, as a share of the range", above=0)
    frame_hop = Option(0.01, "seconds per frame", minimum=1e-4)
    semitone_rounding = Option(False, "round pitches to semitones for matching only")
    pitch_unit = Option("auto", "pitch in text files; auto is Hz without a header", choices=_UNITS)
    reference_pitch_unit = Option(
        "same", "the reference's pitch unit, where it differs", choices=("same", *_UNITS)
    )
    pedal = Option(False, "hold MIDI notes while the sustain pedal is down, on both sides")
    overlap = Option(
        "fifo",
        "a note-off ends the oldest open note, or all as in pretty_midi",
        choices=("fifo", "close_all"),
    )
    drums = Option(False, "count drum hits in the scores that ignore instruments")
    pairs = Option(
        "least_cost",
        "mir_eval takes that library's order-dependent pairs, to reproduce published errors",
        choices=("least_cost", "mir_eval"),
    )

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        if self.pairs == "mir_eval":
            check_installed("mir_eval", "mir", "transcription.pairs=mir_eval")

    def identity(self) -> Mapping[str, str]:
        peer = {"mir_eval": str(package_version("mir_eval"))} if self.pairs == "mir_eval" else {}
        return {**super().identity(), **peer}

    def _pitch_unit(self, side: str) -> str:
        has_own_unit = side == "reference" and self.reference_pitch_unit != "same"
        return self.reference_pitch_unit if has_own_unit else self.pitch_unit

    def _load(self, case: Case, side: str, drums: bool) -> Notes:
        notes = case.load(
            "reference_notes" if side == "reference" else "notes",
            read_notes,
            layout=self.layout(side),
            pitch_unit=self._pitch_unit(side),
            pedal=self.pedal,
            overlap=self.overlap,
            drums=drums,
        )
        return notes if self.pairs == "mir_eval" else notes.in_order()

    def _sides(self, case: Case) -> tuple[list[Notes], list[Notes]]:
        """Return reference and estimate as the plain scores take them, and with their drums."""
        plain = [self._load(case, side, self.drums) for side in ("reference", "estimate")]
        whole = [
            self._load(case, side, drums=True) if notes.dropped.get("drums") else notes
            for side, notes in zip(("reference", "estimate"), plain, strict=True)
        ]
        has_only_drums = len(whole[0]) and not len(plain[0])
        return whole if has_only_drums else plain, whole

    def _instrument_scores(
        self, whole: Sequence[Notes], matcher: Matcher, standard: Pairs
    ) -> Iterator[Evidence]:
        if np.isnan(whole[0].program).all() and not any(notes.is_drum.any() for notes in whole):
            return
        holds_drums = matcher.reference.is_drum.any() or matcher.estimate.is_drum.any()
        if holds_drums:
            truth, guess = (notes.take(~notes.is_drum) for notes in whole)
            matcher = replace(matcher, reference=truth, estimate=guess)
        tolerances = self.offset_ratio, self.offset_min_tolerance
        candidates = matcher.with_offsets(matcher.candidates(), *tolerances)
        truth, guess = (notes.take(notes.is_drum) for notes in whole)
        matched = matcher.best(candidates) if holds_drums else standard
        yield from instrument_scores(matcher, candidates, matched, (truth, guess))

    def _matchings(self, matcher: Matcher) -> dict[str, Pairs]:
        profiles = {
            "standard": (self.offset_ratio, self.offset_min_tolerance),
            "strict": (self.strict_offset_ratio, self.strict_offset_min_tolerance),
        }
        if self.pairs == "mir_eval":
            found = {name: matcher.as_mir_eval(*test) for name, test in profiles.items()}
            return {"onset_only": matcher.as_mir_eval(None, 0.0), **found}
        candidates = matcher.candidates()
        found = {
            name: matcher.best(matcher.with_offsets(candidates, *t)) for name, t in profiles.items()
        }
        return {"onset_only": matcher.best(candidates), **found}

    def _velocity_scores(
        self, truth: Notes, guess: Notes, matchings: Mapping[str, Pairs]
    ) -> Iterator[Evidence]:
        if np.isnan(guess.velocity).any():
            paths = (m.path for m in self.measures if m.path.startswith("velocity."))
            yield from (Missing(path, "the estimate lacks velocities") for path in paths)
            return
        for name in ("onset_only", "standard"):
            kept = with_velocities(truth, guess, matchings[name], self.velocity_tolerance)
            yield from _pair_scores(f"velocity.{name}", truth, guess, kept)

    def measure(self, case: Case) -> Iterator[Evidence]:
        (truth, guess), whole = self._sides(case)
        yield from values({"n_ref": len(truth), "n_est": len(guess)})
        yield from (*_reading("reference", truth), *_reading("estimate", guess))
        yield from _doubts(truth, guess, self._pitch_unit("reference"))
        if len(truth) and len(guess) and truth.is_drum.all() and not guess.is_drum.any():
            message = (
                "the reference holds only drums, but no note of the estimate is marked as one; "
                "put them on MIDI channel 10, or add a column is_drum"
            )
            yield Finding("drums_unmarked", "warning", message)
        matcher = Matcher(
            truth, guess, self.onset_tolerance, self.pitch_tolerance, self.semitone_rounding
        )
        matchings = self._matchings(matcher)
        for name, pairs in matchings.items():
            yield from _pair_scores(name, truth, guess, pairs)
        by_onset, standard = matchings["onset_only"], matchings["standard"]
        if len(by_onset) <= _FEW_MATCHES * len(truth):
            yield from _mismatches(truth, guess)
        yield _mean_error("mae.onset_ms", 1000 * by_onset.errors(truth.onset, guess.onset))
        yield _mean_error("mae.offset_ms", 1000 * standard.errors(truth.offset, guess.offset))
        yield _mean_error("mae.pitch_cents", 100 * by_onset.errors(truth.pitch, guess.pitch))
        yield _mean_error(
            "mae.offset_uncensored_ms", 1000 * by_onset.errors(truth.offset, guess.offset)
        )
        if len(truth) and not np.isnan(truth.velocity).any():
            yield from self._velocity_scores(truth, guess, matchings)
        tolerances = matcher.offset_tolerances(self.offset_ratio, self.offset_min_tolerance)
        onsets = count_time_matches(truth.onset, guess.onset, self.onset_tolerance)
        offsets = count_time_matches(truth.offset, guess.offset, tolerances)
        yield from _scores("any_pitch.onset", onsets, len(truth), len(guess))
        yield from _scores("any_pitch.offset", offsets, len(truth), len(guess))
        cells = frame_counts(truth, guess, self.frame_hop)
        yield from _scores("frame", *cells)
        yield from values({"n_ref_cells": cells[1], "n_est_cells": cells[2]}, prefix="frame")
        yield from self._instrument_scores(whole, matcher, standard)
        yield piano_roll(truth, guess, by_onset, standard)
        yield from (*_diagnostics(matcher), *_causes(matcher, by_onset, standard))
