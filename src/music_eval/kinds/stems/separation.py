"""How well separated stems match the true ones: BSS Eval v4 and whole-song ratios."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from music_eval.core import limits
from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, quoted
from music_eval.core.evidence import (
    Evidence,
    Finding,
    Missing,
    Table,
    Value,
    value_or_missing,
)
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.text import listed_names
from music_eval.core.views import Curve, Series, Switch, Take
from music_eval.core.wording import counted
from music_eval.dsp.alignment import compare_at_lag, estimate_lag
from music_eval.dsp.distortion import CEILING_DB, sdr_db, si_sdr_db
from music_eval.dsp.summaries import rows_of
from music_eval.dsp.units import power_decibels
from music_eval.io.audio import Audio
from music_eval.kinds.stems import bss_eval
from music_eval.kinds.stems.bss_eval import Mask, StemSums
from music_eval.kinds.stems.cases import MIXTURE, REFERENCE_STEMS, STEMS
from music_eval.kinds.stems.dips import deepest_dips
from music_eval.kinds.stems.names import groups_of, stem_name
from music_eval.kinds.stems.passed_over import passed_over
from music_eval.kinds.stems.song import Song, load_song

_FILTERED = ("isr_db", "sir_db", "sar_db")
_WHOLE_SONG = ("global_sdr_db", "si_sdr_db")
_IMPROVEMENTS = ("sdr_improvement_db", "global_sdr_improvement_db", "si_sdr_improvement_db")
_MEDIAN = "the median over windows of 1 s, as in museval"
_LEFT_OUT = "a window in which any stem or estimate is silent is left out"
# An estimate that is silent over this share of its stem's energy has dropped part of it.
_MOST_HIDDEN_SHARE = 0.1
# Only an estimate below this SDR is searched for a lag, and removing it must gain as much again.
_POOR_SDR_DB = 3.0
_LONGEST_LAG_SECONDS = 0.25
_WINDOW_DECIMALS = 5
_GATE_MARGIN_DB = 0.5


def _ratio(
    path: str, title: str, meaning: str, caveat: str = "", headline: bool = False
) -> Measure:
    return Measure(
        f"{{stem}}.{path}",
        meaning,
        unit="dB",
        direction="higher",
        caveat=caveat,
        headline=headline,
        title=title,
        margin=_GATE_MARGIN_DB if headline else 0.0,
    )


def _median(windows: FloatArray) -> float | None:
    known = windows[~np.isnan(windows)]
    return float(np.median(known)) if len(known) else None


def _plain_ratios(sums: FloatArray, scored: Mask, samples: int) -> dict[str, float | None]:
    whole = sums.sum(axis=0)
    return {
        "sdr_db": _median(bss_eval.window_sdr_db(sums, scored)),
        "global_sdr_db": sdr_db(whole),
        "si_sdr_db": si_sdr_db(whole, samples),
    }


def _dropped_part(name: str, sums: StemSums) -> Iterator[Finding]:
    """Warn of an estimate's silence, which the medians pass over."""
    hidden = np.flatnonzero(sums.estimate_energy == 0)
    energies = sums.reference_energy[hidden]
    share = energies.sum() / sums.reference_energy.sum()
    if share > _MOST_HIDDEN_SHARE:
        message = (
            f"the estimate of {quoted(name)} is digital silence where the stem has {share:.0%} of "
            "its energy; global_sdr_db counts that, and medians over windows may not"
        )
        second = float(hidden[energies.argmax()])
        yield Finding("estimate_silent", "warning", message, start_seconds=second)


def _median_paths(song: Song, windows: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    more = _IMPROVEMENTS[:1] if song.mixture else ()
    return {name: [f"{name}.{path}" for path in (*own, *more)] for name, own in windows.items()}


def _shift(name: str, estimate: Audio, reference: Audio, sums: StemSums) -> Iterator[Finding]:
    """Warn of a lag, such as an MP3 encoder's, that makes a good estimate score as a bad one."""
    found = sdr_db(sums.estimate.sum(axis=0))
    if found is None or found >= _POOR_SDR_DB:
        return
    lags = (
        estimate_lag(estimate, reference, channel, _LONGEST_LAG_SECONDS)
        for channel in range(reference.channels)
    )
    if not (lag := next((own for own in lags if own is not None), 0)):
        return
    aligned = sdr_db(compare_at_lag(estimate, reference, lag).sums.sum(axis=1))
    if aligned is not None and aligned >= max(found, 0) + _POOR_SDR_DB:
        shift = f"{counted(abs(lag), 'sample')} {'late' if lag > 0 else 'early'}"
        message = (
            f"the estimate of {quoted(name)} is {shift}; in step, its global_sdr_db would be "
            f"{aligned:.1f} and not {found:.1f}. Shift it, or save it as WAV or FLAC if a lossy "
            "encoder delayed it"
        )
        yield Finding("estimate_shifted", "warning", message)


def _switch(song: Song, name: str) -> Switch:
    files = {
        "Estimate": song.estimate_files.get(name),
        "Reference": song.reference_files.get(name),
        "Mixture": song.mixture and MIXTURE.name,
    }
    return Switch(name, [Take(label, file) for label, file in files.items() if file])


def _window_table(name: str, windows: Mapping[str, FloatArray]) -> Table:
    rows = rows_of({ratio: own.round(_WINDOW_DECIMALS) for ratio, own in windows.items()})
    return Table(f"{name}.windows", [{"start_seconds": at, **row} for at, row in enumerate(rows)])


class Separation(Metric):
    """How well each separated stem matches the true one."""

    name = "separation"
    version = "1"
    revision_of_findings = 2
    needs = (STEMS, REFERENCE_STEMS)
    reads = (MIXTURE,)
    filters = Option(True, "fit the filters that SIR, SAR and ISR need; false is much quicker")
    stems = Option("", "the stems to score, with commas between them; by default all")
    codes = (
        *("converted_to_reference", "estimate_shifted", "estimate_silent", "estimate_unpaired"),
        *("length_differs", "missing_estimate", "missing_reference", "other_is_rest"),
        "silent_reference",
    )
    measures = (
        _ratio("sdr_db", "SDR", f"signal-to-distortion ratio; {_MEDIAN}", _LEFT_OUT, headline=True),
        _ratio("sir_db", "SIR", f"signal-to-interference ratio, for other stems' bleed; {_MEDIAN}"),
        _ratio("sar_db", "SAR", f"signal-to-artefact ratio, for what no stem explains; {_MEDIAN}"),
        _ratio(
            "isr_db",
            "ISR",
            f"image-to-spatial-distortion ratio, for changed gain, colour or panning; {_MEDIAN}",
        ),
        _ratio(
            "global_sdr_db",
            "Whole-song SDR",
            "signal-to-distortion ratio over the whole song, as in the demixing challenges",
            f"silence scores 0 dB, and a perfect estimate {CEILING_DB:g} dB",
        ),
        _ratio("si_sdr_db", "SI-SDR", "scale-invariant SDR over the whole song; it ignores gain"),
        _ratio(
            "sdr_improvement_db",
            "SDR improvement",
            "how far the estimate's median SDR is above that of the unseparated mixture",
        ),
        _ratio(
            "global_sdr_improvement_db",
            "Whole-song SDR improvement",
            "how far the estimate's whole-song SDR is above that of the unseparated mixture",
        ),
        _ratio(
            "si_sdr_improvement_db",
            "SI-SDR improvement",
            "how far the estimate's scale-invariant SDR is above that of the unseparated mixture",
        ),
        Measure(
            "{stem}.leak_dbfs",
            "RMS level of the estimate of a stem that is silent throughout; at least -120",
            unit="dBFS",
            direction="lower",
            title="Leak into a silent stem",
        ),
        Measure(
            "{stem}.windows_left_out",
            "windows that the medians pass over, because a stem or an estimate is silent in them",
            type=int,
            title="Windows left out",
        ),
        Measure(
            "{stem}.windows",
            "the ratios of each window; empty where it is left out",
            columns=("start_seconds", "sdr_db", *_FILTERED),
            by_window=True,
            title="Windows",
        ),
    )

    def _ratio_paths(self, song: Song) -> list[str]:
        filtered = _FILTERED if self.filters else ()
        return ["sdr_db", *filtered, *_WHOLE_SONG, *(_IMPROVEMENTS if song.mixture else ())]

    def measure(self, case: Case) -> Iterator[Evidence]:
        song = load_song(case, [stem_name(name) for name in listed_names(self.stems)])
        yield from song.findings
        yield from song.left_out
        for name, reason in song.absent.items():
            yield from (Missing(f"{name}.{path}", reason) for path in self._ratio_paths(song))
        if not song.pairs:
            return
        sums = bss_eval.stem_sums(song.pairs, song.mixture)
        sounding = [name for name in sums if sums[name].reference_energy.any()]
        windows: dict[str, dict[str, FloatArray]] = {}
        for group, own in groups_of(list(sums)):
            members = [name for name in group if name in sounding]
            if wanted := [name for name in own if name in sounding and name not in song.absent]:
                found = self._windows(song, sums, members, wanted)
                windows.update(found)
                of_group = {name: sums[name] for name in members}
                yield from passed_over(song, of_group, _median_paths(song, found))
        curves = [
            Series(
                name,
                np.arange(len(own["sdr_db"])) + 0.5,
                own["sdr_db"],
                file=song.estimate_files.get(name, ""),
            )
            for name, own in windows.items()
        ]
        if curves:
            yield Curve(
                "SDR of each second",
                curves,
                y_label="dB",
                timeline=True,
                marks=deepest_dips(curves),
            )
        for name in (name for name in sums if name not in song.absent):
            yield _switch(song, name)
            if name in windows:
                yield from self._scores(song, name, sums[name], windows[name])
            else:
                yield from self._leak(song, name, sums[name])

    def _windows(
        self, song: Song, sums: Mapping[str, StemSums], group: list[str], wanted: list[str]
    ) -> dict[str, dict[str, FloatArray]]:
        """Return stem → ratio → its value in each window."""
        pairs = [song.pairs[name] for name in group]
        _, count = bss_eval.window_layout(pairs[0][1])
        scored = bss_eval.scored_windows([sums[name] for name in group], count)
        found = {n: {"sdr_db": bss_eval.window_sdr_db(sums[n].estimate, scored)} for n in wanted}
        if not self.filters:
            return found
        if (channels := len(group) * pairs[0][1].channels) > limits.FILTERED_CHANNELS:
            raise Unmeasurable(
                f"the stems have {channels} channels in all, and the limit for SIR, SAR and ISR is "
                f"{limits.FILTERED_CHANNELS}; set separation.filters=false, or separation.stems"
            )
        ratios = bss_eval.filtered_ratios_db(pairs, scored, [group.index(n) for n in wanted])
        for name, own in zip(wanted, ratios, strict=True):
            found[name].update(zip(_FILTERED, own, strict=True))
            if len(group) == 1:  # nothing can interfere
                del found[name]["sir_db"]
        return found

    def _scores(
        self, song: Song, name: str, sums: StemSums, windows: Mapping[str, FloatArray]
    ) -> Iterator[Evidence]:
        reference, scored = song.pairs[name][1], ~np.isnan(windows["sdr_db"])
        samples = reference.frames * reference.channels
        plain = _plain_ratios(sums.estimate, scored, samples)
        found = {**{path: _median(values) for path, values in windows.items()}, **plain}
        if song.mixture:
            unmixed = _plain_ratios(sums.mixture, scored, samples).values()
            for path, ours, base in zip(_IMPROVEMENTS, plain.values(), unmixed, strict=True):
                found[path] = None if ours is None or base is None else ours - base
        for path, value in found.items():
            if not sums.estimate_energy.any():
                reason = "the estimate is silent"
            elif path.startswith("si_"):
                reason = "one of the signals is silent or constant"
            else:
                reason = "some stem or estimate is silent in every window; see global_sdr_db"
            yield value_or_missing(f"{name}.{path}", value, reason)
        yield Value(f"{name}.windows_left_out", int((~scored).sum()))
        yield _window_table(name, windows)
        yield from _dropped_part(name, sums)
        yield from _shift(name, *song.pairs[name], sums)

    def _leak(self, song: Song, name: str, sums: StemSums) -> Iterator[Evidence]:
        estimate = song.pairs[name][0]
        level = power_decibels(sums.estimate_energy.sum() / (estimate.frames * estimate.channels))
        yield Value(f"{name}.leak_dbfs", float(level))
        message = f"the reference of {quoted(name)} is silent, so only its leak_dbfs is measured"
        yield Finding("silent_reference", "notice", message)
