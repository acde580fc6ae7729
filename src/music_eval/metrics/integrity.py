"""Is the file whole and audible? Format, levels, silence, clipping and channel faults."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.audio.dropout import Dropout
from music_eval.core.case import Case
from music_eval.core.evidence import (
    Evidence,
    Finding,
    Table,
    Value,
    value_or_missing,
    values,
)
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import Curve, Series
from music_eval.dsp.clipping import Occurrences, clipped_samples, flat_tops
from music_eval.dsp.levels import Levels
from music_eval.dsp.silence import Gap, Silence, find_silence
from music_eval.dsp.units import decibels, power_decibels
from music_eval.formats.audio import Audio, open_audio
from music_eval.metrics._audio import levels_of

_DC_LIMIT = 0.05
_ANTI_PHASE_CORRELATION = -0.8
_FLAT_TOPS_TO_WARN = 3
_REST = "a written rest and a lost buffer look the same"


def _warning(code: str, message: str, audio: Audio, span: Gap | None = None) -> Finding:
    start, end = (frame / audio.sample_rate for frame in span) if span else (None, None)
    return Finding(code, "warning", message, start_seconds=start, end_seconds=end)


def _span(found: Occurrences) -> Gap:
    return found.first_frame or 0, (found.last_frame or 0) + 1


def _longest(gaps: list[Gap], audio: Audio) -> tuple[Gap, str]:
    start, stop = max(gaps, key=lambda gap: gap[1] - gap[0])
    rate = audio.sample_rate
    return (
        start,
        stop,
    ), f"the longest lasts {(stop - start) / rate:.3f} s from {start / rate:.3f} s"


class Integrity(Metric):
    """Whether a file is whole and audible: format, levels, silence, clipping and channel faults."""

    name = "integrity"
    version = "1"
    reads = ("expectations.duration_seconds",)
    silence_dbfs = Option(-50.0, "audio at or below this RMS level is silent")
    window_seconds = Option(0.25, "the window behind silent_window_ratio", above=0)
    minimum_dropout_seconds = Option(0.5, "shorter gaps are not listed or warned of", minimum=0)
    clip_threshold = Option(0.999, "a sample this large is clipped", above=0, maximum=1)
    measures = (
        Measure("sample_rate", "frames per second, as stored", "Hz", type=int),
        Measure("channels", "number of channels", type=int),
        Measure("frames", "length in frames", type=int),
        Measure("duration_seconds", "length", "s", headline=True),
        Measure(
            "sample_width_bytes", "size of a stored sample; 4 for lossy formats", "bytes", type=int
        ),
        Measure(
            "sample_format", "pcm, float, ulaw or alaw; lossy formats decode to float", type=str
        ),
        Measure("container", "file format, by content", type=str),
        Measure("non_finite_samples", "samples that are NaN or infinite", "", "lower", int),
        Measure(
            "rms_dbfs",
            "RMS level of all samples",
            "dBFS",
            caveat="not perceived loudness",
            headline=True,
        ),
        Measure("peak_dbfs", "largest sample", "dBFS"),
        Measure("channel_rms_dbfs", "RMS level of each channel", "dBFS", type=list),
        Measure("dc_offset", "mean of each channel", type=list),
        Measure(
            "clipped_sample_ratio",
            "share of samples at the clip threshold",
            "",
            "lower",
            caveat="misses clipping that was turned down afterwards",
            headline=True,
        ),
        Measure(
            "flat_top_runs",
            "runs of 3 or more equal samples at a local extreme",
            "",
            "lower",
            int,
            "dither, resampling and lossy coding hide them; deliberate distortion has them",
        ),
        Measure("flat_top_sample_ratio", "share of samples in those runs", "", "lower"),
        Measure("silent_window_ratio", "share of silent windows", "", "lower", caveat=_REST),
        Measure(
            "longest_dropout_seconds",
            "longest silent gap of any length, at the ends too",
            "s",
            "lower",
            caveat=_REST,
            headline=True,
        ),
        Measure(
            "stereo_correlation",
            "Pearson correlation of the two channels",
            caveat="not stereo quality",
        ),
        Measure(
            "mono_fold_loss_db", "level lost when channels are averaged: 0 alike, 3 unrelated", "dB"
        ),
        Measure(
            "dead_channels",
            "channels silent throughout while another sounds, LFE aside",
            "",
            "lower",
            int,
        ),
        Measure(
            "longest_channel_dropout_seconds",
            "longest listed gap in one channel while another sounds",
            "s",
            "lower",
            caveat="hard panning looks the same",
        ),
        Measure(
            "channel_dropouts",
            "gaps in one channel while another sounds",
            columns=("channel", "start_seconds", "end_seconds", "duration_seconds"),
        ),
        Measure(
            "duration_error_seconds",
            "distance from the expected duration_seconds, if one is set",
            "s",
            "lower",
        ),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio = case.load("audio", open_audio)
        yield from self._format(audio)
        if (expected := case.expectations.get("duration_seconds")) is not None:
            # Rounded so that 4.1 s meets 4 ± 0.1 s, as it does on paper.
            yield Value("duration_error_seconds", round(abs(audio.duration_seconds - expected), 12))
        if not audio.frames:
            yield from self._empty(audio)
            return
        audio.check_measurable()
        levels = levels_of(case)
        silence = find_silence(
            audio,
            floor_dbfs=self.silence_dbfs,
            window_seconds=self.window_seconds,
            minimum_seconds=self.minimum_dropout_seconds,
        )
        yield from self._silence(audio, levels, silence)
        yield from self._clipping(audio, levels)
        yield from self._levels(audio, levels)
        if audio.channels > 1:
            yield from self._phase(audio, levels)
            yield from self._lost_channels(audio, levels, silence)

    def _format(self, audio: Audio) -> Iterator[Evidence]:
        yield from values(
            {
                "sample_rate": audio.sample_rate,
                "channels": audio.channels,
                "frames": audio.frames,
                "duration_seconds": audio.duration_seconds,
                "sample_width_bytes": audio.encoding.width_bytes,
                "sample_format": audio.encoding.format,
                "container": audio.container,
                "non_finite_samples": audio.scan.non_finite_count,
            }
        )
        if (frame := audio.scan.first_non_finite_frame) is not None:
            at = frame / audio.sample_rate
            message = (
                f"{audio.scan.non_finite_count} sample(s) are NaN or infinite, "
                f"the first at {at:.3f} s (frame {frame})"
            )
            yield Finding("non_finite_samples", "failure", message, start_seconds=at)

    def _empty(self, audio: Audio) -> Iterator[Evidence]:
        yield Finding("empty_audio", "failure", "the audio has no samples")
        yield from values(
            {
                "rms_dbfs": decibels(0),
                "peak_dbfs": decibels(0),
                "channel_rms_dbfs": [decibels(0)] * audio.channels,
                "dc_offset": [],
                "clipped_sample_ratio": 0.0,
                "silent_window_ratio": 1.0,
                "longest_dropout_seconds": 0.0,
            }
        )
        audio.check_measurable()

    def _silence(self, audio: Audio, levels: Levels, silence: Silence) -> Iterator[Evidence]:
        rate = audio.sample_rate
        if decibels(levels.peak) <= self.silence_dbfs:
            message = f"the audio is silent: its peak is {decibels(levels.peak):.1f} dBFS"
            yield Finding("all_silent", "failure", message)
        yield Value("silent_window_ratio", silence.silent_window_ratio)
        yield Value("longest_dropout_seconds", silence.longest_gap_frames / rate)
        for start, stop in silence.gaps:
            yield Dropout(start / rate, stop / rate, (stop - start) / rate)
        if silence.gaps:
            span, longest = _longest(silence.gaps, audio)
            yield _warning(
                "dropout_detected", f"{len(silence.gaps)} silent gap(s); {longest}", audio, span
            )

    def _clipping(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
        samples = audio.frames * audio.channels
        reached = levels.peak >= min(self.clip_threshold, audio.encoding.largest)
        clipped = clipped_samples(audio, self.clip_threshold) if reached else Occurrences()
        flat = flat_tops(audio)
        yield Value("clipped_sample_ratio", clipped.samples / samples)
        yield Value("flat_top_runs", flat.runs)
        yield Value("flat_top_sample_ratio", flat.samples / samples)
        if clipped.samples:
            message = (
                f"{clipped.samples} sample(s) ({100 * clipped.samples / samples:.3g} %) reach the "
                f"clip threshold, the first at {_span(clipped)[0] / audio.sample_rate:.3f} s"
            )
            yield _warning("clipping_detected", message, audio, _span(clipped))
        elif flat.runs >= _FLAT_TOPS_TO_WARN:
            message = (
                f"{flat.runs} flat tops below full scale, the first at "
                f"{_span(flat)[0] / audio.sample_rate:.3f} s: clipped, then turned down"
            )
            yield _warning("flat_top_clipping", message, audio, _span(flat))

    def _levels(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
        offsets = levels.sums / audio.frames
        yield Value("rms_dbfs", decibels(levels.rms))
        yield Value("peak_dbfs", decibels(levels.peak))
        yield Value("channel_rms_dbfs", power_decibels(levels.channel_mean_squares))
        yield Value("dc_offset", offsets)
        if abs(offsets[channel := int(abs(offsets).argmax())]) > _DC_LIMIT:
            yield _warning(
                "dc_offset", f"channel {channel} has a DC offset of {offsets[channel]:.3g}", audio
            )
        if levels.peak > 1:
            message = f"samples reach {decibels(levels.peak):+.2f} dBFS and will clip as integers"
            yield _warning("above_full_scale", message, audio)
        reach = max(1.0, levels.peak)
        outline = Series(
            "waveform", levels.envelope_seconds, low=levels.envelope_low, high=levels.envelope_high
        )
        yield Curve("Waveform", [outline], y_range=(-reach, reach), timeline=True)

    def _phase(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
        correlation = levels.stereo_correlation if audio.channels == 2 else None
        if audio.channels == 2 and audio.frames > 1:
            yield value_or_missing("stereo_correlation", correlation, "a channel is constant")
        yield Value("mono_fold_loss_db", levels.mono_fold_loss_db)
        if levels.downmix_cancels or (correlation or 0) <= _ANTI_PHASE_CORRELATION:
            message = (
                f"the channels are opposed: a mono mix loses {levels.mono_fold_loss_db:.1f} dB"
            )
            yield _warning("anti_phase", message, audio)

    def _lost_channels(self, audio: Audio, levels: Levels, silence: Silence) -> Iterator[Evidence]:
        rate = audio.sample_rate
        expected = [channel for channel, speaker in enumerate(audio.speakers) if speaker != "LFE"]
        sounds = decibels(levels.peak) > self.silence_dbfs
        dead = [c for c in expected if sounds and decibels(levels.peaks[c]) <= self.silence_dbfs]
        rows = [
            {
                "channel": channel,
                "start_seconds": start / rate,
                "end_seconds": stop / rate,
                "duration_seconds": (stop - start) / rate,
            }
            for channel in expected
            for start, stop in silence.channel_gaps[channel]
        ]
        yield Value("dead_channels", len(dead))
        yield Value(
            "longest_channel_dropout_seconds",
            max((row["duration_seconds"] for row in rows), default=0.0),
        )
        yield Table("channel_dropouts", rows)
        for channel in expected:
            if channel in dead:
                yield _warning("dead_channel", f"channel {channel} is silent throughout", audio)
            elif gaps := silence.channel_gaps[channel]:
                span, longest = _longest(gaps, audio)
                message = (
                    f"channel {channel} has {len(gaps)} gap(s) while another sounds; {longest}"
                )
                yield _warning("channel_dropout", message, audio, span)
