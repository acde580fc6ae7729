"""A case's stems made ready to score: paired by name, in one format and of one length."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, quoted
from music_eval.core.evidence import Finding, LeftOut
from music_eval.dsp.conversion import converted, layout_in_words, share_lost
from music_eval.dsp.sound_share import sound_share_outside
from music_eval.io.audio import Audio
from music_eval.io.pcm import Encoding, Samples
from music_eval.kinds.stems.cases import MIXTURE, REFERENCE_STEMS, STEMS
from music_eval.kinds.stems.names import (
    OTHER,
    expected_stems,
    in_usual_order,
    is_part,
    parts_of,
    possible_stems,
    rest_named_other,
    stem_name,
)

_SLACK_SECONDS = 0.1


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


def _addresses(case: Case, field: str) -> dict[str, list[str]]:
    """Return stem → the address of its file, or those of its parts."""
    found: dict[str, list[str]] = {}
    for written in sorted(case[field], key=is_part):
        address, others = f"{field}.{written}", found.setdefault(stem_name(written), [])
        if others and not is_part(written):
            raise Unmeasurable(f"{quoted(others[0])} and {quoted(address)} are one stem; keep one")
        others.append(address)
    return found


def _single(files: Mapping[str, Sequence[str]]) -> dict[str, str]:
    return {name: addresses[0] if len(addresses) == 1 else "" for name, addresses in files.items()}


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
    estimate_files, reference_files : stem → the address of its file; "" for a sum of several
    left_out : the sound of each estimate that outlasts the references, or their format cannot hold
    ends_seconds : stem → where its reference's files end, if that is before the others'
    """

    estimate_files: Mapping[str, str]
    reference_files: Mapping[str, str]
    pairs: dict[str, tuple[Audio, Audio]] = field(default_factory=dict)
    mixture: Audio | None = None
    absent: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    ends_seconds: dict[str, float] = field(default_factory=dict)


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

    def left_out(self, estimate: Audio, fitted: Audio, name: str) -> Iterator[LeftOut]:
        """Yield the sound that a stem's estimate lost as it was fitted to this format."""
        if share := share_lost(estimate, fitted):
            what = (
                f"the estimate of {quoted(name)} has sound for which the references have no "
                "channel or too low a rate"
            )
            yield LeftOut(share, what, (name,))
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


def _error(estimate: Audio, reference: Audio) -> float:
    step = 10 * reference.sample_rate
    spans = ((start, start + step) for start in range(0, reference.frames, step))
    blocks = (estimate.read_padded(*span) - reference.read_padded(*span) for span in spans)
    return sum(float(np.square(block, dtype=np.float64).sum()) for block in blocks)


def _other_is_rest(case: Case, other: Sequence[str], files: Mapping[str, Sequence[str]]) -> bool:
    """Return whether an estimate is nearer to the sum of these true stems than to ``other``."""
    if OTHER not in files:
        return True
    loaded = [(name, _load(case, own, stem=name)) for name in files for own in files[name]]
    common = _Format([audio for _, audio in loaded], [])
    estimate = _summed(
        [common.of(_load(case, own, stem=OTHER), "") for own in other], common.frames
    )
    rest, alone = (
        _summed([common.of(audio, "") for name, audio in loaded if name in names], common.frames)
        for names in (files, [OTHER])
    )
    return _error(estimate, rest) <= _error(estimate, alone)


def _settle_other(
    case: Case,
    estimates: dict[str, list[str]],
    files: Mapping[str, list[str]],
    chosen: Sequence[str],
) -> Iterator[Finding]:
    """Rename the ``other`` of a model of two stems, if it sounds like all the rest."""
    if not (rest := rest_named_other(files, estimates)):
        return
    singles = [name for name in files if name != rest]
    parts = parts_of(rest, singles) or [rest]
    if not _other_is_rest(case, estimates[OTHER], {name: files[name] for name in parts}):
        return
    holds = f'the estimate of "other" holds {", ".join(parts)}'
    if OTHER in chosen:
        remedy = f'name {quoted(rest)} in place of "other" in separation.stems'
        yield Finding("other_is_rest", "warning", f"{holds}; {remedy}")
    else:
        estimates[rest] = estimates.pop(OTHER)
        yield Finding("other_is_rest", "notice", f"{holds}, so it is scored as {quoted(rest)}")


def load_song(case: Case, chosen: Sequence[str] = ()) -> Song:
    """Return a case's stems: those `chosen`, or else all that its references call for."""
    estimates, files = _addresses(case, STEMS), _addresses(case, REFERENCE_STEMS)
    findings = list(_settle_other(case, estimates, files, chosen))
    song = Song(_single(estimates), _single(files), findings=findings)
    sources = {name: parts_of(name, files) for name in _names_to_score(song, chosen)}
    needed = in_usual_order(name for own in sources.values() for name in own)
    if len(needed) > limits.STEMS:
        raise Unmeasurable(f"the song has {len(needed)} stems; the limit is {limits.STEMS}")
    if not needed:
        return song
    loaded = {own: _load(case, own, stem=name) for name in needed for own in files[name]}
    common = _Format(loaded.values(), song.findings)
    references = {address: common.of(audio, address) for address, audio in loaded.items()}
    for name, parts in sources.items():
        given = []
        for address in estimates.get(name, ()):
            whole = _load(case, address, stem=stem_name(address.partition(".")[2]))
            given.append(common.of(whole, address))
            song.left_out += common.left_out(whole, given[-1], name)
        end = max(loaded[address].duration_seconds for part in parts for address in files[part])
        if common.seconds - end > _SLACK_SECONDS:
            song.ends_seconds[name] = end
        true = [references[address] for part in parts for address in files[part]]
        estimate = _summed(given or [common.silence()], common.frames)
        song.pairs[name] = estimate, _summed(true, common.frames)
    if MIXTURE in case:
        song.mixture = common.of(_load(case, MIXTURE), MIXTURE)
    return song
