"""Whether a column means the same in every row: what is refused, and what draws a warning."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from music_eval.compare.comparable import unchanged_measures
from music_eval.compare.references import References
from music_eval.core.errors import UsageError, quoted
from music_eval.core.metric import signature_differences
from music_eval.core.wording import agreeing, joined
from music_eval.tabulate.parts import Part
from music_eval.tabulate.systems import System, all_parts

# The settings of a signature that a caption names.
_RECIPE_KEYS = ("recipe", "encoder", "reference_set", "reference", "version")


def _is_unchanged(path: str, one: Part, other: Part) -> bool:
    metric = path.partition(".")[0]
    if one.signatures[metric] == other.signatures[metric]:
        return True
    if not (one.sets and other.sets):
        return False
    return path in unchanged_measures(metric, one.sets.report, other.sets.report)


def common_signatures(systems: Sequence[System], paths: Iterable[str]) -> list[str]:
    """Return the signatures behind the columns, each of which must mean the same in every row."""
    signatures = []
    for path in paths:
        metric = path.partition(".")[0]
        ran = [(system.name, part) for system in systems if (part := system.part_with(path))]
        first_name, first = ran[0]
        for name, part in ran:
            if not _is_unchanged(path, first, part):
                why = signature_differences(first.signatures[metric], part.signatures[metric])
                raise UsageError(
                    f"{quoted(first_name)} and {quoted(name)} ran {metric} differently ({why}); "
                    f"run them alike, or name the columns with --measures and leave out {path}"
                )
            signatures.append(part.signatures[metric])
    return list(dict.fromkeys(signatures))


def refuse_other_references(systems: Sequence[System], paths: Iterable[str]) -> None:
    """A column must hold every row against the same references."""
    for metric, path in {path.partition(".")[0]: path for path in paths}.items():
        known = {
            system.name: References(part.sets.report, metric, part.rows_by_source)
            for system in systems
            if (part := system.part_with(path)) and part.sets
        }
        for (one, ours), (other, theirs) in itertools.combinations(known.items(), 2):
            if why := ours.difference(theirs):
                raise UsageError(
                    f"{quoted(one)} and {quoted(other)} cannot be compared on {metric}: {why}; "
                    "run them against the same references, or leave its measures out"
                )


def recipe_words(signature: str) -> str:
    name, *settings = signature.split("|")
    told = [
        f"{key.replace('_', ' ')} {value.split()[0]}"
        for key, _, value in (setting.partition(":") for setting in settings)
        if key in _RECIPE_KEYS and value.strip() and value.split()[0].lower() != "none"
    ]
    return f"{name} ({', '.join(told)})" if told else name


def pairing_warnings(systems: Sequence[System], baseline: System) -> Iterator[str]:
    for part in all_parts(systems):
        shard = part.sets.report.head.get("shard") if part.sets else None
        if shard and shard["count"] > 1:
            yield (
                f"{part.run} is only shard {shard['index']}/{shard['count']} of its run; join the "
                "shards with merge-reports."
            )
    theirs = {source for part in baseline.parts for source in part.rows_by_source}
    unpaired = []
    for system in systems if theirs else ():
        ours = {source for part in system.parts for source in part.rows_by_source}
        if ours and not ours & theirs:
            unpaired.append(system.name)
        elif ours and ours != theirs:
            yield (
                f"{system.name} and {baseline.name} share only {len(ours & theirs)} of their "
                f"{len(ours | theirs)} sources, and are tested on those alone."
            )
    if unpaired:
        subject = f"{joined(unpaired)} {agreeing(len(unpaired), 'shares', 'share')}"
        yield f"{subject} no source with {baseline.name}, so they were not paired."


def set_warnings(systems: Sequence[System], titles: Mapping[str, str]) -> Iterator[str]:
    """Yield why a set measure's cell is empty, and that sets of different sizes stand together."""
    sizes: dict[str, set[int]] = {}
    lacking: dict[tuple[str, str], list[str]] = {}
    for system, (path, title) in itertools.product(systems, titles.items()):
        part = system.part_with(path)
        if part and path in part.reasons:
            lacking.setdefault((system.name, part.reasons[path]), []).append(title)
        elif part and part.is_of_set(path):
            sizes.setdefault(path, set()).add(part.summaries[path]["n"])
    for (name, reason), columns in lacking.items():
        yield f"{name} has no value for {joined(columns)}: {reason}."
    if uneven := [size for counts in sizes.values() if len(counts) > 1 for size in counts]:
        yield (
            f"The sets differ in size ({min(uneven)} to {max(uneven)} cases), which alone can "
            "move a measure of a whole set, such as FAD."
        )
