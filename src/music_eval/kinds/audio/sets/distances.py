"""Every distance between a set of embeddings and a reference set."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.set_metric import Features, Replicates
from music_eval.core.text import listed_names
from music_eval.kinds.audio.sets.shapes import Distances
from music_eval.stats.bootstrap import MINIMUM_SOURCES, SEED, Interval, mean_intervals, source_codes
from music_eval.stats.frechet import (
    EXTRAPOLATION_START,
    Gaussian,
    extrapolated_distance,
    fits_without,
    frechet_distance,
    quick_distance,
)
from music_eval.stats.jackknife import source_groups, standard_error
from music_eval.stats.kernel_distance import (
    KernelMeans,
    kernel_distance,
    kernel_distances_without,
    kernel_means,
    median_distance,
    within_means_without,
)
from music_eval.stats.neighbours import Balls, Neighbours, Overlap, Overlaps
from music_eval.stats.proportions import wilson_interval
from music_eval.stats.squared_distances import Directions, Observer, Points, lengths_of, sweep
from music_eval.stats.two_way import NORMAL_95

# What can be asked for by itself. The first four are measures of `evaluate` too.
FAMILIES = ("fad", "fad_infinity", "kad", "prdc", "fad_interval", "manifold", "reference_floor")
_OTHER_NAMES = {
    "frechet": "fad",
    "frechet_embedding_distance": "fad",
    "kernel_audio_distance": "kad",
}
_INTERVAL_GROUPS = 10
_MOST_OUTLIERS = 10
# A copy lies this much nearer to a reference than references usually lie to each other.
_COPY_SHARE = 0.1


def chosen_families(names: str | Iterable[str], known: Collection[str] = FAMILIES) -> list[str]:
    """Return the families of measures in a comma list; all that are `known` if it is empty."""
    chosen = [_OTHER_NAMES.get(name.lower(), name.lower()) for name in listed_names(names)]
    if unknown := [name for name in chosen if name not in known]:
        hint = suggestion(unknown[0], known) or f"; choose among {', '.join(known)}"
        raise UsageError(f"unknown distance {quoted(unknown[0])}{hint}")
    return chosen or list(known)


def _if_shared(kernel: KernelMeans | None) -> list[Observer]:
    return [kernel] if kernel and kernel.shares_sweep else []


def _diversity(vectors: FloatArray) -> float:
    total, count = (1 / lengths_of(vectors)) @ vectors, len(vectors)
    return max(0.0, 1 - (float(total @ total) - count) / (count * (count - 1)))


def _ends(name: str, interval: Interval, sources: int) -> list[float] | None:
    """Return an interval within its measure's range. Sources that all agree prove no certainty."""
    is_share = name != "density"
    if interval.method == "constant":
        return list(wilson_interval(interval.low, sources, NORMAL_95)) if is_share else None
    return [max(0.0, interval.low), min(1.0, interval.high) if is_share else interval.high]


def _shares(ours: Overlap, theirs: Overlap, k: int, sources: tuple[IntArray, IntArray]) -> Any:
    """Return precision, recall, density and coverage; each interval holds the balls fixed."""
    block: Any = {"neighbors": k, "ci95": {}}
    sides = (
        {"precision": ours.held_by > 0, "density": ours.held_by / k},
        {"recall": theirs.held_by > 0, "coverage": theirs.ball_is_visited},
    )
    for columns, codes in zip(sides, sources, strict=True):
        intervals = mean_intervals(np.column_stack(list(columns.values())), codes)
        for (name, values), interval in zip(columns.items(), intervals, strict=True):
            block[name] = float(values.mean())
            block["ci95"][name] = interval and _ends(name, interval, len(np.unique(codes)))
    return block


def _mean_and_tail(distances: FloatArray) -> dict[str, float]:
    return {"mean": float(distances.mean()), "p95": float(np.percentile(distances, 95))}


@dataclass(frozen=True)
class _Survey:
    """What one sweep within a set finds: `balls` by family, and each point's mean kernel."""

    points: Points
    balls: Mapping[str, Balls]
    kernel_means: FloatArray


class Reference:
    """What is computed once for a reference, however many systems are held against it."""

    def __init__(self, corpus: Features, k: int, bandwidth: float | None) -> None:
        self.corpus, self.vectors, self.k, self._bandwidth = corpus, corpus.vectors, k, bandwidth
        self.sources = source_codes(corpus.sources)
        self._surveys: dict[frozenset[str], _Survey] = {}
        # Both by the bytes of a grouping: the fits, and the mean kernels, without each group.
        self._fits: dict[bytes, list[Gaussian]] = {}
        self._kernels: dict[bytes, FloatArray] = {}

    @cached_property
    def fit(self) -> Gaussian:
        statistics = self.corpus.statistics
        return Gaussian(*statistics) if statistics else Gaussian.of(self.vectors)

    @cached_property
    def _points(self) -> Points:
        return Points(self.vectors, self.vectors)

    @cached_property
    def _directions(self) -> Directions:
        return Directions(self._points)

    @cached_property
    def bandwidth(self) -> float:
        return self._bandwidth or median_distance(self._points)

    def _survey(self, points: Points, families: Collection[str]) -> _Survey:
        neighbours = {"prdc": Neighbours(points, self.k)} if "prdc" in families else {}
        if "manifold" in families:
            is_reference = points is self._points
            directions = self._directions if is_reference else Directions(points, self._directions)
            neighbours["manifold"] = Neighbours(directions, self.k)
        kernel = KernelMeans(points, None, self.bandwidth) if "kad" in families else None
        sweep(points, None, [*neighbours.values(), *_if_shared(kernel)])
        balls = {family: found.balls() for family, found in neighbours.items()}
        return _Survey(points, balls, kernel.means()[0] if kernel else np.zeros(0))

    def _reference_survey(self, families: Collection[str]) -> _Survey:
        if (key := frozenset(families)) not in self._surveys:
            self._surveys[key] = self._survey(self._points, families)
        return self._surveys[key]

    def _cosine_measures(
        self, candidate: Features, overlaps: Overlaps, balls: Balls, shares: Any | None
    ) -> Distances:
        ours, theirs = overlaps.sides()
        distances = ours.nearest_squares / 2  # between unit vectors, that is the cosine distance
        usual = float(np.median(balls.neighbour_squares[:, 0])) / 2
        order = np.argsort(distances, kind="stable")

        def listed(rows: IntArray) -> list[dict[str, str | float]]:
            return [
                {
                    "id": candidate.ids[r],
                    "nearest_reference": self.corpus.ids[ours.nearest[r]],
                    "cosine_distance": float(distances[r]),
                }
                for r in rows
            ]

        copies = order[distances[order] <= _COPY_SHARE * usual]
        return {
            "reference_diversity_mean_cosine_distance": _diversity(balls.points.vectors),
            "candidate_to_reference_nearest": _mean_and_tail(distances),
            "reference_to_candidate_nearest": _mean_and_tail(theirs.nearest_squares / 2),
            "manifold": shares and {"distance": "cosine", **shares},
            "outliers": listed(order[::-1][:_MOST_OUTLIERS]),
            "n_suspected_copies": len(copies),
            "suspected_copies": listed(copies),
        }

    def _floor(self, candidate: Features) -> dict[str, float] | None:
        """Score part of the reference, and as many candidates, against the rest of it."""
        generator = np.random.default_rng(SEED)
        shuffled = generator.permutation(self.sources.max() + 1)
        order = np.argsort(shuffled[self.sources], kind="stable")
        size = min(len(candidate.vectors), len(order) // 2)
        rest = order[~np.isin(self.sources[order], self.sources[order[:size]])]
        if min(size, len(rest)) < 2:
            return None
        held = self.vectors[rest]
        fit, within = Gaussian.of(held), kernel_means(held, None, self.bandwidth)[0]
        floor: dict[str, float] = {"candidate_samples": size, "reference_samples": len(rest)}
        sampled = generator.permutation(len(candidate.vectors))[:size]
        parts = {"": self.vectors[order[:size]], "candidate_": candidate.vectors[sampled]}
        one_source = (np.zeros(1, np.intp),) * 2  # no interval is wanted
        for prefix, vectors in parts.items():
            within_part = kernel_means(vectors, None, self.bandwidth)[0]
            between = kernel_means(vectors, held, self.bandwidth)
            kad, _ = kernel_distance(within_part, within, between, one_source)
            fad = frechet_distance(Gaussian.of(vectors), fit)
            floor[f"{prefix}frechet_embedding_distance"] = fad
            floor[f"{prefix}kernel_audio_distance"] = kad
        return floor

    def _frechet_without(
        self, vectors: FloatArray, fit: Gaussian, groups: IntArray, reference_groups: IntArray
    ) -> Replicates:
        if (key := reference_groups.tobytes()) not in self._fits:
            self._fits[key] = fits_without(self.vectors, self.fit, reference_groups)
        return (
            np.array([quick_distance(f, self.fit) for f in fits_without(vectors, fit, groups)]),
            np.array([quick_distance(part, fit) for part in self._fits[key]]),
        )

    def _frechet(self, vectors: FloatArray, sources: IntArray, with_interval: bool) -> Distances:
        """The interval shows sampling noise; it does not remove the bias of small samples."""
        fit = Gaussian.of(vectors)
        distance, interval = frechet_distance(fit, self.fit), None
        sides = [codes for codes in (sources, self.sources) if len(codes)]
        if with_interval and min(codes.max() + 1 for codes in sides) >= MINIMUM_SOURCES:
            ours, theirs = (
                source_groups(codes, _INTERVAL_GROUPS) if len(codes) else codes
                for codes in (sources, self.sources)
            )
            if error := standard_error(self._frechet_without(vectors, fit, ours, theirs)):
                interval = [max(0.0, end) for end in error.interval(distance)]
        return {"frechet_embedding_distance": distance, "frechet_embedding_distance_ci95": interval}

    def _extrapolated(self, vectors: FloatArray) -> Distances:
        enough = len(vectors) > EXTRAPOLATION_START
        limit, r_squared = extrapolated_distance(vectors, self.fit) if enough else (None, None)
        return {"fad_infinity": limit, "fad_infinity_r_squared": r_squared}

    def _pairwise(self, candidate: Features, families: Collection[str]) -> Distances:
        """Return the measures that need the distance of every pair of vectors."""
        sources = source_codes(candidate.sources), self.sources
        theirs = self._reference_survey(families)
        ours = self._survey(Points(candidate.vectors, self.vectors), families)
        overlaps = {
            family: Overlaps(balls, theirs.balls[family], inclusive=family == "manifold")
            for family, balls in ours.balls.items()
        }
        kernel = (
            KernelMeans(ours.points, theirs.points, self.bandwidth) if "kad" in families else None
        )
        sweep(ours.points, theirs.points, [*overlaps.values(), *_if_shared(kernel)])
        enough = min(len(ours.points), len(theirs.points)) > self.k
        shares = {
            family: _shares(*overlap.sides(), self.k, sources)
            for family, overlap in overlaps.items()
            if enough
        }
        block: Distances = {}
        if kernel:
            value, interval = kernel_distance(
                ours.kernel_means, theirs.kernel_means, kernel.means(), sources
            )
            block["kernel_audio_distance"], block["kernel_audio_distance_ci95"] = value, interval
            block["kernel_audio_distance_bandwidth"] = self.bandwidth
        if "prdc" in families:
            empty = {"zero_radius_references": int((theirs.balls["prdc"].radii == 0).sum())}
            block["prdc"] = {"distance": "euclidean", **shares["prdc"], **empty} if enough else None
        if "manifold" in families:
            found = overlaps["manifold"], theirs.balls["manifold"], shares.get("manifold")
            block.update(self._cosine_measures(candidate, *found))
        return block

    def compare(self, candidate: Features, families: Collection[str] = FAMILIES) -> Distances:
        """Return a report's block. Against bare statistics, only Fréchet distances exist."""
        vectors = candidate.vectors
        block: Distances = {
            "candidate_samples": len(vectors),
            "reference_samples": len(self.vectors) or None,
        }
        if "fad" in families or "fad_interval" in families:
            sources = source_codes(candidate.sources)
            block.update(self._frechet(vectors, sources, "fad_interval" in families))
        if "fad_infinity" in families:
            block.update(self._extrapolated(vectors))
        if "manifold" in families:
            block["candidate_diversity_mean_cosine_distance"] = _diversity(vectors)
        if not len(self.vectors):
            return block
        if {"kad", "prdc", "manifold"}.intersection(families):
            block.update(self._pairwise(candidate, families))
        if "reference_floor" in families:
            block["reference_floor"] = self._floor(candidate)
        return block

    def leave_out(
        self,
        vectors: FloatArray,
        groups: IntArray,
        reference_groups: IntArray,
        families: Collection[str],
    ) -> dict[str, Replicates]:
        """Return FAD and KAD without each group of `vectors`, and without each of the reference."""
        found = {}
        if "fad" in families:
            found["frechet_embedding_distance"] = self._frechet_without(
                vectors, Gaussian.of(vectors), groups, reference_groups
            )
        if "kad" in families and len(self.vectors):
            within = self._reference_survey(families).kernel_means
            if (key := reference_groups.tobytes()) not in self._kernels:
                self._kernels[key] = within_means_without(
                    self.vectors, within, reference_groups, self.bandwidth
                )
            found["kernel_audio_distance"] = kernel_distances_without(
                vectors,
                self.vectors,
                (float(within.mean()), self._kernels[key]),
                self.bandwidth,
                (groups, reference_groups),
            )
        return found
