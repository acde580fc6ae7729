"""The trials of an A/B study: two systems' clips side by side."""

from __future__ import annotations

from collections.abc import Mapping

from music_eval.core.text import StrPath
from music_eval.listening.building.comparisons import Comparison, pair_manifests, read_comparisons
from music_eval.listening.building.design import Showing, plan_trials
from music_eval.listening.building.leaks import check_for_leaks
from music_eval.listening.building.workshop import Plan, Workshop, askable_criteria
from music_eval.listening.study import Data
from music_eval.run.progress import with_progress


def _trial(
    showing: Showing, comparison: Comparison, workshop: Workshop, with_lyrics: bool
) -> tuple[Data, Data]:
    """Write a trial's clips; return its public entry and its entry in the key."""
    sides = comparison.sides[::-1] if showing.swapped else comparison.sides
    paths = [side.path for side in sides]
    played = list(map(workshop.play, paths, workshop.lengths(paths)))
    public = {"id": workshop.name("trial"), "prompt": comparison.prompt}
    if with_lyrics:
        public["lyrics"] = comparison.lyrics
    private = {
        **public,
        "source_id": comparison.id,
        "repeat_of": comparison.id if showing.is_repeat else None,
        "labels": comparison.labels,
        "seconds": round(min(audio.duration_seconds for audio in played), 3),
    }
    for letter, side, audio, level in zip(
        "ab", sides, played, workshop.levels(paths, played), strict=True
    ):
        public[f"audio_{letter}"] = workshop.write(audio, level["gain_db"])
        facts = {
            "system": side.system,
            "case_id": side.case_id,
            "sha256": workshop.sources[side.path].sha256,
            **level,
        }
        private.update({f"{name}_{letter}": value for name, value in facts.items()})
    return public, private


def plan_ab(source: StrPath | Mapping[str, StrPath], workshop: Workshop) -> Plan:
    """Write the clips for a comparison file, or for every pair of manifests."""
    design = workshop.design
    with_lyrics = "lyrics_alignment" in (design.criteria or ())
    comparisons = (
        pair_manifests(source, with_lyrics)
        if isinstance(source, Mapping)
        else read_comparisons(source, with_lyrics)
    )
    groups = [{side.system: side.path for side in pair.sides} for pair in comparisons]
    texts = [{"prompt": pair.prompt, "lyrics": pair.lyrics} for pair in comparisons]
    plan = workshop.begin(
        (path for group in groups for path in group.values()),
        askable_criteria(design, texts),
        ([pair.id for pair in comparisons], list(map(list, groups)), texts),
    )
    check_for_leaks(groups, workshop, (pair.prompt for pair in comparisons))
    showings, plan.orders = plan_trials(
        comparisons, design.repeat_fraction, design.trials_per_rater, workshop.generator
    )
    for showing in with_progress(showings, len(showings), show=workshop.progress, unit="trial"):
        public, private = _trial(showing, comparisons[showing.comparison], workshop, with_lyrics)
        plan.public.append(public)
        plan.private.append(private)
    return plan
