"""The trials of a mean opinion score (MOS) study: one clip at a time, rated on a scale."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from music_eval.core.errors import warn
from music_eval.core.text import StrPath
from music_eval.io.audio import Audio
from music_eval.listening.building.design import balanced_subsets
from music_eval.listening.building.extra_clips import ExtraClip, read_extra_clips
from music_eval.listening.building.items import Item, join_manifests, warn_of_gaps
from music_eval.listening.building.leaks import check_for_leaks
from music_eval.listening.building.workshop import Plan, Workshop, askable_criteria
from music_eval.listening.criteria import NEEDED_TEXT
from music_eval.listening.study import Data
from music_eval.run.progress import with_progress

# Microsoft's P.808 toolkit puts one gold clip and one trap among ten clips.
_CLIPS_PER_CHECK = 10
_FEWEST_PRACTICE_TRIALS, _MOST_PRACTICE_TRIALS = 3, 5


class _Trials:
    """Collects trials in the order in which they are made. `Plan` gets them shuffled."""

    def __init__(self, workshop: Workshop, texts: Sequence[Data]) -> None:
        self.workshop, self.texts = workshop, texts
        self.made: list[tuple[Data, Data]] = []
        self.lengths: Counter[int] = Counter()  # frames → the items with a clip that long

    def add(self, audio: Audio, level: Data, texts: Data, role: str, facts: Data) -> int:
        shown = {"id": self.workshop.name("trial"), **texts}
        if role == "practice":
            shown["practice"] = True
        public = {**shown, "audio": self.workshop.write(audio, level["gain_db"])}
        seconds = round(audio.duration_seconds, 3)
        self.made.append((public, {**shown, "role": role, **facts, "seconds": seconds, **level}))
        return len(self.made) - 1

    def add_item(self, item: Item, texts: Data, practised: set[str]) -> Iterator[tuple[str, int]]:
        """Add an item's clips, and practice copies for some systems. Yield (role, position)."""
        workshop, systems = self.workshop, list(item.cases)
        paths = list(map(item.path, systems))
        played = list(map(workshop.play, paths, workshop.lengths(paths)))
        levels = workshop.levels(paths, played)
        self.lengths.update({audio.frames for audio in played})
        for at in workshop.shuffled(len(systems)):
            facts = {
                "source_id": item.cases[systems[0]].source,
                "system": systems[at],
                "case_id": item.id,
                "sha256": workshop.sources[paths[at]].sha256,
                "labels": item.labels,
            }
            for role in ("test", "practice") if systems[at] in practised else ("test",):
                yield role, self.add(played[at], levels[at], texts, role, facts)

    def _unremarkable_length(self, clip: ExtraClip) -> int:
        """Return the frames to keep of a gold clip or a trap: as many as some test clip has."""
        frames, slack = self.workshop.frames(clip.path), self.workshop.slack_frames
        fitting = max((length for length in self.lengths if length <= frames), default=None)
        # Where systems have fixed lengths, a length between them is as odd as one beyond them.
        stands_out = not fitting or frames > max(self.lengths) or min(self.lengths.values()) > 1
        # Cutting more from a trap could take away its instruction.
        if fitting and (frames - fitting <= slack or (stands_out and clip.role == "gold")):
            return fitting
        if stands_out:
            rate = self.workshop.layout.sample_rate
            nearest = min(self.lengths, key=lambda length: abs(length - frames))
            warn(
                f"length gives a {clip.role} clip away: {clip.path} lasts {frames / rate:.2f} s, "
                f"as no test clip does; make it {nearest / rate:.2f} s long"
            )
        return frames

    def add_extra(self, clip: ExtraClip, copies: int) -> list[int]:
        workshop = self.workshop
        is_check = clip.role != "practice"
        frames = self._unremarkable_length(clip) if is_check else workshop.frames(clip.path)
        audio = workshop.play(clip.path, frames)
        level = workshop.levels([clip.path], [audio])[0]
        facts = {"source_id": clip.name, "sha256": workshop.sources[clip.path].sha256}
        positions = []
        for _ in range(copies):
            # A check shows a prompt or lyrics just where some item does.
            texts = {
                name: text and clip.texts.get(name, text if is_check else "")
                for name, text in workshop.generator.choice(self.texts).items()
            }
            own = {**facts, "expected": clip.expected} if is_check else facts
            positions.append(self.add(audio, level, texts, clip.role, own))
        return positions

    def add_checks(self, pool: Sequence[ExtraClip], clips: int, size: int) -> Iterator[list[int]]:
        """Add gold clips or traps, and return an endless series of one session's worth.

        Each has so many copies that it comes up in the orders no more often than a test clip.
        """
        per_session = min(len(pool), math.ceil(size / _CLIPS_PER_CHECK))
        copies = max(1, round(per_session * clips / size / max(1, len(pool))))
        made = [self.add_extra(pool[at], copies) for at in self.workshop.shuffled(len(pool))]
        turns = itertools.cycle([at for row in zip(*made, strict=True) for at in row])
        return (list(itertools.islice(turns, per_session)) for _ in itertools.count())


def _practice_picks(items: Sequence[Item], workshop: Workshop) -> dict[str, set[str]]:
    """Return item → systems to practise on. The systems take turns, so that they span the range."""
    systems = list(dict.fromkeys(system for item in items for system in item.cases))
    count = workshop.design.practice_trials
    if count is None:
        count = min(max(len(systems), _FEWEST_PRACTICE_TRIALS), _MOST_PRACTICE_TRIALS)
    clips = [(item.id, system) for item in items for system in item.cases]
    picks: dict[str, set[str]] = {}
    if count and not workshop.design.practice_clips:
        for at in next(balanced_subsets(clips, count, workshop.generator)):
            picks.setdefault(clips[at][0], set()).add(clips[at][1])
    return picks


def _texts(items: Sequence[Item]) -> list[Data]:
    """Return each item's prompt, and its lyrics if any item has some."""
    texts = [{name: item.text(name) for name in NEEDED_TEXT.values()} for item in items]
    has_lyrics = any(own["lyrics"] for own in texts)
    return texts if has_lyrics else [{"prompt": own["prompt"]} for own in texts]


def plan_mos(manifests: Mapping[str, StrPath], workshop: Workshop) -> Plan:
    """Write the clips of one or more systems, with those for practice and for checking raters."""
    design, items = workshop.design, join_manifests(manifests)
    warn_of_gaps(
        items,
        len(manifests),
        "such clips are rated, but count in a difference only where both systems have them",
    )
    texts = _texts(items)
    criteria = askable_criteria(design, texts)
    files = {
        "practice": design.practice_clips,
        "gold": design.gold_clips,
        "trap": design.trap_clips,
    }
    extra = {role: read_extra_clips(f, role, criteria, design.scale) for role, f in files.items()}
    extras = [clip for pool in extra.values() for clip in pool]
    groups = [{system: item.path(system) for system in item.cases} for item in items]
    plan = workshop.begin(
        [*(path for group in groups for path in group.values()), *(clip.path for clip in extras)],
        criteria,
        (
            [(item.id, list(item.cases)) for item in items],
            texts,
            [(clip.role, clip.texts, clip.expected) for clip in extras],
        ),
    )
    check_for_leaks(groups, workshop, (own["prompt"] for own in texts))

    trials, picks = _Trials(workshop, texts), _practice_picks(items, workshop)
    made: dict[str, list[int]] = {"test": [], "practice": []}
    for item, own in with_progress(
        list(zip(items, texts, strict=True)), len(items), show=workshop.progress, unit="item"
    ):
        for role, at in trials.add_item(item, own, picks.get(item.id, set())):
            made[role].append(at)
    tests = made["test"]
    practice = [*made["practice"], *(trials.add_extra(clip, 1)[0] for clip in extra["practice"])]
    size = min(design.trials_per_rater or len(tests), len(tests))
    checks = [trials.add_checks(extra[role], len(tests), size) for role in ("gold", "trap")]

    places = workshop.shuffled(len(trials.made))
    for _, (public, private) in sorted(zip(places, trials.made, strict=True)):
        plan.public.append(public)
        plan.private.append(private)
    clips = [(trials.made[at][1]["case_id"], trials.made[at][1]["system"]) for at in tests]
    for hand in balanced_subsets(clips, size, workshop.generator):
        session = [*(tests[at] for at in hand), *(at for pool in checks for at in next(pool))]
        for part in (practice, session):
            workshop.generator.shuffle(part)
        plan.orders.append([places[at] for at in (*practice, *session)])
    return plan
