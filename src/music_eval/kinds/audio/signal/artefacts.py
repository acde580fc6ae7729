"""What a neural decoder or a careless export adds to the sound. Part of `production_quality`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import Evidence, Finding, Missing, Table, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Mark, Series
from music_eval.core.wording import counted
from music_eval.dsp import hiss
from music_eval.dsp.band_edge import BandEdge, find_band_edge, find_splatter
from music_eval.dsp.bursts import Burst
from music_eval.dsp.spectrum import Spectrum
from music_eval.dsp.survey import Survey
from music_eval.dsp.tones import LEAST_PROMINENCE_DB, Comb, Tone, find_tones
from music_eval.dsp.units import spectral_decibels
from music_eval.io.audio import Audio
from music_eval.kinds.audio.measurable import is_lossy

CODES = ("edge_burst", "hiss", "lossy_source", "splatter", "steady_tone", "tone_comb", "upsampled")
_BURST_SECONDS = 0.05
# Lossy coders cut the treble in this range, which upsampling from 32 or 44.1 kHz does too.
_CODER_EDGE_HZ = (14_500.0, 20_600.0)
_CURVE_POINTS, _TEETH_DRAWN = 256, 12

MEASURES = (
    Measure(
        "edge_burst_db",
        "how far a burst in the first or last 50 ms rises over the second beside it",
        unit="dB",
        direction="lower",
        caveat="0 under 6 dB, or where the music has such attacks elsewhere",
        title="Edge burst",
    ),
    Measure(
        "tones.prominence_db",
        "how far the highest steady tone stands over the spectrum around it",
        unit="dB",
        direction="lower",
        caveat="0 under 6 dB; a tone that the music masks counts too",
        title="Steady tone",
    ),
    Measure(
        "tones.audible_count",
        "steady tones that stand out of the music",
        direction="lower",
        type=int,
        title="Audible tones",
    ),
    Measure(
        "tones.peaks",
        "the 8 highest steady tones, with their level against the music",
        columns=("hz", "prominence_db", "level_db"),
        title="Tone list",
    ),
    Measure(
        "tones.comb_db",
        "mean height of a comb of tones from 3 to 14 kHz",
        unit="dB",
        direction="lower",
        caveat="0 under 2.5 dB",
        title="Tone comb",
    ),
    Measure(
        "tones.comb_spacing_hz",
        "distance between the teeth, where there is a comb; usually a decoder's frame rate",
        unit="Hz",
        title="Comb spacing",
    ),
    Measure(
        "hiss_db",
        "level of a steady floor of noise in the treble, against the music",
        unit="dB",
        direction="lower",
        caveat=f"{hiss.FAINTEST_DB:g} if there is none or it is fainter; bright music hides it",
        title="Hiss",
    ),
    Measure(
        "splatter_seconds",
        "time for which clipping throws sound above the edge of the spectrum",
        unit="s",
        direction="lower",
        caveat="needs an edge under 15 kHz",
        title="Splatter",
    ),
    Measure(
        "source_rate_hz",
        "the rate from which the audio seems to be upsampled, or else its own",
        unit="Hz",
        direction="higher",
        type=int,
        caveat="a steep filter at half of a common rate looks the same",
        title="Source rate",
    ),
)


def _throughout(
    code: str, message: str, audio: Audio, *bands: tuple[float, float], is_audible: bool = False
) -> Finding:
    return Finding(
        code,
        "warning" if is_audible else "notice",
        message,
        start_seconds=0.0,
        end_seconds=audio.duration_seconds,
        bands_hz=tuple((round(low, 1), round(high, 1)) for low, high in bands),
    )


def burst_evidence(bursts: list[Burst] | None, audio: Audio) -> Iterator[Evidence]:
    if bursts is None:
        yield Missing("edge_burst_db", "the audio is shorter than 1 s")
        return
    yield Value(
        "edge_burst_db", max((b.contrast_db for b in bursts if not b.may_be_a_note), default=0.0)
    )
    for burst in bursts:
        opens = 2 * burst.at_seconds < audio.duration_seconds
        yield Finding(
            "edge_burst",
            "notice" if burst.may_be_a_note else "warning",
            f"the audio {'starts' if opens else 'ends'} with a burst of {burst.peak_dbfs:.0f} "
            f"dBFS, {burst.contrast_db:.0f} dB over the second {'after' if opens else 'before'} it",
            start_seconds=max(0.0, burst.at_seconds - _BURST_SECONDS),
            end_seconds=min(audio.duration_seconds, burst.at_seconds + _BURST_SECONDS),
        )


def _tone_finding(tones: list[Tone], audio: Audio) -> Finding:
    worst = max(tones, key=lambda tone: (tone.is_audible, tone.prominence_db))
    message = (
        f"a steady tone at {worst.hz:,.0f} Hz stands {worst.prominence_db:.0f} dB over the "
        f"spectrum around it, and {-worst.level_db:.0f} dB under the music"
    )
    if len(tones) > 1:
        message += f"; the audio has {counted(len(tones) - 1, 'other')}"
    bands = [(tone.hz, tone.hz) for tone in tones]
    return _throughout("steady_tone", message, audio, *bands, is_audible=worst.is_audible)


def _comb_evidence(comb: Comb, audio: Audio, spectrum: Spectrum) -> Iterator[Evidence]:
    yield Value("tones.comb_spacing_hz", comb.spacing_hz)
    message = (
        f"tones stand {comb.prominence_db:.0f} dB high every {comb.spacing_hz:.4g} Hz, from "
        f"{comb.low_hz / 1000:.1f} to {comb.high_hz / 1000:.1f} kHz"
    )
    band = comb.low_hz, comb.high_hz
    yield _throughout("tone_comb", message, audio, band, is_audible=comb.is_audible)
    teeth = comb.spacing_hz * (round(sum(band) / 2 / comb.spacing_hz) + np.arange(_TEETH_DRAWN))
    shown = slice(*spectrum.frequencies_hz.searchsorted(teeth[[0, -1]] + [-10, 10]))
    levels = spectral_decibels(spectrum.usual[shown]).round(1)
    yield Curve(
        "Part of the comb",
        [Series("median level", spectrum.frequencies_hz[shown], levels)],
        x_label="frequency (Hz)",
        y_label="dBFS",
        marks=[Mark(hz - spectrum.bin_hz, hz + spectrum.bin_hz) for hz in teeth.tolist()],
    )


def _tones(audio: Audio, spectrum: Spectrum) -> Iterator[Evidence]:
    if (found := find_tones(spectrum)) is None:
        reason = "the audio is too short to tell a steady tone from a note"
        yield from (
            Missing(f"tones.{n}", reason) for n in ("prominence_db", "audible_count", "comb_db")
        )
        return
    clear = [tone for tone in found.peaks if tone.prominence_db >= LEAST_PROMINENCE_DB]
    yield Value("tones.prominence_db", found.peaks[0].prominence_db if found.peaks else 0.0)
    yield Value("tones.audible_count", sum(tone.is_audible for tone in clear))
    columns = ("hz", "prominence_db", "level_db")
    rows = [{name: round(getattr(tone, name), 1) for name in columns} for tone in found.peaks]
    yield Table("tones.peaks", rows)
    yield Value("tones.comb_db", found.comb.prominence_db if found.comb else 0.0)
    if clear:
        yield _tone_finding(clear, audio)
    if found.comb:
        yield from _comb_evidence(found.comb, audio, spectrum)


def _hiss(audio: Audio, spectrum: Spectrum, edge: BandEdge | None) -> Iterator[Evidence]:
    found = hiss.find_hiss(spectrum, edge.hz if edge else spectrum.nyquist_hz)
    yield Value("hiss_db", found.level_db if found else hiss.FAINTEST_DB)
    if found:
        message = (
            f"hiss keeps its level from {found.low_hz / 1000:.1f} to {found.high_hz / 1000:.1f} "
            f"kHz while the music moves, {-found.level_db:.0f} dB under it"
        )
        band = found.low_hz, found.high_hz
        yield _throughout("hiss", message, audio, band, is_audible=found.is_audible)


def _splatter(survey: Survey, spectrum: Spectrum, edge: BandEdge | None) -> Iterator[Evidence]:
    found = find_splatter(spectrum, survey, edge)
    yield Value("splatter_seconds", found.seconds if found else 0.0)
    if found and edge:
        yield Finding(
            "splatter",
            "warning" if found.is_audible else "notice",
            f"clipping throws sound above the edge at {edge.hz / 1000:.1f} kHz for "
            f"{found.seconds:.1f} s; at {found.worst_start_seconds:.1f} s it is "
            f"{-found.level_db:.0f} dB under the music",
            start_seconds=found.worst_start_seconds,
            end_seconds=found.worst_end_seconds,
            bands_hz=((round(edge.hz), spectrum.nyquist_hz),),
        )


def _source(audio: Audio, edge: BandEdge | None) -> Iterator[Evidence]:
    may_be_a_coder = edge is not None and _CODER_EDGE_HZ[0] <= edge.hz <= _CODER_EDGE_HZ[1]
    if edge is None or (may_be_a_coder and is_lossy(audio)):
        yield Value("source_rate_hz", audio.sample_rate)
        return
    rate, empty = edge.source_rate(audio.sample_rate), (edge.hz, audio.sample_rate / 2)
    yield Value("source_rate_hz", rate or audio.sample_rate)
    ends = f"the spectrum ends steeply at {edge.hz / 1000:.1f} kHz"
    if rate:
        message = (
            f"{ends}: the audio seems to be upsampled from {rate / 1000:g} to "
            f"{audio.sample_rate / 1000:g} kHz{', or was once lossy' if may_be_a_coder else ''}"
        )
        yield _throughout("upsampled", message, audio, empty)
    elif may_be_a_coder and 2 * edge.empty_hz < 0.97 * audio.sample_rate:
        message = f"{ends}, as if this lossless audio had been through a lossy coder"
        yield _throughout("lossy_source", message, audio, empty)


def _usual_spectrum(spectrum: Spectrum, findings: list[Finding]) -> Curve:
    """Draw the highest bin of each few, since a spectrogram's bands are too wide for a tone."""
    cuts = np.arange(0, len(spectrum.usual), max(1, len(spectrum.usual) // _CURVE_POINTS))
    levels = spectral_decibels(np.maximum.reduceat(spectrum.usual, cuts)).round(1)
    half = spectrum.nyquist_hz / len(cuts) / 2
    return Curve(
        "Spectrum",
        [Series("median level", ((spectrum.frequencies_hz[cuts] + half) / 1000).round(3), levels)],
        x_label="frequency (kHz)",
        y_label="dBFS",
        marks=[
            Mark(
                (low - 2 * half) / 1000,
                min(high + 2 * half, spectrum.nyquist_hz) / 1000,
                found.message,
            )
            for found in findings
            for low, high in found.bands_hz
        ],
    )


def spectral_evidence(audio: Audio, survey: Survey, spectrum: Spectrum) -> Iterator[Evidence]:
    """Yield the tones, hiss, splatter and source rate, and a drawing if any has a finding."""
    edge = find_band_edge(spectrum)
    steady = [*_tones(audio, spectrum), *_hiss(audio, spectrum, edge), *_source(audio, edge)]
    yield from steady
    yield from _splatter(survey, spectrum, edge)
    findings = [item for item in steady if isinstance(item, Finding) and item.code != "tone_comb"]
    if findings:
        yield _usual_spectrum(spectrum, findings)
