"""Is the file whole and audible? Format, levels, silence, clipping and channel faults."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from music_eval.core.case import Case
from music_eval.core.evidence import (
    Evidence,
    Finding,
    Severity,
    Table,
    Value,
    value_or_missing,
    values,
)
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import Curve, Series
from music_eval.core.wording import agreeing, counted, with_verb
from music_eval.dsp.clipping import Clipping, Occurrences, clipped_samples, find_clipping
from music_eval.dsp.interruptions import are_edits
from music_eval.dsp.levels import Levels
from music_eval.dsp.silence import Gap, Silence, find_silence
from music_eval.dsp.survey import WINDOW_SECONDS, Survey
from music_eval.dsp.units import decibels, power_decibels
from music_eval.io.audio import Audio, open_audio
from music_eval.kinds.audio.dropout import Dropout
from music_eval.kinds.audio.measurable import interruptions_of, is_lossy, survey_of
from music_eval.kinds.audio.signal.integrity_measures import MEASURES

_DC_LIMIT = 0.05
_ANTI_PHASE_CORRELATION = -0.8
_FEWEST_FLAT_TOPS = 3
# A loud master overshoots by a little over 6 dB after lossy coding, and never by 12.
_LARGEST_OVERSHOOT, _LARGEST_LOSSY_OVERSHOOT = 2.0, 4.0
# Normalising puts one crest at full scale, and cuts nothing off.
_CREST_SECONDS = 0.002
# Quiet audio is silent only where it would be so after being turned up to this peak.
_USUAL_PEAK_DBFS = -6.0
# A channel that fades out before the other one does is not lost.
_FADED_DB = -20.0
# A short phrase and its decay may leave half of a clip silent, so a third must last 4 s too.
_EMPTY_SHARE, _EMPTY_SECONDS, _EMPTY_SHARE_OF_ANY = 0.3, 4.0, 0.6
_MOST_LISTED = 100
# Producers cut stops and stutters into songs, with no ramp.
_SONG_SECONDS = 90.0


def _finding(
    code: str, severity: Severity, message: str, audio: Audio, span: Gap | None = None
) -> Finding:
    start, end = (frame / audio.sample_rate for frame in span) if span else (None, None)
    return Finding(code, severity, message, start_seconds=start, end_seconds=end)


def _span(found: Occurrences) -> Gap:
    return found.first_frame or 0, (found.last_frame or 0) + 1


def _longest(gaps: list[Gap], audio: Audio) -> tuple[Gap, str]:
    span = max(gaps, key=lambda gap: gap[1] - gap[0])
    row = _row(span, audio)
    length = f"{row['duration_seconds']:.3f} s from {row['start_seconds']:.3f} s"
    return span, f"{agreeing(len(gaps), 'it', 'the longest')} lasts {length}"


def _row(gap: Gap, audio: Audio) -> dict[str, float]:
    (start, stop), rate = gap, audio.sample_rate
    return {
        "start_seconds": start / rate,
        "end_seconds": stop / rate,
        "duration_seconds": (stop - start) / rate,
    }


def _apart_from(gaps: list[Gap], holes: list[Gap]) -> list[Gap]:
    """Return the gaps that overlap no hole. Both lists are in time order."""
    starts, stops = ([hole[edge] for hole in holes] for edge in (0, 1))
    return [gap for gap in gaps if bisect_left(starts, gap[1]) == bisect_right(stops, gap[0])]


def _interruptions(audio: Audio, survey: Survey, holes: list[Gap]) -> Iterator[Evidence]:
    frames = max((stop - start for start, stop in holes), default=0)
    yield Value("longest_interruption_seconds", frames / audio.sample_rate)
    yield Table("interruptions", [_row(hole, audio) for hole in holes[:_MOST_LISTED]])
    if holes:
        span, longest = _longest(holes, audio)
        message = f"the sound has {counted(len(holes), 'dropout')}; {longest}"
        if audio.duration_seconds >= _SONG_SECONDS and are_edits(audio, survey, holes):
            message += ", in time with the music, as an edit would be"
            yield _finding("dropout_detected", "notice", message, audio, span)
        else:
            yield _finding("dropout_detected", "warning", message, audio, span)


def _silence_finding(audio: Audio, gaps: list[Gap], empty: list[Gap]) -> Finding:
    """`empty` holds the gaps that remain when quiet audio is turned up."""
    seconds = sum(stop - start for start, stop in empty) / audio.sample_rate
    share = seconds / audio.duration_seconds
    if share >= (_EMPTY_SHARE if seconds >= _EMPTY_SECONDS else _EMPTY_SHARE_OF_ANY):
        span, longest = _longest(empty, audio)
        message = f"{100 * share:.0f} % of the audio is silent, in {counted(len(empty), 'gap')}"
        return _finding("mostly_silent", "warning", f"{message}; {longest}", audio, span)
    span, longest = _longest(gaps, audio)
    place = "at the start" if not span[0] else "at the end" if span[1] == audio.frames else "midway"
    return _finding(
        "silence", "notice", f"{counted(len(gaps), 'silent gap')}; {longest}, {place}", audio, span
    )


def _clipping_finding(
    audio: Audio, peak: float, clipped: Occurrences, clipping: Clipping
) -> Finding | None:
    """Return the one finding that says most about samples at or beyond a ceiling."""
    rate, flat = audio.sample_rate, clipping.flat_tops
    percent = 100 * clipped.samples / (audio.frames * audio.channels)
    share = f"{counted(clipped.samples, 'sample')} ({percent:.3g} %)"
    reach = agreeing(clipped.samples, "reaches", "reach")
    if span := clipping.audible_span:
        message = (
            f"clipping is audible for {clipping.audible_frames / rate:.3g} s; "
            f"the longest stretch runs from {span[0] / rate:.1f} s to {span[1] / rate:.1f} s"
        )
        if flat.runs and not clipped.samples:
            return _finding(
                "flat_top_clipping", "warning", f"{message}, below full scale", audio, span
            )
        return _finding("clipping_detected", "warning", message, audio, span)
    if peak > 1:
        message = f"{share} {reach} up to {decibels(peak):+.2f} dBFS and will clip as integers"
        largest = _LARGEST_LOSSY_OVERSHOOT if is_lossy(audio) else _LARGEST_OVERSHOOT
        severity: Severity = "warning" if peak >= largest else "notice"
        return _finding("above_full_scale", severity, message, audio, _span(clipped))
    first, stop = _span(clipped)
    if clipped.samples and (flat.runs or stop - first > audio.frames_in(_CREST_SECONDS)):
        message = f"{share} {reach} the clip threshold, the first at {first / rate:.3f} s"
        return _finding("clipping_detected", "notice", message, audio, _span(clipped))
    if flat.runs >= _FEWEST_FLAT_TOPS:
        message = (
            f"{flat.runs} flat tops below full scale, the first at "
            f"{_span(flat)[0] / rate:.3f} s: clipped, then turned down"
        )
        return _finding("flat_top_clipping", "notice", message, audio, _span(flat))
    return None


class Integrity(Metric):
    """Whether a file is whole and audible: levels, holes, silence, clipping and channels."""

    name = "integrity"
    version = "2"
    reads = ("expectations.duration_seconds",)
    silence_dbfs = Option(-50.0, "audio at or below this RMS level is silent")
    window_seconds = Option(WINDOW_SECONDS, "the window behind silent_window_ratio", above=0)
    minimum_dropout_seconds = Option(
        0.5, "shorter silent gaps are not listed or noticed", minimum=0
    )
    clip_threshold = Option(0.999, "a sample this large is clipped", above=0, maximum=1)
    codes = (
        *("above_full_scale", "all_silent", "anti_phase", "channel_dropout"),
        *("clipping_detected", "dc_offset", "dead_channel", "dropout_detected", "empty_audio"),
        *("flat_top_clipping", "mostly_silent", "non_finite_samples", "silence"),
    )
    measures = MEASURES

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
        survey = survey_of(case, self.window_seconds)
        levels, holes = survey.levels, interruptions_of(case)
        silence = find_silence(
            audio,
            survey,
            floor_dbfs=self.silence_dbfs,
            minimum_seconds=self.minimum_dropout_seconds,
        )
        yield from _interruptions(audio, survey, holes)
        yield from self._silence(audio, survey, silence, holes)
        yield from self._clipping(audio, levels)
        yield from self._levels(audio, levels)
        if audio.channels > 1:
            yield from self._phase(audio, levels)
            yield from self._lost_channels(audio, survey, silence)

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
                f"{with_verb(audio.scan.non_finite_count, 'sample', 'is', 'are')} NaN or infinite, "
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

    def _silence(
        self, audio: Audio, survey: Survey, silence: Silence, holes: list[Gap]
    ) -> Iterator[Evidence]:
        rate, levels = audio.sample_rate, survey.levels
        yield Value("silent_window_ratio", silence.silent_window_ratio)
        yield Value("longest_dropout_seconds", silence.longest_gap_frames / rate)
        yield Value("leading_silence_seconds", silence.leading_frames / rate)
        yield Value("trailing_silence_seconds", silence.trailing_frames / rate)
        yield Value("longest_inner_gap_seconds", silence.longest_inner_frames / rate)
        yield from (Dropout(**_row(gap, audio)) for gap in silence.gaps)
        if decibels(levels.peak) <= self.silence_dbfs:
            message = f"the audio is silent: its peak is {decibels(levels.peak):.1f} dBFS"
            yield Finding("all_silent", "failure", message)
        elif gaps := _apart_from(silence.gaps, holes):
            floor = self.silence_dbfs + min(0.0, decibels(levels.peak) - _USUAL_PEAK_DBFS)
            turned_up = find_silence(
                audio, survey, floor_dbfs=floor, minimum_seconds=self.minimum_dropout_seconds
            )
            yield _silence_finding(audio, gaps, _apart_from(turned_up.gaps, holes))

    def _clipping(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
        samples = audio.frames * audio.channels
        reached = levels.peak >= min(self.clip_threshold, audio.encoding.largest)
        clipped = clipped_samples(audio, self.clip_threshold) if reached else Occurrences()
        clipping = find_clipping(audio)
        yield Value("clipped_sample_ratio", clipped.samples / samples)
        yield Value("audible_clipping_seconds", clipping.audible_frames / audio.sample_rate)
        yield Value("flat_top_runs", clipping.flat_tops.runs)
        yield Value("flat_top_sample_ratio", clipping.flat_tops.samples / samples)
        if finding := _clipping_finding(audio, levels.peak, clipped, clipping):
            yield finding

    def _levels(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
        offsets = levels.sums / audio.frames
        yield Value("rms_dbfs", decibels(levels.rms))
        yield Value("peak_dbfs", decibels(levels.peak))
        yield Value("channel_rms_dbfs", power_decibels(levels.channel_mean_squares))
        yield Value("dc_offset", offsets)
        if abs(offsets[channel := int(abs(offsets).argmax())]) > _DC_LIMIT:
            # Nobody hears an offset. It is a fault once it holds twice the music's power.
            outweighs = 3 * offsets[channel] ** 2 > 2 * levels.channel_mean_squares[channel]
            message = f"channel {channel} has a DC offset of {offsets[channel]:.3g}"
            yield Finding("dc_offset", "warning" if outweighs else "notice", message)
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
            yield Finding("anti_phase", "warning", message)

    def _lost_channels(self, audio: Audio, survey: Survey, silence: Silence) -> Iterator[Evidence]:
        levels, frame = survey.levels, survey.frame_length
        expected = [channel for channel, speaker in enumerate(audio.speakers) if speaker != "LFE"]
        sounds = decibels(levels.peak) > self.silence_dbfs
        dead = [c for c in expected if sounds and decibels(levels.peaks[c]) <= self.silence_dbfs]
        rows = [
            {"channel": channel, **_row(gap, audio)}
            for channel in expected
            for gap in silence.channel_gaps[channel]
        ]
        yield Value("dead_channels", len(dead))
        yield Value(
            "longest_channel_dropout_seconds",
            max((row["duration_seconds"] for row in rows), default=0.0),
        )
        yield Table("channel_dropouts", rows)
        for channel in expected:
            if channel in dead:
                message = f"channel {channel} is silent throughout"
                yield _finding("dead_channel", "warning", message, audio, (0, audio.frames))
            elif gaps := silence.channel_gaps[channel]:
                span, longest = _longest(gaps, audio)
                message = f"channel {channel} has {counted(len(gaps), 'gap')} while another sounds"
                message += f"; {longest}"
                others = max(
                    survey.frame_variance[a // frame : b // frame + 1].max() for a, b in gaps
                )
                is_a_fade = power_decibels(others) < survey.typical_dbfs + _FADED_DB
                yield _finding(
                    "channel_dropout", "notice" if is_a_fade else "warning", message, audio, span
                )
