"""What could still tell raters a system, although names and files do not."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from music_eval.core.errors import UsageError, warn
from music_eval.core.wording import counted
from music_eval.listening.building.settings import StudyDesign
from music_eval.listening.building.workshop import TELLING_SECONDS, Workshop

Group = Mapping[str, Path]  # system → its clip, for one item
# Two clips of one length may be chance.
_FEWEST_FOR_FIXED_LENGTH = 3
# Builds are often named so, but a prompt for "new age" or a "small band" does not mean them.
_EVERYDAY_WORDS = re.compile(
    "old|new|before|after|current|previous|main|base|tiny|small|medium|large|big|fast|slow|full|"
    "light|real|human|original|melody|stereo|mono",
    re.I,
)


def _length_clue(lengths: Mapping[str, Sequence[float]]) -> str | None:
    """Return how two systems' lengths, item by item, tell them apart, if they do."""
    (first, ones), (second, others) = lengths.items()
    gaps = [one - other for one, other in zip(ones, others, strict=True)]
    longer, shorter = (sum(sign * gap > TELLING_SECONDS for gap in gaps) for sign in (1, -1))
    if max(longer, shorter) > 2 * min(longer, shorter):
        return (
            f"{first if longer > shorter else second} is the longer of {first} and {second} in "
            f"{max(longer, shorter)} of {counted(len(gaps), 'comparison')}"
        )
    if longer + shorter and len(gaps) >= _FEWEST_FOR_FIXED_LENGTH:
        for system, other in ((first, second), (second, first)):
            if max(lengths[system]) - min(lengths[system]) <= TELLING_SECONDS:
                return f"{system} always lasts {lengths[system][0]:.1f} s, and {other} does not"
    return None


def _refuse_telling_lengths(groups: Sequence[Group], workshop: Workshop) -> None:
    """Refuse systems that the lengths of their clips tell apart, unless the organiser chose."""
    if workshop.design.equal_length is not None:
        return
    pairs: dict[tuple[str, str], dict[str, list[float]]] = {}
    for group in groups:
        for pair in itertools.combinations(sorted(group), 2):
            lengths = pairs.setdefault(pair, {system: [] for system in pair})
            for system in pair:
                lengths[system].append(workshop.seconds(group[system]))
    for clue in filter(None, map(_length_clue, pairs.values())):
        raise UsageError(
            f"length gives a system away: {clue}. Pass --equal-length to cut an item's clips "
            "alike, or --unequal-length to keep their lengths"
        )


def _telling_formats(groups: Sequence[Group], workshop: Workshop) -> Iterator[str]:
    formats: dict[str, set[tuple[int, int]]] = {}
    for system, path in (pair for group in groups for pair in group.items()):
        source = workshop.sources[path]
        formats.setdefault(system, set()).add((source.sample_rate, source.channels))
    if len(set(map(frozenset, formats.values()))) > 1:
        yield (
            "the systems differ in sample rate or channels; the files will not, but bandwidth or "
            "width may be heard"
        )


def telling_words(
    groups: Sequence[Group], workshop: Workshop, prompts: Iterable[str]
) -> Iterator[str]:
    """Yield a warning for each system that is named in something that raters read."""
    design = workshop.design
    own_words = {
        "the title": "" if design.title == StudyDesign.title else design.title,
        "the text of --instructions": design.instructions,
        "a question": " ".join((design.questions or {}).values()),
    }
    all_words = {**own_words, "a prompt": " ".join(prompts)}
    for system in dict.fromkeys(system for group in groups for system in group):
        name = re.compile(rf"(?<!\w){re.escape(system)}(?!\w)", re.I)
        for place, text in (own_words if _EVERYDAY_WORDS.fullmatch(system) else all_words).items():
            if len(system) > 2 and name.search(text):
                yield f"{place} names the system {system}, and raters see it"


def check_for_leaks(groups: Sequence[Group], workshop: Workshop, prompts: Iterable[str]) -> None:
    """Refuse lengths that tell a system's clips, and warn of what only hints at a system."""
    _refuse_telling_lengths(groups, workshop)
    for leak in (*_telling_formats(groups, workshop), *telling_words(groups, workshop, prompts)):
        warn(leak)
