"""The words with which people mark up lyrics: section names, credits and stage directions."""

from __future__ import annotations

import re

from music_eval.kinds.audio.lyrics.words import words_of

# The usual name → the same section in other languages, so that "repeat chorus" finds a "Refrain".
_SECTIONS = {
    "chorus": "refrain|coro|estribillo|refrão|refrao|ritornello|refrein|refräng|refren|nakarat|reff"
    "|điệp khúc|припев|приспів|副歌|高潮|(?:大|ラス|落ち)?サビ|후렴|코러스",
    "verse": "verso|estrofa|estrofe|couplet|strophe|strofa|vers|zwrotka|куплет|主歌|[abc]メロ"
    "|벌스|절|番|第[一二三四1-4]段",
    "bridge": "puente|pont|ponte|brücke|бридж|桥段|橋段|ブリッジ|브릿지|middle (?:8|eight)",
    "intro": "introduction|introducción|introdução|вступление|интро|前奏|イントロ|인트로|전주",
    "outro": "end|ending|coda|tag|vamp|аутро|[结結]尾|尾奏|尾声|尾聲|アウトロ|아웃트로",
    "interlude": "interludio|zwischenspiel|проигрыш|间奏|間奏|간주",
    "instrumental": "inst",
    "hook": "훅",
    "build": "build[- ]?up|[导導]歌|[预預]副歌",
    "drop": "beat drop",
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
_CJK_ROLE = (
    "作[词詞曲]|[填词詞][词詞曲]|[编編][曲写寫]|演唱|歌手|歌名|原唱|[制製]作|混音|母[带帶]|[录錄]音|[监監][制製]"
    "|和[声聲]|出品|[发發]行|[企策][划劃]|[统統][筹籌]|版[权權]|封面|工程|吉他|[贝貝]斯|[钢鋼]琴|提琴|[键鍵][盘盤]"
    "|弦[乐樂]|[风風]格|曲[风風]|작사|작곡|편곡"
)
_ROLE = (
    "(?:song )?title|artist|album|(?:composer|lyricist|arranger|producer|(?:song)?writer)[(s)]{0,3}"
    "|style|genre|mood|tempo|bpm|key|tuning|capo|publisher|[os]p"
)
_MADE_BY = "(?:lyrics|words|music|written|composed|produced|arranged|mixed|mastered|performed) by"
# What stands above and below the lyrics: who made the song, its style, and whose rights it is.
CREDIT = re.compile(
    rf"[\s#*_]*(?:(?:[词詞曲鼓]|{_ROLE}|{_MADE_BY}"
    rf"|[^:：]{{0,12}}(?:{_CJK_ROLE})[^:：]{{0,30}})[ *_]*[:：]"
    rf"|{_MADE_BY} (?-i:[A-Z][a-z.]* [A-Z])|capo (?:on )?(?:fret )?\d"
    r"|.{0,80}(?:[©℗]|all rights reserved|未[经經].{0,12}(?:[许許]可|授[权權])))",
    re.IGNORECASE,
)
NO_SINGING = re.compile(
    r"[\[(【（<{] *(?:inst(?:rumental)?\b|no vocals)|^\W*instrumental\W*$"
    # The notice that Chinese players show, and not a line that only speaks of such music.
    r"|[纯純]音[乐樂](?:\W*[请請]您?欣[赏賞]|(?<!\w...)\W*$)",
    re.IGNORECASE | re.MULTILINE,
)
_AD_LIB = re.compile(
    "y+e+a*h*|y[ao]+|o+h*|a+h*|a+y+e?|e+[hy]|u+h+|h[aou]+h?|he+y+|wh?o+a*h?|wow|ok|okay|skr+t|br+|gr+"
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
    airy atmosphere atmospheric calm cinematic dreamy emotional energetic energy epic ethereal
    haunting intense layered melancholic melancholy mellow mood powerful raspy soulful switch tender
    uplifting wistful
    ambience birds chirping crackle distance distant effect effects footsteps fx rumble rumbles
    rumbling sfx siren sirens static thunder vinyl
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
_PERSONS = frozenset(
    {"i", "i'm", "me", "my", "you", "your", "you're", "we", "us", "our", *"我你妳僕私君나너내"}
)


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


def is_ad_lib(text: str) -> bool:
    """Return whether a text is only calls such as ``yeah`` or ``woo``."""
    words = words_of(text)
    return bool(words) and all(map(_AD_LIB.fullmatch, words))


def is_direction(text: str, *, alone: bool) -> bool:
    """Return whether words in parentheses say how to perform, as ``soft piano`` does.

    Most of them must be words of that kind, or half where they stand `alone` on a line.
    """
    words = [w for w in words_of(text) if w not in _LINKS and not w.isdigit()]
    if not words or _PERSONS.intersection(words):
        return False
    if words[0] in ("sound", "sounds", "sfx") and alone:
        return True
    if len(words) <= 8 and _UNSPACED_DIRECTION.search(text.strip()):
        return True
    known = sum(map(_directs, words))
    return 2 * known >= len(words) if alone else 2 * known > len(words)
