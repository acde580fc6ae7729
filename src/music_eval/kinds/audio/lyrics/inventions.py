"""What a recogniser writes where nobody sings: stock phrases, and endless loops."""

from __future__ import annotations

import itertools
import re
import zlib
from collections.abc import Callable, Sequence

from music_eval.kinds.audio.lyrics.words import spelled, words_of

# Whisper learned these from subtitles.
_PHRASES = (
    r"you|thank you(?: very much| so much)?|thanks?(?: you)? for (?:watching|listening)|"
    r"bye|the end|music|outro music|so|oh"
    r"|(?:i|we)ll (?:be right back|see you next time)|(?:please )?subscribe|(?:sub|"
    r"transcri)\w+ by .*|.*amara org.*|ご視聴ありがとうございました| "
)
_OTHER_LANGUAGES = (
    r".*(?:字幕|[订訂][阅閱]|[谢謝][观觀]看|[点點][赞贊讚]).*"
    r"|.*(?:시청해 ?주셔서|구독).*|감사합니다"
    r"|продолжение следует|.*субтитр.*|gracias por ver.*|suscríbete.*|(?:sous titr|untertitel).*"
)
_STOCK_PHRASES = re.compile(f"(?:{_PHRASES})+|{_OTHER_LANGUAGES}")
_LONGEST_STOCK_PHRASE = 200
# Whisper's own test for a loop: how far the text can be compressed.
_LOOPING_RATIO = 2.4


def invented(segments: Sequence[str], is_asked: Callable[[str], bool]) -> list[bool]:
    """Return for each segment whether to drop it. One that the lyrics ask for is kept."""
    found: list[bool] = []
    for _, same in itertools.groupby(segments, key=words_of):
        run = list(same)
        whole = " ".join(run)
        words = words_of(whole)
        text = spelled(words)
        looping = len(text.encode()) > _LOOPING_RATIO * len(zlib.compress(text.encode()))
        stock = len(text) < _LONGEST_STOCK_PHRASE and bool(_STOCK_PHRASES.fullmatch(text))
        too_slight = not words or (stock and len(set(words)) <= 2)
        found += [too_slight or ((stock or looping) and not is_asked(whole))] * len(run)
    return found
