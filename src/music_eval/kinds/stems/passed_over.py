"""What museval's rule, that one silent signal drops a window for all stems, hides."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from music_eval.core.errors import quoted
from music_eval.core.evidence import LeftOut
from music_eval.kinds.stems import bss_eval
from music_eval.kinds.stems.bss_eval import StemSums
from music_eval.kinds.stems.song import Song

# A median that is this far above the rest of the song does not stand for it.
_MISLEADING_DB = 6.0


def _silent_estimates(
    group: Mapping[str, StemSums], count: int, samples: int, paths: Sequence[str]
) -> LeftOut:
    silent = [name for name, own in group.items() if (own.mute[:, 0] & ~own.mute[:, 1]).any()]
    return LeftOut(
        bss_eval.hidden_share(list(group.values()), count, samples),
        f"the medians pass over the windows in which the estimate of "
        f"{' or '.join(map(quoted, silent))} is silent or has ended",
        paths,
    )


def _cut_reference(name: str, sums: StemSums, end: float, paths: Sequence[str]) -> LeftOut:
    """A file may end with its instrument, but then its estimate has little left to say."""
    total = sums.estimate_energy.sum()
    return LeftOut(
        float(min(1.0, sums.estimate_energy[math.ceil(end) :].sum() / total)) if total else 0.0,
        f"the medians stop at {end:.3f} s, where the reference of {quoted(name)} ends, though its "
        "estimate goes on",
        paths,
        start_seconds=end,
    )


def _ruined_in_rests(
    name: str, group: Mapping[str, StemSums], count: int, paths: Sequence[str]
) -> Iterator[LeftOut]:
    """Another stem's rests are no fault, unless they hide an estimate that is worse than none."""
    sums, scored = group[name], bss_eval.scored_windows(list(group.values()), count)
    rests = np.any([own.mute[:count, 1] for own in group.values()], axis=0)
    hidden = rests & ~sums.mute[:count].any(axis=1)
    if not (hidden.any() and scored.any()):
        return
    pooled = sums.estimate[:count][hidden].sum(axis=0, keepdims=True)
    there = bss_eval.window_sdr_db(pooled, np.ones(1, bool))[0]
    elsewhere = np.nanmedian(bss_eval.window_sdr_db(sums.estimate, scored))
    if there < min(0.0, elsewhere - _MISLEADING_DB):
        share = sums.reference_energy[:count][hidden].sum() / sums.reference_energy.sum()
        yield LeftOut(
            float(min(1.0, share)),
            f"the medians pass over the windows in which another stem rests, and there the "
            f"estimate of {quoted(name)} has an SDR of {there:.1f} dB",
            paths,
        )


def passed_over(
    song: Song, group: Mapping[str, StemSums], medians: Mapping[str, Sequence[str]]
) -> Iterator[LeftOut]:
    """Yield what a group's medians leave out. `medians` holds each scored stem's paths."""
    model = song.pairs[next(iter(group))][1]
    length, count = bss_eval.window_layout(model)
    of_all = [path for own in medians.values() for path in own]
    yield _silent_estimates(group, count, length * model.channels, of_all)
    for name in (name for name in group if name in song.ends_seconds):
        yield _cut_reference(name, group[name], song.ends_seconds[name], of_all)
    for name, paths in medians.items():
        yield from _ruined_in_rests(name, group, count, paths)
