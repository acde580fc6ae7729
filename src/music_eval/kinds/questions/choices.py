"""Our reading of a reply to a multiple-choice question."""

from __future__ import annotations

import re
from collections.abc import Sequence

from music_eval.kinds.questions.cleaning import REFUSAL, is_refusal, plain_signs
from music_eval.kinds.questions.named_options import denies, named_options
from music_eval.kinds.questions.option_text import (
    LETTERED_THINGS,
    Reading,
    among_note_names,
    exact_option,
    opens_with_option,
    without_repeats,
)
from music_eval.kinds.questions.question import LETTERS, Question

_IS = (
    r"(?:is|would be|should be|must be|will be|(?:seems|appears) to be)(?: (?:most likely|likely|"
    r"probably|clearly|definitely|therefore|actually))?"
)
_CUE = re.compile(
    r"(?:\b|(?=答))(?=[abcfilmorstw答])(?:"  # rules out most positions at once
    r"(?<!wrong )(?<!incorrect )\b(?:answer|(?:correct|right|best|final|closest|likely|"
    r"accurate|appropriate|suitable|selected|chosen|my|the) (?:option|choice|one|letter|"
    r"order|match|"
    r"response))"
    rf"(?: (?:here|to|for)\b[^\n.]{{0,200}}?)? ?(?:{_IS}\b ?:?|[:=]|- )"
    r"|^(?:option|choice) ?[:-]|\bis:|答案[是为]?:?"
    r"|\b(?:wait|actually|correction)[,:]? (?-i:(?=\([A-H]\)|[A-H][.!]?$))"
    r"|\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say)\b:?)",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING = re.compile(
    r"[\s:]*(?:(?:option|choice|"
    r"letter) )?([(\[<{\"']{0,3}) ?([A-Za-z])(?![\w#♯♭]|[-'/]\w\w|\.\w\.)",
    re.IGNORECASE,
)
_NOTE_NAME = re.compile(
    r"[ -](?:major|minor|maj|min|sharp|flat|natural|chord|note|string|scale|section|dorian|"
    r"mixolydian)\b",
    re.IGNORECASE,
)
_AFTER_A_LETTER = re.compile(
    r" (?:because|since|as|is|or|and|which|seems|fits|would|was|matches|based|given|due)\b"
)
_ALTERNATIVE = re.compile(
    r"[)\]]? ?(?:,? ?(?:or|and|/|&)|,) ?(?:maybe |possibly |perhaps )?"
    r"(?:[Oo]ption )?\(?[A-H]\b(?! [a-z])"
)
_LABEL = re.compile(
    r"(?=[-(\[A-HLOclo])(?:"  # rules out most positions at once
    r"\(([A-Ha-h])\)|\[([A-H])\]|\b(?:[Oo]ption|[Cc]hoice|[Ll]etter) ([A-Hb-h])\b|(?<![\w(])"
    r"([A-H])\)|(?:^|(?<=[.!?] ))(?:- )?([A-H])[.:](?= \S|$))",
    re.MULTILINE,
)
_LIST_ITEM = re.compile(r"(?<!\w)\(?([A-H])[).:] ?")
_LAST_LETTER = re.compile(r"[A-H][.!]?$", re.MULTILINE)
_CLOSING = re.compile(
    r"(?:^|\b(?i:so|thus|hence|therefore|it's|it is|be|with|definitely|probably|think|guess|"
    r"but|clearly|likely)[,:]? )([A-H])[.!]?$",
    re.MULTILINE,
)
# "Prediction: B" and "The instrument is B", unless the talk is of things that letters name.
_BARE_CLOSING = re.compile(r"(?:\w:|\bis) ([A-H])[.!]?$")
_WRONG = re.compile(r"\b(?:wrong|incorrect)", re.IGNORECASE)
_IS_RIGHT = re.compile(
    r"(?<!\w)\(?([A-H])\)? (?:is|seems|would be) (?:the )?(?:most )?(?:correct|right|best|"
    r"answer|likely|plausible|appropriate|suitable|accurate|fitting)\b"
    r"|\b[Ii]t(?:'s| is) \(([A-H])\)(?=[.!]|$)"
)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_HEDGE = re.compile(r"\b(?:either|or|could be|might be)\b", re.IGNORECASE)
_STATEMENT_CHARACTERS = 400
_MOST_STATEMENTS = 50


def _without_option_list(text: str, options: Sequence[str]) -> str:
    """Drop every run in which the options are listed in order with nothing between them."""
    kept, done = [], 0
    run: list[tuple[int, int]] = []
    for item in _LIST_ITEM.finditer(text):
        at = LETTERS.index(item[1])
        wanted = options[at].strip(" .").casefold() if at < len(options) else None
        follows = at == len(run) and bool(run) and item.start() - run[-1][1] <= 6
        run = run if follows else []
        if (
            wanted
            and at == len(run)
            and text[item.end() : item.end() + len(wanted)].casefold() == wanted
        ):
            run.append((item.start(), item.end() + len(wanted)))
        if len(run) == len(options) > 1 and run[0][0] >= done:
            kept.append(text[done : run[0][0]])
            done, run = run[-1][1], []
    return " ".join([*kept, text[done:]]).strip()


def _opening_letter(text: str, options: Sequence[str], *, stated: bool) -> Reading | None:
    """Return the letter with which a text opens, unless that is an article or a note's name."""
    match = _OPENING.match(text)
    if not match or opens_with_option(text, options):
        return None
    letter, rest = match[2], text[match.end() : match.end() + 80]
    if match[1] != "(" and _NOTE_NAME.match(rest):
        return None
    if re.match(r" [^\W_]", rest):
        is_word = letter in "AIai" or letter.islower()
        if is_word and not (
            letter != "I" and _AFTER_A_LETTER.match(rest) and (stated or letter == "A")
        ):
            return None
    if letter.upper() not in LETTERS or denies("", rest.lstrip(").] ")):
        return None
    return (None, "hedge") if _ALTERNATIVE.match(rest) else (letter.upper(), "stated letter")


def _labelled_letters(text: str) -> list[str]:
    letters = (
        match[match.lastindex or 0].upper()
        for match in _LABEL.finditer(text)
        if not denies(
            text[max(0, match.start() - 40) : match.start()], text[match.end() : match.end() + 30]
        )
    )
    return list(dict.fromkeys(letters))


def _first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text, 3)
    return text[: end.start()] if end else text


def _statement(said: str, question: Question, options: Sequence[str]) -> Reading | None:
    """Read what follows a cue such as "the answer is"; None if that names no option."""
    sentence = _first_sentence(said.lstrip(" :\n"))
    if exact := exact_option(sentence, options):
        return exact
    opening, labelled = _opening_letter(said, options, stated=True), _labelled_letters(sentence)
    if len(labelled) > 1 and _HEDGE.search(sentence):
        return None, "hedge"
    if opening or len(labelled) == 1:
        return opening or (labelled[0], "stated letter")
    named = named_options(sentence, options, question.text)
    if len(named) > 1 and _HEDGE.search(sentence):
        return None, "hedge"
    return (LETTERS[named[0]], "stated option") if len(named) == 1 else None


def _closing_letters(ending: str, *, is_labelled: bool) -> list[str]:
    if not _LAST_LETTER.search(ending):  # spares most replies the slow patterns
        return []
    closing = [m[1] for m in _CLOSING.finditer(ending) if not denies(ending[: m.start(1)], "")]
    if closing or is_labelled or LETTERED_THINGS.search(ending) or _WRONG.search(ending):
        return closing
    return _BARE_CLOSING.findall(ending)


def _unstated(text: str, question: Question, options: Sequence[str]) -> Reading:
    opening = _opening_letter(text, options, stated=False)
    if opening and (len(text) <= 5 or opening[0] is None):
        return opening[0], "lone letter" if opening[0] else "hedge"
    if len(approved := set(map("".join, _IS_RIGHT.findall(text)))) == 1:
        return approved.pop(), "stated letter"
    labelled = _labelled_letters(text)
    closing = _closing_letters(text[-_STATEMENT_CHARACTERS:], is_labelled=bool(labelled))
    if closing and not set(closing) & {option.strip() for option in options}:
        return closing[-1], "closing letter"
    if not opening and is_refusal(text):
        return None, "refusal"
    first = _first_sentence(text)
    if (
        opening
        and len(labelled) < 3
        and set(labelled if first == text else _labelled_letters(first)) <= {opening[0]}
        and not re.search(r"\n\W{0,3}[A-H][).:]", text)
    ):
        return opening[0], "labelled letter"
    if labelled:
        return (labelled[0], "labelled letter") if len(labelled) == 1 else (None, "several options")
    named = named_options(text, options, question.text)
    if len(named) > 1 and not _HEDGE.search(first):
        named = named_options(first, options, question.text) or named
    if len(named) == 1 and not REFUSAL.search(text[-_STATEMENT_CHARACTERS:].rpartition(" but ")[2]):
        return LETTERS[named[0]], "named option"
    return None, "several options" if named else "no option"


def read_choice(text: str, question: Question) -> Reading:
    """Return the chosen letter, or None, and the rule that decided. `text` is already cleaned."""
    options = [plain_signs(option) for option in question.options]
    if exact := exact_option(text, options):
        return exact
    text, options = _without_option_list(text, options), without_repeats(options)
    ends = [cue.end() for cue in _CUE.finditer(text)][-_MOST_STATEMENTS:]
    statements = (
        _statement(text[end : end + _STATEMENT_CHARACTERS], question, options)
        for end in reversed(ends)
    )
    reading = next(filter(None, statements), None) or _unstated(text, question, options)
    letter, rule = among_note_names(reading, text, options)
    if letter is not None and letter not in question.letters:
        return None, "no such option"
    return letter, rule
