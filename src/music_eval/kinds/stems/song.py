"""A case's stems made ready to score: paired by name, in one format and of one length."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, quoted
from music_eval.core.evidence import Finding, LeftOut
from music_eval.core.measure import path_part
from music_eval.core.rules import folded
from music_eval.dsp.conversion import converted, layout_in_words
from music_eval.dsp.sound_share import sound_share_outside
from music_eval.io.audio import Audio
from music_eval.io.pcm import Encoding, Samples
from music_eval.kinds.stems.cases import MIXTURE, REFERENCE_STEMS, STEMS

VOCALS, ACCOMPANIMENT = "vocals", "accompaniment"
# What separators call the sum of everything but the vocals.
_ALIASES = {"no_vocals": ACCOMPANIMENT, "instrumental": ACCOMPANIMENT}
USUAL_STEMS = (VOCALS, "drums", "bass", "other")
_SLACK_SECONDS = 0.1


def stem_name(written: str) -> str:
    """Return the name under which a stem is paired and reported."""
    return _ALIASES.get(folded(written), path_part(folded(written)))


def in_usual_order(names: Iterable[str]) -> list[str]:
    """Return stems in the order of the published tables, with the accompaniment last."""
    given = set(names)
    rest = sorted(given.difference(USUAL_STEMS), key=lambda name: (name == ACCOMPANIMENT, name))
    return [name for name in USUAL_STEMS if name in given] + rest


def expected_stems(references: Collection[str], estimates: Collection[str]) -> list[str]:
    """Return the stems that a system must estimate.

    An estimated accompaniment stands for all its parts, unless some of them are estimated too.
    """
    parts = set(references) - {VOCALS, ACCOMPANIMENT}
    expected = set(references)
    if parts and ACCOMPANIMENT not in estimates:
        expected.discard(ACCOMPANIMENT)
    elif parts:
        expected.add(ACCOMPANIMENT)
        if parts.isdisjoint(estimates):
            expected -= parts
    return in_usual_order(expected)


def possible_stems(references: Collection[str]) -> set[str]:
    """Return the stems that can be scored: the true ones, and the accompaniment that they make."""
    return {*references, *expected_stems(references, [ACCOMPANIMENT])}


def groups_of(names: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Return (stems that are scored together, those that take their scores from there).

    As in museval, vocals and accompaniment are a pair of their own.
    """
    if ACCOMPANIMENT not in names:
        return [(list(names), list(names))]
    pair = [name for name in names if name in (VOCALS, ACCOMPANIMENT)]
    rest = [name for name in names if name != ACCOMPANIMENT]
    return [(pair, pair), (rest, [name for name in rest if name != VOCALS])]


def _summed(parts: Sequence[Audio], frames: int) -> Audio:
    """Return the sum of signals of one format, cut or padded with silence to `frames`."""
    first, *others = parts
    if first.frames == frames and not others:
        return first

    def fetch(start: int, stop: int, dtype: DTypeLike) -> Samples:
        blocks = (part.read_padded(start, stop, dtype=np.float64) for part in others)
        total = sum(blocks, first.read_padded(start, stop, dtype=np.float64))
        return total.astype(dtype, copy=False)

    return Audio(fetch, frames, first.sample_rate, first.speakers, Encoding("float", 8), "array")


def _addresses(case: Case, field: str) -> dict[str, str]:
    """Return stem → the address of its file."""
    found: dict[str, str] = {}
    for written in case[field]:
        address = f"{field}.{written}"
        if (other := found.setdefault(stem_name(written), address)) != address:
            raise Unmeasurable(f"{quoted(other)} and {quoted(address)} are one stem; keep one")
    return found


def _load(case: Case, address: str, **options: str) -> Audio:
    audio: Audio = case.load(address, None, **options)
    audio.check_measurable(quoted(address))
    return audio


@dataclass
class Song:
    """What is scored of one case.

    Attributes
    ----------
    pairs : stem → (estimate, reference). An absent estimate is silence here.
    absent : the stems that lack an estimate or, though asked for, a reference; and why
    estimate_files, reference_files : stem → the address of its file
    overhangs : the sound of each estimate that outlasts the references
    """

    estimate_files: Mapping[str, str]
    reference_files: Mapping[str, str]
    pairs: dict[str, tuple[Audio, Audio]] = field(default_factory=dict)
    mixture: Audio | None = None
    absent: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    overhangs: list[LeftOut] = field(default_factory=list)


class _Format:
    """The highest rate, the most channels and the greatest length among the references."""

    def __init__(self, references: Collection[Audio], findings: list[Finding]) -> None:
        self.rate = max(audio.sample_rate for audio in references)
        self.speakers = max((audio.speakers for audio in references), key=len)
        self.seconds = max(audio.duration_seconds for audio in references)
        self.frames = round(self.seconds * self.rate)
        self._findings = findings

    def of(self, audio: Audio, address: str) -> Audio:
        """Return audio in this format, and say what had to be done to it."""
        result = converted(audio, self.rate, self.speakers, self.frames)
        if result is not audio:
            message = (
                f"{quoted(address)} has {layout_in_words(audio)}, and was converted to the "
                f"references' {layout_in_words(result)}"
            )
            self._findings.append(Finding("converted_to_reference", "notice", message))
        if abs(audio.duration_seconds - self.seconds) > _SLACK_SECONDS:
            done = "cut" if audio.duration_seconds > self.seconds else "padded with silence"
            message = (
                f"{quoted(address)} lasts {audio.duration_seconds:.3f} s, and was {done} to the "
                f"references' {self.seconds:.3f} s"
            )
            self._findings.append(Finding("length_differs", "notice", message))
        return _summed([result], self.frames)

    def overhang(self, estimate: Audio, name: str) -> Iterator[LeftOut]:
        """Yield the sound that is cut from the end of a stem's estimate."""
        if (excess := estimate.duration_seconds - self.seconds) > _SLACK_SECONDS:
            what = f"the estimate of {quoted(name)} outlasts the references by {excess:.3f} s"
            yield LeftOut(sound_share_outside(estimate, 0.0, self.seconds), what, (name,))

    def silence(self) -> Audio:
        def fetch(start: int, stop: int, dtype: DTypeLike) -> Samples:
            return np.zeros((len(self.speakers), stop - start), dtype)

        return Audio(fetch, self.frames, self.rate, self.speakers, Encoding("pcm", 2), "array")


def _names_to_score(song: Song, chosen: Sequence[str]) -> list[str]:
    """Return the stems that have a reference and are wanted, and note what is absent or spare."""
    estimates, references = song.estimate_files, song.reference_files
    possible = possible_stems(references)
    wanted = in_usual_order(chosen) or expected_stems(references, estimates)
    for name in wanted:
        if name not in possible or name not in estimates:
            side = "estimate" if name in possible else "reference"
            song.absent[name] = f"there is no {side} of {quoted(name)}"
            given = in_usual_order(estimates if name in possible else references)
            message = f"{song.absent[name]}, only of {', '.join(map(quoted, given))}"
            if not chosen:
                message += "; to score fewer stems, name them in separation.stems"
            song.findings.append(Finding(f"missing_{side}", "failure", message))
    if spare := [name for name in estimates if not chosen and name not in wanted]:
        message = f"not scored, for lack of a reference: {', '.join(map(quoted, spare))}"
        song.findings.append(Finding("estimate_unpaired", "warning", message))
    return [name for name in wanted if name in possible]


def load_song(case: Case, chosen: Sequence[str] = ()) -> Song:
    """Return a case's stems: those `chosen`, or else all that its references call for."""
    song = Song(_addresses(case, STEMS), _addresses(case, REFERENCE_STEMS))
    files = song.reference_files
    parts = [name for name in in_usual_order(files) if name != VOCALS]
    sources = {name: [name] if name in files else parts for name in _names_to_score(song, chosen)}
    needed = in_usual_order(name for own in sources.values() for name in own)
    if len(needed) > limits.STEMS:
        raise Unmeasurable(f"the song has {len(needed)} stems; the limit is {limits.STEMS}")
    if not needed:
        return song
    loaded = {name: _load(case, files[name], stem=name) for name in needed}
    common = _Format(loaded.values(), song.findings)
    references = {name: common.of(audio, files[name]) for name, audio in loaded.items()}
    for name, own in sources.items():
        address = song.estimate_files.get(name)
        estimate = common.silence()
        if address:
            whole = _load(case, address, stem=name)
            estimate = common.of(whole, address)
            song.overhangs += common.overhang(whole, name)
        song.pairs[name] = estimate, _summed([references[part] for part in own], common.frames)
    if MIXTURE in case:
        song.mixture = common.of(_load(case, MIXTURE), MIXTURE)
    return song
