"""A tone at one frequency, or a comb of one spacing, in many clips of a system."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from music_eval.core.evidence import Finding, Severity
from music_eval.core.wording import joined
from music_eval.dsp.tones import may_be_a_drone
from music_eval.kinds.audio.signal.systems.clip import FEWEST_CLIPS, Clip, share_in_words

_REACH_HZ = 3
# Music shares no steady tone at all, and loud passages hide a faint one in most clips.
_LEAST_SHARE, _FEWEST = 0.15, 4
_MOST_NAMED = 4


def _severity(warned: int, count: int) -> Severity:
    return "warning" if 4 * warned >= count else "notice"


class SharedTones:
    def __init__(self) -> None:
        self._total = 0
        self._near: Counter[int] = Counter()
        self._exact: Counter[int] = Counter()
        self._warned: Counter[int] = Counter()
        self._combs: Counter[float] = Counter()
        self._warned_combs: Counter[float] = Counter()

    def add(self, clip: Clip) -> None:
        tones = clip.get("production_quality.tones") or {}
        if (peaks := tones.get("peaks")) is None:
            return
        self._total += 1
        near = {
            round(peak["hz"]) + step
            for peak in peaks
            if not may_be_a_drone(peak["hz"])
            for step in range(-_REACH_HZ, _REACH_HZ + 1)
        }
        self._near.update(near)
        self._exact.update(round(peak["hz"]) for peak in peaks)
        self._warned.update(near if tones["audible_count"] else ())
        if spacing := tones.get("comb_spacing_hz"):
            self._combs[round(spacing, 1)] += 1
            self._warned_combs[round(spacing, 1)] += clip.warns_of("tone_comb")

    def _frequencies(self, least: float) -> list[int]:
        """Return each frequency that enough clips share, the commonest first."""
        found: list[int] = []
        for hz, count in sorted(self._near.items(), key=lambda item: (-item[1], item[0])):
            if count >= least and all(abs(hz - other) > 4 * _REACH_HZ for other in found):
                near = range(hz - _REACH_HZ, hz + _REACH_HZ + 1)
                found.append(max(near, key=lambda own: self._exact[own]))
        return found

    def findings(self) -> Iterator[Finding]:
        if self._total < FEWEST_CLIPS:
            return
        least = max(_FEWEST, _LEAST_SHARE * self._total)
        if shared := self._frequencies(least):
            first = max(shared, key=lambda hz: (self._near[hz], self._warned[hz]))
            count = self._near[first]
            others = [f"{hz:,} Hz" for hz in shared if hz != first][:_MOST_NAMED]
            message = (
                f"{share_in_words(count, self._total)} have a steady tone at {first:,} Hz"
                f"{f', and many have one at {joined(others)}' if others else ''}"
            )
            bands = tuple((float(hz), float(hz)) for hz in shared)
            severity = _severity(self._warned[first], count)
            yield Finding("shared_tone", severity, message, bands_hz=bands)
        for spacing, count in self._combs.most_common(1):
            if count >= least:
                message = f"{share_in_words(count, self._total)} have a tone every {spacing:g} Hz"
                yield Finding("shared_tone", _severity(self._warned_combs[spacing], count), message)
