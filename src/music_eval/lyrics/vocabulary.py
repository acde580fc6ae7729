"""The words with which people mark up lyrics: section names, credits and stage directions."""

from __future__ import annotations

import re

from music_eval.lyrics.words import words_of

# The usual name → the same section in other languages, so that "repeat chorus" finds a "Refrain".
_SECTIONS = {
    "chorus": "refrain|coro|estribillo|refrão|refrao|ritornello|refrein|refräng|refren|nakarat|reff"
    "|điệp khúc|припев|приспів|副歌|高潮|サビ|후렴|코러스",
    "verse": "verso|estrofa|estrofe|couplet|strophe|strofa|vers|zwrotka|куплет|主歌|[abc]メロ"
    "|벌스|절",
    "bridge": "puente|pont|ponte|brücke|бридж|桥段|橋段|ブリッジ|브릿지|middle (?:8|eight)",
    "intro": "introduction|introducción|introdução|вступление|интро|前奏|イントロ|인트로|전주",
    "outro": "ending|coda|аутро|尾奏|尾声|尾聲|アウトロ|아웃트로",
    "interlude": "interludio|zwischenspiel|проигрыш|间奏|間奏|간주",
    "instrumental": "inst",
    "hook": "훅",
    "solo": "соло",
    "break": "breakdown",
    "rap": "说唱|랩",
    "part": "section",
}
_NAME = "|".join(f"(?P<{name}>{name}|{others})" for name, others in _SECTIONS.items())
SECTION = re.compile(
    r"(?:(?P<which>\d{1,2}(?:st|nd|rd|th|er|e|\.)?|first|second|third|final|last) ?)?"
    rf"(?P<side>(?:pr[eé]|post)[- ]?)?(?:{_NAME})"
    r"(?: ?#?(?P<number>\d{1,2}|[一二三四]|(?<= )(?:[ivx]{1,4}|[a-d]|one|two|three|four)))?",
    re.IGNORECASE,
)
CREDIT = re.compile(
    r"\s*(?:作?[词詞曲]|[词詞]曲|[编編]曲|演唱|歌手|原唱|[制製]作人?|混音|母[带帶]|[录錄]音|[监監][制製]"
    r"|和[声聲]|작사|작곡|편곡|title|artist|album|composer|lyricist|arranger|producer"
    r"|(?:lyrics|words|music|written|composed|produced|arranged|mixed) by) *[:：]",
    re.IGNORECASE,
)
NO_SINGING = re.compile(
    r"[\[(【（<{] *(?:inst(?:rumental)?\b|no vocals)|^\W*instrumental\W*$|[纯純]音[乐樂]",
    re.IGNORECASE | re.MULTILINE,
)

_DIRECTIONS = """
    accordion acoustic ad adlib adlibs all ambient applause arpeggio background backing band banjo
    bars bass beat begin begins belted both brass break breakdown breath breathy build builds
    buildup cappella cello chant chanting cheering cheers choir chords claps clapping continues
    crescendo crowd distorted distortion dramatic drop drops drum drums duet echo echoes echoing
    electric end ends enter enters fade fades fading falsetto fast faster female fiddle fill flute
    full gentle gently guitar guitars harmonica harmonies harmonizing harmony heavy horn horns
    humming inaudible instrumental instruments key change laughing laughs laughter lead lib libs
    loud loudly male melody music musical noise orchestra orchestral organ out pad pause percussion
    piano playing plays quiet quietly repeat reprise reverb riff sax saxophone scream screaming
    seconds shouted shouting sighs silence singer singing slow slower slowly soft softer softly
    solo sound sounds speaking spoken starts strings strumming sung swell swells synth synths tempo
    together trumpet upbeat violin vocal vocalizing vocals voice voices whisper whispered whispering
    whispers whistle whistling
    música musica musique musik guitarra guitare gitarre chitarra hablado falado parlé gesprochen
    aplausos applaudissements applaus музыка гитара аплодисменты
"""
_DIRECTION_WORDS = frozenset(_DIRECTIONS.split())
_UNSPACED_DIRECTION = re.compile(
    "音[乐樂楽]|[独獨伴][奏唱白]|[合齐齊男女]唱|[男女和童][声聲]|念白|旁白|吉他|[钢鋼]琴|[渐漸][弱强強]|掌[声聲]"
    "|ギター|ピアノ|ソロ|セリフ|拍手|음악|박수|기타|솔로|^[男女合]$"
)
_LINKS = frozenset({"a", "an", "and", "the", "in", "of", "on", "to", "with", "up", "de", "&"})
# A direction does not say "I" or "you".
_PERSONS = frozenset({"i", "i'm", "me", "my", "you", "your", "you're", "we", "us", "our"})


def section_name(found: re.Match[str]) -> str:
    """Return a matched heading's usual name without its number: ``pre chorus``, ``verse``."""
    name = next(name for name in _SECTIONS if found[name])
    side = (found["side"] or "").lower()
    return f"{'post' if side.startswith('post') else 'pre'} {name}" if side else name


def _directs(word: str) -> bool:
    return word in _DIRECTION_WORDS or bool(SECTION.fullmatch(word))


def is_bare_direction(text: str) -> bool:
    """Return whether a line without brackets is wholly a direction, as ``Guitar solo`` is."""
    words = set(words_of(text))
    return len(words) > 1 and all(map(_directs, words))


def is_direction(text: str, *, alone: bool) -> bool:
    """Return whether words in parentheses say how to perform, as ``soft piano`` does.

    Most of them must be words of that kind, or half where they stand `alone` on a line.
    """
    words = [w for w in words_of(text) if w not in _LINKS and not w.isdigit()]
    if not words or _PERSONS.intersection(words):
        return False
    if len(words) <= 8 and _UNSPACED_DIRECTION.search(text.strip()):
        return True
    known = sum(map(_directs, words))
    return 2 * known >= len(words) if alone else 2 * known > len(words)
