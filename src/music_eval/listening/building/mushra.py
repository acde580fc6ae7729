"""The trials of a MUSHRA study (ITU-R BS.1534): versions of one reference, rated side by side."""

from __future__ import annotations

import filecmp
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import UsageError, quoted, warn
from music_eval.core.manifest import case_error
from music_eval.core.text import StrPath
from music_eval.core.wording import with_verb
from music_eval.dsp.alignment import estimate_lag
from music_eval.io.audio import Audio
from music_eval.listening.building.anchors import CUTOFFS_HZ, low_passed
from music_eval.listening.building.design import balanced_subsets
from music_eval.listening.building.items import Item, join_manifests, warn_of_gaps
from music_eval.listening.building.leaks import telling_words
from music_eval.listening.building.workshop import LONGEST_LAG_SECONDS, Plan, Workshop
from music_eval.listening.criteria import DEFAULTS
from music_eval.listening.study import CONTROLS, MID_ANCHOR, REFERENCE, Data
from music_eval.run.progress import with_progress

ADVISED_SIGNALS, ADVISED_SECONDS = 12, 12.0
# The page has a letter for each, and R for the reference.
MOST_SIGNALS = 25
_PRACTICE_TRIALS = 1


@dataclass(frozen=True)
class _Signal:
    """`facts` go into the key."""

    audio: Audio
    gain_db: float
    facts: Data


def _reference(item: Item) -> Path:
    systems = [system for system, case in item.cases.items() if "reference" in case]
    if not systems:
        cause = 'MUSHRA needs a "reference"; without true references, use --method mos or ab'
        raise case_error(next(iter(item.cases.values())), cause)
    first = item.path(systems[0], "reference")
    for system in systems[1:]:
        path = item.path(system, "reference")
        if not path.samefile(first) and not filecmp.cmp(path, first, shallow=False):
            cause = f"its reference differs from that of {quoted(systems[0])}"
            raise case_error(item.cases[system], cause)
    return first


def _check_systems(systems: Sequence[str]) -> None:
    for system in systems:
        if system.casefold() in CONTROLS:
            raise UsageError(f"MUSHRA adds its own {quoted(system)}; give that system another name")
    count = len(systems) + len(CONTROLS)
    counted = f"a trial has {count} signals with the hidden reference and the anchors"
    if count > MOST_SIGNALS:
        raise UsageError(f"{counted}, and the limit is {MOST_SIGNALS}; split the study")
    if count > ADVISED_SIGNALS:
        warn(f"{counted}; ITU-R BS.1534 allows {ADVISED_SIGNALS}, so split the study")


def _doubts(references: Sequence[Path], workshop: Workshop) -> Iterator[str]:
    lengths = list(map(workshop.seconds, references))
    if long := sum(seconds > ADVISED_SECONDS for seconds in lengths):
        yield (
            f"{with_verb(long, 'item', 'lasts', 'last')} over {ADVISED_SECONDS:g} s, up to "
            f"{max(lengths):.1f} s, and ITU-R BS.1534 advises about 10 s; choose an excerpt with "
            "--start-seconds and --max-seconds"
        )
    # Resampling filters end a little below half of the rate.
    if min(workshop.sources[path].sample_rate for path in references) <= 16_000:
        yield (
            f"a reference at 16 kHz or less has little above {CUTOFFS_HZ[MID_ANCHOR]} Hz, so its "
            "7 kHz anchor will sound like it, and cannot screen raters"
        )


def _lags(
    reference: Path, systems: Mapping[str, Path], workshop: Workshop
) -> dict[str, int | None]:
    """Return by how many frames each system is late; None if it is too unlike the reference."""
    original = workshop.play(reference, workshop.frames(reference))
    channel = int((original.read(0, original.frames) ** 2).sum(axis=1).argmax())
    lags = {}
    for system, path in systems.items():
        played = workshop.play(path, workshop.frames(path))
        lags[system] = estimate_lag(played, original, channel, LONGEST_LAG_SECONDS)
    return lags


def _signals(
    item: Item, reference: Path, workshop: Workshop, early_ends: dict[Path, int]
) -> list[_Signal]:
    """Return an item's signals, the reference first.

    A codec's delay would be heard at every switch, so all are aligned and cut to what they share.
    A clip that makes that audibly shorter is added to `early_ends`, with the frames that are lost.
    """
    systems = {system: item.path(system) for system in item.cases}
    lags = {REFERENCE: 0, **_lags(reference, systems, workshop)}
    paths = {REFERENCE: reference, **systems}
    skipped = max(0, -min(lag or 0 for lag in lags.values()) - workshop.start)
    shifts = {name: skipped + (lag or 0) for name, lag in lags.items()}
    lengths = {name: workshop.frames(path, shifts[name]) for name, path in paths.items()}
    shortest = min(lengths, key=lengths.__getitem__)
    if lengths[shortest] < 1:
        raise case_error(item.cases[next(iter(systems))], "its signals do not overlap in time")
    if (lost := lengths[REFERENCE] - lengths[shortest]) > workshop.slack_frames:
        early_ends[paths[shortest]] = lost
    played = {n: workshop.play(path, lengths[shortest], shifts[n]) for n, path in paths.items()}
    played.update({name: low_passed(played[REFERENCE], hz) for name, hz in CUTOFFS_HZ.items()})
    levels = workshop.levels([paths.get(name, reference) for name in played], list(played.values()))
    signals = []
    for (name, audio), level in zip(played.items(), levels, strict=True):
        facts = {"system": name, **level}
        if name in systems:
            facts.update(sha256=workshop.sources[paths[name]].sha256, lag_frames=lags[name])
        signals.append(_Signal(audio, level["gain_db"], facts))
    return signals


def _trial(
    item: Item, signals: Sequence[_Signal], is_practice: bool, workshop: Workshop
) -> tuple[Data, Data]:
    """Write a trial's clips; return its public entry and its entry in the key."""
    shown: Data = {"id": workshop.name("trial"), **({"practice": True} if is_practice else {})}
    reference = signals[0]
    public = {**shown, REFERENCE: workshop.write(reference.audio, reference.gain_db), "signals": []}
    private = {
        **shown,
        "role": "practice" if is_practice else "test",
        "source_id": next(iter(item.cases.values())).get("source") or item.id,
        "case_id": item.id,
        "labels": item.labels,
        "seconds": round(reference.audio.duration_seconds, 3),
        "signals": [],
    }
    for at in workshop.shuffled(len(signals)):
        name, signal = workshop.name("signal"), signals[at]
        public["signals"].append(
            {"id": name, "audio": workshop.write(signal.audio, signal.gain_db)}
        )
        private["signals"].append({"id": name, **signal.facts})
    return public, private


def _warn_of_early_ends(early_ends: Mapping[Path, int], rate: int) -> None:
    if early_ends:
        worst = max(sorted(early_ends), key=early_ends.__getitem__)
        warn(
            f"{with_verb(len(early_ends), 'item', 'is', 'are')} cut short, because a clip that "
            f"ends early would give itself away; {worst} ends {early_ends[worst] / rate:.2f} s "
            "before its reference"
        )


def _warn_of_unaligned(trials: Sequence[Data]) -> None:
    unaligned = [
        (signal["system"], trial["case_id"])
        for trial in trials
        for signal in trial["signals"]
        if signal.get("lag_frames", 0) is None and trial["role"] == "test"
    ]
    if unaligned:
        system, item = min(unaligned)
        warn(
            f"{with_verb(len(unaligned), 'clip', 'is', 'are')} too unlike the reference to be "
            f"aligned with it, such as {quoted(item)} of {system}. MUSHRA suits only versions of "
            "one recording"
        )


def plan_mushra(manifests: Mapping[str, StrPath], workshop: Workshop) -> Plan:
    """Write each item's reference, hidden reference, anchors and systems."""
    _check_systems(list(manifests))
    design, joined = workshop.design, join_manifests(manifests)
    items = [item for item in joined if len(item.cases) == len(manifests)]
    if not items:
        raise UsageError("the manifests share no id, so there is nothing to compare")
    warn_of_gaps(joined, len(manifests), "MUSHRA leaves such items out")
    references = list(map(_reference, items))
    groups = [{system: item.path(system) for system in manifests} for item in items]
    plan = workshop.begin(
        [*references, *(path for group in groups for path in group.values())],
        list(DEFAULTS["mushra"]),
        ([item.id for item in items], list(manifests)),
    )
    for doubt in (*_doubts(references, workshop), *telling_words(groups, workshop, ())):
        warn(doubt)
    count = _PRACTICE_TRIALS if design.practice_trials is None else design.practice_trials
    practised = workshop.shuffled(len(items))[:count]
    early_ends: dict[Path, int] = {}
    for at in with_progress(
        workshop.shuffled(len(items)), len(items), show=workshop.progress, unit="item"
    ):
        signals = _signals(items[at], references[at], workshop, early_ends)
        for is_practice in (False, True) if at in practised else (False,):
            public, private = _trial(items[at], signals, is_practice, workshop)
            plan.public.append(public)
            plan.private.append(private)
    _warn_of_early_ends(early_ends, plan.sample_rate)
    _warn_of_unaligned(plan.private)
    practice = [at for at, trial in enumerate(plan.public) if "practice" in trial]
    tests = [at for at, trial in enumerate(plan.public) if "practice" not in trial]
    clips = [(str(at), "") for at in tests]
    for hand in balanced_subsets(clips, design.trials_per_rater, workshop.generator):
        workshop.generator.shuffle(hand)
        plan.orders.append([*practice, *(tests[at] for at in hand)])
    return plan
