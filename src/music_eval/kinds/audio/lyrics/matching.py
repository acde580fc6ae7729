"""Bringing a transcript to the spelling of the lyrics, wherever the two sound the same.

One alignment decides it all: whether "21" stands for "twenty-one" here, and whether a phrase that
may not be sung was sung. Both texts can then be compared word for word.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from music_eval.kinds.audio.lyrics.words import Line, Phrase, bare

Spellings = Callable[[str], Sequence[str]]


@dataclass(frozen=True)
class Heard:
    """A heard word, and the first and last line of the transcript that it came from."""

    word: str
    first: Line
    last: Line


class _Spelling:
    """A text's words in one spelling, and where each stands."""

    def __init__(self, forms: Sequence[str]) -> None:
        self._forms = forms
        self._alone: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._pairs: dict[str, list[int]] = defaultdict(list)
        for at, form in enumerate(forms):
            self._alone[form].append((at, at + 1))
        for at, pair in enumerate(map("".join, itertools.pairwise(forms))):
            self._pairs[pair].append(at)

    def runs(self, form: str) -> list[tuple[int, int]]:
        found = [*self._alone.get(form, ())]
        for length in range(2, len(form) + 1):
            for start in self._pairs.get(form[:length], ()):
                done, stop = length, start + 2
                while stop < len(self._forms) and form.startswith(self._forms[stop], done):
                    done, stop = done + len(self._forms[stop]), stop + 1
                if done == len(form):
                    found.append((start, stop))
        return found


class _Side:
    """One text as a row of words, in which the runs that spell something can be found."""

    def __init__(self, lines: Sequence[Line], spellings: Spellings) -> None:
        self.words = [word for line in lines for word in line.words]
        phrases = [phrase for line in lines for phrase in line.phrases]
        self.costs = [int(not phrase.optional) for phrase in phrases for _ in phrase.words]
        self.totals = list(itertools.accumulate(self.costs, initial=0))
        self.places: dict[str, list[int]] = defaultdict(list)
        for at, word in enumerate(self.words):
            self.places[word].append(at)
        ways = (tuple(map(bare, self.words)), tuple(spellings(word)[0] for word in self.words))
        self._ways = [_Spelling(forms) for forms in dict.fromkeys(ways)]

    def runs(self, forms: Sequence[str]) -> list[tuple[int, int]]:
        """Return each (start, stop) whose words, without spaces, are one of `forms`."""
        return sorted({run for way in self._ways for form in forms for run in way.runs(form)})


# For each end of a run in the lyrics: its start, and the starts and stops of the heard runs
# that sound the same, with what it would cost to insert them.
_Matches = dict[int, list[tuple[int, Any, Any, Any]]]


def _matches(asked: _Side, heard: _Side, spellings: Spellings) -> _Matches:
    matches: _Matches = defaultdict(list)
    insertions = np.array(heard.totals, np.int16)

    def spans(runs: Sequence[tuple[int, int]]) -> tuple[Any, Any, Any]:
        starts, stops = np.array(runs).T
        return starts, stops, insertions[stops] - insertions[starts]

    for word, places in asked.places.items():
        if runs := heard.runs(spellings(word)):
            found = spans(runs)
            for at in places:
                matches[at + 1].append((at, *found))
    for word, places in heard.places.items():
        runs = asked.runs(spellings(word))
        if others := [(a, b) for a, b in runs if b - a > 1 or asked.words[a] != word]:
            found = spans([(at, at + 1) for at in places])
            for start, stop in others:
                matches[stop].append((start, *found))
    return matches


def _distances(asked: _Side, heard: _Side, matches: _Matches) -> Any:
    """Return Levenshtein's table, in which a match or an optional word costs nothing.

    Each cell is less the cost of inserting all heard words so far, so that a row is a running
    minimum. The limit on a text's length keeps it within 16 bits.
    """
    replacing = 1 - np.array(heard.costs, np.int16)
    table = np.zeros((len(asked.costs) + 1, len(heard.costs) + 1), np.int16)
    for stop, deletion in enumerate(asked.costs, 1):
        above, row = table[stop - 1], table[stop]
        np.add(above, deletion, out=row)
        np.minimum(row[1:], above[:-1] + replacing, out=row[1:])
        for start, starts, stops, spared in matches.get(stop, ()):
            np.minimum.at(row, stops, table[start][starts] - spared)
        np.minimum.accumulate(row, out=row)
    return table


def _matched_runs(
    asked: _Side, heard: _Side, spellings: Spellings
) -> Iterator[tuple[range, range]]:
    """Yield the runs that a cheapest alignment matches, from the end. Ties leave options out."""
    matches = _matches(asked, heard, spellings)
    table = _distances(asked, heard, matches)
    here, there = len(asked.words), len(heard.words)
    while here and there:
        cost = table.item(here, there)
        deleted = cost == table.item(here - 1, there) + asked.costs[here - 1]
        inserted = cost == table.item(here, there - 1)
        origins = (
            (start, other)
            for start, starts, stops, _ in matches.get(here, ())
            for other in starts[stops == there].tolist()
            if table.item(start, other) + heard.totals[other] == cost + heard.totals[there]
        )
        if deleted and not asked.costs[here - 1]:
            here -= 1
        elif inserted and not heard.costs[there - 1]:
            there -= 1
        elif origin := next(origins, None):
            yield range(origin[0], here), range(origin[1], there)
            here, there = origin
        elif deleted:
            here -= 1
        elif inserted:
            there -= 1
        else:
            here, there = here - 1, there - 1


def _sung_lines(lines: Sequence[Line], matched: set[int]) -> Iterator[Line]:
    """Yield the lines without the optional phrases of which no more than half was heard."""
    at = 0
    for line in lines:
        kept: list[str] = []
        for phrase in line.phrases:
            places = range(at, at := at + len(phrase.words))
            if not phrase.optional or 2 * len(matched.intersection(places)) > len(places):
                kept += phrase.words
        if kept:
            yield replace(line, phrases=[Phrase(kept)])


def _is_plain(side: _Side, other: _Side, spellings: Spellings) -> bool:
    """Return whether a text has no optional word, and none that the other spells otherwise."""
    return all(side.costs) and all(
        stop - start == 1 and other.words[start] == word
        for word in side.places
        for start, stop in other.runs(spellings(word))
    )


def reconcile(
    lyrics: Sequence[Line], transcript: Sequence[Line], spellings: Spellings
) -> tuple[list[Line], list[Heard]]:
    """Return the lines that had to be sung, and the heard words in their spelling."""
    asked, heard = _Side(lyrics, spellings), _Side(transcript, spellings)
    line_of = [line for line in transcript for _ in line.words]
    if _is_plain(asked, heard, spellings) and _is_plain(heard, asked, spellings):
        return list(lyrics), list(map(Heard, heard.words, line_of, line_of))
    runs = {there.start: (here, there) for here, there in _matched_runs(asked, heard, spellings)}
    # A word outside the matches, as in a line sung once too often, is respelled if it can be.
    usual = {spellings(word)[0]: word for word, _ in reversed(Counter(asked.words).most_common())}
    words, at = [], 0
    while at < len(heard.words):
        if at in runs:
            here, there = runs[at]
            words += [Heard(asked.words[n], line_of[at], line_of[there[-1]]) for n in here]
            at = there.stop
            continue
        if heard.costs[at]:
            word = heard.words[at]
            respelled = word if word in asked.places else usual.get(spellings(word)[0], word)
            words.append(Heard(respelled, line_of[at], line_of[at]))
        at += 1
    matched = {place for here, _ in runs.values() for place in here}
    return list(_sung_lines(lyrics, matched)), words
