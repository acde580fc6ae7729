"""Requested lyrics against heard words: which were sung, skipped or sung again."""

from __future__ import annotations

import itertools
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from music_eval.stats.edit_distance import align, prefix_distances

_SECTIONS = (
    r"intro|outro|verse|(?:pre-?|post-?)?chorus|bridge|hook|refrain|interlude|instrumental|solo|"
    r"music|repeat"
)
_TAG = re.compile(
    r"\[[^\[\]\n]*\]|【[^【】\n]*】|<[^<>\n]*>|"
    rf"\([^()\n]{{0,20}}\b(?:{_SECTIONS})\b[^()\n]{{0,10}}\)|\((?:[x×] ?\d|\d ?[x×])\)"
    rf"|^ *(?:{_SECTIONS}) ?\d* *:",
    re.IGNORECASE | re.MULTILINE,
)
# Scripts written without spaces, in which each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")
_SPACE_BESIDE_UNSPACED = re.compile(f" (?=[{_UNSPACED}])|(?<=[{_UNSPACED}]) ")
# What Whisper writes where nobody sings: it learned these from subtitles.
_STOCK_PHRASES = re.compile(
    r"(?:you|thank you(?: very much| so much)?|thanks?(?: you)? for (?:watching|listening)|"
    r"bye|the end|music|outro music|so|oh"
    r"|(?:i|we)ll (?:be right back|see you next time)|(?:please )?subscribe|(?:sub|"
    r"transcri)\w+ by .*|.*amara org.*|ご視聴ありがとうございました| )+"
)
_LOOPING_RATIO = 2.4


def words_of(text: str) -> list[str]:
    """Return lower-case words without tags such as ``[Chorus]``, punctuation or apostrophes."""
    plain = re.sub("['’`]", "", _TAG.sub(" ", unicodedata.normalize("NFKC", text)).casefold())
    return _WORD.findall("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain))


def spelled(words: Iterable[str]) -> str:
    return _SPACE_BESIDE_UNSPACED.sub("", " ".join(words))


def without_inventions(segments: Sequence[str], lyrics: str) -> list[str]:
    """Drop a recogniser's stock phrases and endless loops, unless the lyrics have their words."""
    asked = set(words_of(lyrics))
    kept: list[str] = []
    for _, same in itertools.groupby(segments, key=words_of):
        run = list(same)
        words = words_of(" ".join(run))
        text = spelled(words)
        looping = len(text.encode()) > _LOOPING_RATIO * len(zlib.compress(text.encode()))
        stock = len(text) < 200 and _STOCK_PHRASES.fullmatch(text)
        if (
            words
            and not (stock and len(set(words)) <= 2)
            and not ((stock or looping) and not asked.issuperset(words))
        ):
            kept += run
    return kept


@dataclass(frozen=True)
class Comparison:
    """Word counts of one alignment. `reached` words of the lyrics fit what was heard best."""

    words: int
    heard: int
    hits: int
    substitutions: int
    deletions: int
    insertions: int
    reached: int
    errors_until_there: int
    skipped: list[int]
    repeated: list[int]


def _repeated_lines(lines: Sequence[Sequence[str]], extra: Sequence[str]) -> list[int]:
    """Return the lines, of three words or more, that a run of extra words is made of."""
    found, at = [], 0
    bags = [
        (number, Counter(line), len(line)) for number, line in enumerate(lines) if len(line) >= 3
    ]
    while at < len(extra):
        fits = (
            ((bag & Counter(extra[at : at + size])).total() / size, -number, size)
            for number, bag, size in bags
            if extra[at] in bag
        )
        share, negated, size = max(fits, default=(0.0, 0, 1))
        found += [-negated] * (share >= 0.75)
        at += size if share >= 0.75 else 1
    return found


def compare_words(lines: Sequence[Sequence[str]], heard: Sequence[str]) -> Comparison:
    """Align heard words with the lyrics. A line with under half of its words is skipped."""
    words = [word for line in lines for word in line]
    line_of = [number for number, line in enumerate(lines) for _ in line]
    pairs = align(words, heard)
    paired = [(here, there) for here, there in pairs if here is not None and there is not None]
    hits = Counter(line_of[here] for here, there in paired if words[here] == heard[there])
    runs = itertools.groupby(pairs, key=lambda pair: pair[0] is None)
    extras = [
        [heard[there] for _, there in run if there is not None]
        for is_extra, run in runs
        if is_extra
    ]
    distances = prefix_distances(words, heard)
    reached = min(range(len(distances)), key=lambda count: (distances[count], -count))
    return Comparison(
        len(words),
        len(heard),
        hits.total(),
        len(paired) - hits.total(),
        len(words) - len(paired),
        len(heard) - len(paired),
        reached,
        distances[reached],
        [number for number, line in enumerate(lines) if 2 * hits[number] < len(line)],
        sorted({number for extra in extras for number in _repeated_lines(lines, extra)}),
    )
