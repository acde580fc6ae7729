"""What could still tell raters a system, although names and files do not."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from music_eval.listening.building.workshop import TELLING_SECONDS, Workshop

Group = Mapping[str, Path]  # system → its clip, for one item


def telling_lengths(groups: Sequence[Group], workshop: Workshop) -> Iterator[str]:
    """Yield a warning for each pair of systems of which one tends to be the longer."""
    gaps: dict[tuple[str, str], list[float]] = {}
    for group in () if workshop.design.equal_length else groups:
        for one, other in itertools.combinations(sorted(group), 2):
            gap = workshop.seconds(group[one]) - workshop.seconds(group[other])
            gaps.setdefault((one, other), []).append(gap)
    for (first, second), own in gaps.items():
        longer, shorter = (sum(sign * gap > TELLING_SECONDS for gap in own) for sign in (1, -1))
        if max(longer, shorter) > 2 * min(longer, shorter):
            yield (
                f"length gives a system away: {first if longer > shorter else second} is the "
                f"longer of {first} and {second} in {max(longer, shorter)} of {len(own)} "
                "comparisons; --equal-length cuts the clips of an item alike"
            )


def telling_formats(groups: Sequence[Group], workshop: Workshop) -> Iterator[str]:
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
    design = workshop.design
    shown = [design.title, design.instructions, *(design.questions or {}).values(), *prompts]
    public = " ".join(shown)
    for system in dict.fromkeys(system for group in groups for system in group):
        if len(system) > 2 and re.search(rf"(?<!\w){re.escape(system)}(?!\w)", public, re.I):
            yield f"the title or a prompt names the system {system}, and raters see both"


def leaks(groups: Sequence[Group], workshop: Workshop, prompts: Iterable[str]) -> Iterator[str]:
    """Yield a warning for everything that may give a system away."""
    yield from telling_lengths(groups, workshop)
    yield from telling_formats(groups, workshop)
    yield from telling_words(groups, workshop, prompts)
