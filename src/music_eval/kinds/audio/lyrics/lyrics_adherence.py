"""Whether the requested lyrics are what is sung."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, quoted
from music_eval.core.evidence import (
    Evidence,
    Finding,
    Missing,
    Table,
    Value,
    value_or_missing,
    values,
)
from music_eval.core.extras import check_installed, install_hint, is_installed, package_version
from music_eval.core.options import Option
from music_eval.core.wording import agreeing, counted
from music_eval.dsp.resample import read_mono
from music_eval.io.text_or_file import check_text
from music_eval.kinds.audio.learned.base import (
    WINDOW_CODES,
    VariablePrecision,
    checkpoint_option,
)
from music_eval.kinds.audio.lyrics import phonemes
from music_eval.kinds.audio.lyrics.comparison import Comparison, compare_words
from music_eval.kinds.audio.lyrics.drawing import alignment_view, line_span
from music_eval.kinds.audio.lyrics.inventions import invented
from music_eval.kinds.audio.lyrics.markup import long_tags
from music_eval.kinds.audio.lyrics.matching import Heard
from music_eval.kinds.audio.lyrics.measures import MEASURES
from music_eval.kinds.audio.lyrics.normalisers import LIBRARIES, NORMALISERS, Standard
from music_eval.kinds.audio.lyrics.sheet import read_sheet
from music_eval.kinds.audio.lyrics.words import Line, bare, spelled, words_of
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.models import whisper_int8
from music_eval.models.precision import PRECISIONS
from music_eval.models.recognisers import Recogniser, model_type
from music_eval.models.transcripts import RATE_HZ, Language, Segment
from music_eval.models.windows import is_silent
from music_eval.stats.edit_distance import distance

_DEFAULT = "openai/whisper-large-v3-turbo"
_NOTHING, _WRONG, _CUT_OFF, _SUNG = "no lyrics heard", "wrong lyrics", "cut off", "sung"
_NO_WORDS = "the lyrics have no words to sing; write [instrumental] if nobody should sing"
_TEXT_EXTRA = "lyrics-text"
_PHONEME_MEASURES = ("per", "phonemes", "unknown_words", "unknown_heard_words")


def _outcome(found: Comparison) -> str:
    if not found.heard:
        return _NOTHING
    if found.cut_off:
        return _CUT_OFF
    few = found.hits < 0.35 * min(found.heard, found.words) or found.hits < 0.15 * found.words
    return _WRONG if few else _SUNG


def _error_rate(path: str, asked: Sequence[str], heard: Sequence[str]) -> Value:
    errors = distance(asked, heard)
    return Value(path, errors / len(asked), (errors, len(asked)))


def _instrumental(heard: Sequence[Heard], text: str) -> Iterator[Evidence]:
    outcome = "words in an instrumental" if heard else "instrumental"
    yield from values({"outcome": outcome, "heard_words": len(heard), "unwanted_words": len(heard)})
    if heard:
        words = quoted(" ".join(text.split()))
        yield Finding(
            "words_in_instrumental",
            "warning",
            f"the case is declared instrumental, but words were heard: {words}",
            start_seconds=heard[0].first.start_seconds,
            end_seconds=heard[-1].last.end_seconds,
        )


def _counts(found: Comparison, lines: Sequence[Line]) -> Iterator[Evidence]:
    errors = found.substitutions + found.deletions + found.insertions
    yield Value("wer", errors / found.words, (errors, found.words))
    yield Value("reached_share", found.reached / found.words)
    yield Value("heard_words", found.heard)
    until_there = found.errors_until_there / found.reached if found.reached else None
    yield value_or_missing("wer_until_there", until_there, _NOTHING)
    for name in ("words", "substitutions", "deletions", "insertions"):
        yield Value(name, getattr(found, name))
    for name, numbers in (("skipped_lines", found.skipped), ("repeated_lines", found.repeated)):
        yield Value(f"n_{name}", len(numbers))
        yield Table(name, [{"line": lines[n].number, "text": lines[n].text} for n in numbers])


def _share_among(words: Sequence[str], others: Sequence[str]) -> float:
    """Return the share of neighbouring pairs of words that another text has too."""
    pairs = set(itertools.pairwise(words))
    return len(pairs.intersection(itertools.pairwise(others))) / len(pairs)


def _unsung_tags(field: str, text: str, scored: Sequence[str]) -> Iterator[Finding]:
    """Warn of whole lines in brackets that the other side lacks, and that so count for nothing."""
    tags = [tag for tag in long_tags(text) if _share_among(words_of(tag), scored) <= 0.5]
    if tags:
        message = (
            f"{sum(len(words_of(tag)) for tag in tags)} words of the {field} stand in brackets and "
            f"are not counted, first {quoted(tags[0])}; if they are sung, remove the brackets"
        )
        yield Finding("long_tag", "warning", message)


def _token_limit(segments: Sequence[Segment], dropped: Sequence[bool]) -> Iterator[Evidence]:
    cut = [
        (part, drop) for part, drop in zip(segments, dropped, strict=True) if part.hit_token_limit
    ]
    yield Value("hit_token_limit", bool(cut))
    if cut:
        # Over instrumental passages Whisper often loops until it is stopped, which does no harm.
        kept = [part for part, drop in cut if not drop]
        first = (kept or [cut[0][0]])[0]
        effect = "words may be missing" if kept else "what it wrote there was dropped as invented"
        yield Finding(
            "token_limit",
            "warning" if kept else "notice",
            f"the recogniser hit its token limit, so {effect}",
            start_seconds=first.start_seconds,
            end_seconds=first.end_seconds,
        )


class LyricsAdherence(VariablePrecision):
    """Word, character and phoneme error rates of what is sung, against the case's ``lyrics``."""

    name = "lyrics_adherence"
    version = "2"
    revision_of_findings = 2
    needs = ("lyrics",)
    reads = ("transcript", "audio", "language")
    extra = "lyrics"
    modules = ("torch", "transformers")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        _DEFAULT: ("41f01f3fe87f28c78e2fbf8b568835947dd65ed9", "MIT"),
        "openai/whisper-small": ("973afd24965f72e36ca33b3055d56a652f456b4d", "Apache-2.0"),
        "openai/whisper-base": ("e37978b90ca9030d5170a5c07aadb050351a65bb", "Apache-2.0"),
        "openai/whisper-tiny": ("169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "Apache-2.0"),
        "facebook/wav2vec2-base-960h": ("22aad52d435eb6dbaf354bdad9b0da84ce7d6156", "Apache-2.0"),
    }
    codes = (
        *WINDOW_CODES,
        *("cut_off", "long_tag", "no_lyrics_heard", "not_normalised", "skipped_lines"),
        *("token_limit", "words_in_instrumental", "wrong_lyrics"),
    )
    measures = MEASURES

    checkpoint = checkpoint_option(_DEFAULT)
    precision = Option(
        "float32",
        "of the recogniser; int8 is for Whisper on a CPU, and needs [lyrics-int8]",
        choices=(*PRECISIONS, "int8"),
        in_signature=False,
    )
    # `identity` puts the one that "auto" stands for into the signature.
    normaliser = Option(
        "auto",
        "standard needs [lyrics-text]; basic does without; auto takes standard if it is installed",
        choices=("auto", *NORMALISERS),
        in_signature=False,
    )

    # Set by `check`: with a transcript for every case, no weights are fetched or needed.
    _listens = False

    @cached_property
    def _normaliser(self) -> str:
        if self.normaliser != "auto":
            return self.normaliser
        return "standard" if all(map(is_installed, LIBRARIES)) else "basic"

    def absent_needs(self, case: Case) -> list[str]:
        return super().absent_needs(case) or (
            [] if "transcript" in case or "audio" in case else ["transcript"]
        )

    def runs_by_default(self, case: Case) -> bool:
        return "transcript" in case

    def check(self, cases: Sequence[Case]) -> None:
        for module in LIBRARIES if self._normaliser == "standard" else ():
            check_installed(module, _TEXT_EXTRA, f"{self.name}.normaliser=standard")
        for case, field in itertools.product(cases, ("lyrics", "transcript")):
            check_text(case, field, "scored")
        self._listens = any("transcript" not in case for case in cases)
        vars(self).pop("signature", None)
        if self._listens:
            # In 8 bits, each job has its own copy of the weights.
            self.memory_bytes = (2 if self.precision == "int8" else 1) << 30
            super().check(cases)
            if self.precision == "int8":
                check_installed("faster_whisper", whisper_int8.EXTRA, whisper_int8.NEEDED_BY)

    def identity(self) -> Mapping[str, str]:
        return {**(super().identity() if self._listens else {}), "normaliser": self._normaliser}

    def provenance(self) -> Mapping[str, Any]:
        libraries = LIBRARIES.values() if self._normaliser == "standard" else ()
        return {
            **(super().provenance() if self._listens else {}),
            "normaliser": self._normaliser,
            **{f"{name}_version": package_version(name) for name in libraries},
        }

    def _listen(self, case: Case, lyrics: Standard) -> Generator[Evidence, None, list[Segment]]:
        samples, segments = read_mono(measurable_audio(case), RATE_HZ), []
        if not is_silent(samples):
            song = samples, Language(lyrics.language, lyrics.language_is_declared)
            model = self.shared(Recogniser, self.weights(), self.precision, batch_size=1)
            model = replace(model, device="cpu") if self.precision == "int8" else model
            (segments,) = model.run("transcribe", [song])
        dropped = invented([part.text for part in segments], lyrics.asks_for)
        yield Value("transcript_source", model_type(self.weights()))
        yield from _token_limit(segments, dropped)
        return [part for part, drop in zip(segments, dropped, strict=True) if not drop]

    def _phonemes(
        self, language: str | None, asked: Sequence[str], heard: Sequence[str]
    ) -> Iterator[Evidence]:
        if self._normaliser == "standard" and language in phonemes.LANGUAGES:
            wanted, got = (phonemes.pronounce(words, str(language)) for words in (asked, heard))
            yield _error_rate("per", wanted.phonemes, got.phonemes)
            yield Value("phonemes", len(wanted.phonemes))
            yield Value("unknown_words", len(wanted.unknown))
            yield Value("unknown_heard_words", len(got.unknown))
            return
        if self._normaliser == "standard":
            reason = f"phonemes are known for English and Mandarin, not for {quoted(language)}"
        elif self.normaliser == "auto":
            reason = f"phonemes need an extra: {install_hint(_TEXT_EXTRA)}"
        else:
            reason = "phonemes need normaliser=standard"
        yield from (Missing(path, reason) for path in _PHONEME_MEASURES)

    def _compare(
        self, lyrics: Standard, lines: Sequence[Line], heard: Sequence[Heard]
    ) -> Iterator[Evidence]:
        asked, got = [word for line in lines for word in line.words], [one.word for one in heard]
        found = compare_words([[*map(bare, line.words)] for line in lines], [*map(bare, got)])
        outcome = _outcome(found)
        yield from _counts(found, lines)
        yield _error_rate("cer", spelled(asked), spelled(got))
        yield from self._phonemes(lyrics.language, asked, got)
        yield Value("outcome", outcome)
        yield (view := alignment_view(lines, heard, found.pairs))
        message = f"{outcome}: {found.hits} of {found.words} words were heard"
        if left := lyrics.not_normalised([*{*asked}.symmetric_difference(got)] if got else []):
            remark = f"not normalised: {', '.join(left)}; {install_hint(_TEXT_EXTRA)}"
            yield Finding("not_normalised", "notice", remark)
            message += f" ({remark})"
        if outcome != _SUNG:
            yield Finding(outcome.replace(" ", "_"), "warning", message)
        elif found.skipped:
            first = quoted(lines[found.skipped[0]].text)
            count = f"{len(found.skipped)} of {counted(len(lines), 'line')}"
            start, end = line_span(view, found.skipped[0])
            message = f"{count} {agreeing(len(found.skipped), 'was', 'were')} not heard"
            message += agreeing(len(found.skipped), ": ", "; the first is ") + first
            yield Finding("skipped_lines", "notice", message, start_seconds=start, end_seconds=end)

    def measure(self, case: Case) -> Iterator[Evidence]:
        sheet = case.load("lyrics")
        lyrics = NORMALISERS[self._normaliser](sheet, case.get("language"))
        if not (lyrics.lines or lyrics.instrumental):
            raise Unmeasurable(_NO_WORDS)
        if "transcript" in case:
            text = case.load("transcript")
            transcript = read_sheet(text)
            yield Value("transcript_source", "given")
        else:
            segments = yield from self._listen(case, lyrics)
            text = "\n".join(part.text for part in segments)
            if len(text) > limits.LYRICS_CHARACTERS:
                raise Unmeasurable(
                    f"what was heard is over the limit of {limits.LYRICS_CHARACTERS:,} characters"
                )
            transcript = [
                replace(line, start_seconds=part.start_seconds, end_seconds=part.end_seconds)
                for part in segments
                for line in read_sheet(part.text)
            ]
        lines, heard = lyrics.reconcile(transcript)
        yield from _unsung_tags("lyrics", sheet, [word for line in lines for word in line.words])
        if "transcript" in case:
            yield from _unsung_tags("transcript", text, [one.word for one in heard])
        if lyrics.instrumental:
            yield from _instrumental(heard, text)
        elif lines:
            yield from self._compare(lyrics, lines, heard)
        else:
            raise Unmeasurable(_NO_WORDS)
        yield Value("transcript", text)
        if lyrics.language:
            yield Value("language", lyrics.language)
