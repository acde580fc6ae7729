"""Whether the requested lyrics are what is sung."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Table, Value, value_or_missing, values
from music_eval.core.measure import Measure
from music_eval.metrics._audio import measurable_audio
from music_eval.metrics._learned import LearnedMetric, checkpoint_option
from music_eval.models.lyrics import (
    Comparison,
    compare_words,
    spelled,
    without_inventions,
    words_of,
)
from music_eval.models.runtime import choose_device, inference
from music_eval.models.whisper import load_whisper
from music_eval.stats.edit_distance import prefix_distances

_DEFAULT = "openai/whisper-large-v3-turbo"
_CAVEAT = "a recogniser's own errors count too, so compare systems rather than read it as truth"
_NOTHING, _WRONG, _CUT_OFF, _SUNG = "no lyrics heard", "wrong lyrics", "cut off", "sung"


def _outcome(found: Comparison) -> str:
    if not found.heard:
        return _NOTHING
    if found.reached < 0.8 * found.words and found.errors_until_there <= 0.5 * found.reached:
        return _CUT_OFF
    return (
        _WRONG
        if found.hits < 0.35 * min(found.heard, found.words) or found.hits < 0.15 * found.words
        else _SUNG
    )


class LyricsAdherence(LearnedMetric):
    """Word and character error rates against ``lyrics``, from a ``transcript`` or from Whisper."""

    name = "lyrics_adherence"
    needs = ("lyrics",)
    reads = ("transcript", "audio", "language")
    extra = "lyrics"
    modules = ("torch", "transformers")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        _DEFAULT: ("41f01f3fe87f28c78e2fbf8b568835947dd65ed9", "MIT"),
        "openai/whisper-small": ("973afd24965f72e36ca33b3055d56a652f456b4d", "Apache-2.0"),
        "openai/whisper-base": ("e37978b90ca9030d5170a5c07aadb050351a65bb", "Apache-2.0"),
        "openai/whisper-tiny": ("169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "Apache-2.0"),
    }
    measures = (
        Measure(
            "wer",
            "word errors per word of the lyrics; a CJK character is a word",
            "",
            "lower",
            caveat=_CAVEAT,
            pooled=True,
            headline=True,
        ),
        Measure(
            "cer",
            "character errors per character",
            "",
            "lower",
            caveat=_CAVEAT,
            pooled=True,
            headline=True,
        ),
        Measure("outcome", "sung, cut off, wrong lyrics or no lyrics heard", type=str),
        Measure("reached_share", "how far into the lyrics the song gets", "", "higher"),
        Measure("wer_until_there", "word errors per word of that part", "", "lower"),
        Measure("words", "words in the lyrics", type=int),
        Measure("heard_words", "words heard", type=int),
        *(
            Measure(name, f"word {name}", "", "lower", int)
            for name in ("substitutions", "deletions", "insertions")
        ),
        Measure("n_skipped_lines", "lines of which under half was heard", "", "lower", int),
        Measure("n_repeated_lines", "lines sung more often than written", "", "lower", int),
        Measure("skipped_lines", "those lines", type=list, columns=("line", "text")),
        Measure("repeated_lines", "those lines", type=list, columns=("line", "text")),
        Measure("transcript", "what was heard", type=str),
        Measure("transcript_source", "given, or whisper", type=str),
    )

    checkpoint = checkpoint_option(_DEFAULT)

    # Set by `check`: with a transcript for every case, no weights are fetched or needed.
    _listens = False

    def absent_needs(self, case: Case) -> list[str]:
        return super().absent_needs(case) or (
            [] if "transcript" in case or "audio" in case else ["transcript"]
        )

    def runs_by_default(self, case: Case) -> bool:
        return "transcript" in case

    def check(self, cases: Sequence[Case]) -> None:
        self._listens = any("transcript" not in case for case in cases)
        vars(self).pop("signature", None)
        if self._listens:
            self.memory_bytes = 5 << 30 if "large" in self.checkpoint else 2 << 30
            super().check(cases)

    def identity(self) -> Mapping[str, str]:
        return super().identity() if self._listens else {}

    def provenance(self) -> Mapping[str, Any]:
        return super().provenance() if self._listens else {}

    def _listen(self, case: Case) -> str:
        audio = measurable_audio(case)
        with inference(self.threads):
            segments = load_whisper(self.weights(), choose_device(self.device)).transcribe(
                audio, case.get("language")
            )
        return "\n".join(without_inventions([segment.text for segment in segments], case["lyrics"]))

    def measure(self, case: Case) -> Iterator[Evidence]:
        if max(len(case["lyrics"]), len(case.get("transcript", ""))) > limits.LYRICS_CHARACTERS:
            raise Unmeasurable(
                f"lyrics and transcripts have a limit of {limits.LYRICS_CHARACTERS:,} characters"
            )
        written = [
            (n, line.strip())
            for n, line in enumerate(case["lyrics"].splitlines(), 1)
            if words_of(line)
        ]
        if not written:
            raise Unmeasurable("the lyrics have no words, only tags")
        transcript = case["transcript"] if "transcript" in case else self._listen(case)
        lines, heard = (
            [words_of(line) for _, line in written],
            words_of(transcript[: limits.LYRICS_CHARACTERS]),
        )
        found = compare_words(lines, heard)
        letters = spelled(word for line in lines for word in line)
        counts = {
            "wer": (found.substitutions + found.deletions + found.insertions, found.words),
            "cer": (prefix_distances(letters, spelled(heard))[-1], len(letters)),
        }
        yield from (
            Value(path, errors / whole, (errors, whole)) for path, (errors, whole) in counts.items()
        )
        outcome = _outcome(found)
        yield from values(
            {
                "outcome": outcome,
                "reached_share": found.reached / found.words,
                "heard_words": found.heard,
            }
        )
        yield value_or_missing(
            "wer_until_there",
            found.errors_until_there / found.reached if found.reached else None,
            _NOTHING,
        )
        yield from values(
            {
                name: getattr(found, name)
                for name in ("words", "substitutions", "deletions", "insertions")
            }
        )
        for name, numbers in (("skipped_lines", found.skipped), ("repeated_lines", found.repeated)):
            yield Value(f"n_{name}", len(numbers))
            yield Table(name, [{"line": written[n][0], "text": written[n][1]} for n in numbers])
        yield from values(
            {
                "transcript": transcript,
                "transcript_source": "given" if "transcript" in case else "whisper",
            }
        )
        if outcome != _SUNG:
            yield Finding(
                outcome.replace(" ", "_"),
                "warning",
                f"{outcome}: {found.hits} of {found.words} words were heard",
            )
