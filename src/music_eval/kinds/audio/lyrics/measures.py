"""The measures of `lyrics_adherence`."""

from __future__ import annotations

from functools import partial

from music_eval.core.measure import Measure

_CAVEAT = "a recogniser's own errors count too, so compare systems rather than read it as truth"
_rate = partial(Measure, direction="lower", caveat=_CAVEAT, pooled=True, headline=True)
_count = partial(Measure, type=int)
_errors = partial(Measure, type=int, direction="lower")
_text = partial(Measure, type=str)
_lines = partial(Measure, type=list, columns=("line", "text"))

MEASURES = (
    _rate(
        "wer",
        "word errors per word of the lyrics; a Chinese, Japanese or Korean character is a word",
        title="Word error rate",
    ),
    _rate("cer", "character errors per character of the lyrics", title="Character error rate"),
    _rate(
        "per",
        "phoneme errors per phoneme of the lyrics, for English and Mandarin",
        title="Phoneme error rate",
    ),
    _text(
        "outcome",
        "sung, cut off, wrong lyrics or no lyrics heard; for a case declared instrumental, "
        "instrumental or words in an instrumental",
        title="Outcome",
    ),
    Measure(
        "reached_share",
        "how far into the lyrics the song gets, as a share of their words",
        direction="higher",
        title="Share of the lyrics reached",
    ),
    Measure(
        "wer_until_there",
        "word errors per word, in the part of the lyrics that the song gets through",
        direction="lower",
        title="Word error rate in the part reached",
    ),
    _count("words", "words in the lyrics, with repeats written out", title="Words in the lyrics"),
    _count("heard_words", "words heard", title="Words heard"),
    _errors("substitutions", "words of the lyrics heard as other words", title="Words changed"),
    _errors("deletions", "words of the lyrics that were not heard", title="Words left out"),
    _errors("insertions", "heard words that the lyrics do not have", title="Words added"),
    _errors(
        "unwanted_words",
        "words heard in a case that is declared instrumental",
        title="Words in an instrumental",
    ),
    _count("phonemes", "phonemes in the lyrics", title="Phonemes in the lyrics"),
    _count(
        "unknown_words",
        "words of the lyrics with no known pronunciation, whose letters count as phonemes",
        title="Unknown words in the lyrics",
    ),
    _count(
        "unknown_heard_words",
        "heard words with no known pronunciation, whose letters count as phonemes",
        title="Unknown words heard",
    ),
    _errors("n_skipped_lines", "lines of which under half was heard", title="Lines skipped"),
    _errors("n_repeated_lines", "lines sung more often than written", title="Lines repeated"),
    _lines("skipped_lines", "each line of which under half was heard", title="Skipped lines"),
    _lines("repeated_lines", "each line sung more often than written", title="Repeated lines"),
    _text("language", "the case's language, or else that of its lyrics", title="Language"),
    _text("transcript", "what was heard", title="Transcript"),
    _text(
        "transcript_source",
        "given, or the kind of recogniser that wrote the transcript, such as whisper",
        title="Source of the transcript",
    ),
    Measure(
        "hit_token_limit",
        "the recogniser ran out of tokens in some passage, so words may be missing",
        direction="lower",
        type=bool,
        title="Token limit hit",
    ),
)
