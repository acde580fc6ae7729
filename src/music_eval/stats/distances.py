"""Every distance between a set of embeddings and a reference set."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.set_metric import Features, LeftOut
from music_eval.core.text import listed_names
from music_eval.stats.bootstrap import (
    MINIMUM_SOURCES,
    SEED,
    FloatArray,
    IntArray,
    mean_intervals,
    source_codes,
)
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
    kernel_distance,
    kernel_distances_without,
    kernel_means,
    median_distance,
    within_means_without,
)
from music_eval.stats.neighbours import Balls, Overlap, balls_around, overlaps

Block = dict[str, Any]

# What can be asked for by itself. The first four are measures of `evaluate` too.
FAMILIES = ("fad", "fad_infinity", "kad", "prdc", "manifold", "reference_floor")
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


def _unit(vectors: FloatArray) -> FloatArray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]


def _diversity(units: FloatArray) -> float:
    total, count = units.sum(axis=0), len(units)
    return max(0.0, 1 - (float(total @ total) - count) / (count * (count - 1)))


def _shares(ours: Overlap, theirs: Overlap, k: int, sources: tuple[IntArray, IntArray]) -> Block:
    """Return precision, recall, density and coverage; each interval holds the balls fixed."""
    block: Block = {"neighbors": k, "ci95": {}}
    sides = (
        {"precision": ours.held_by > 0, "density": ours.held_by / k},
        {"recall": theirs.held_by > 0, "coverage": theirs.ball_is_visited},
    )
    for columns, codes in zip(sides, sources, strict=True):
        intervals = mean_intervals(np.column_stack(list(columns.values())), codes)
        for (name, values), interval in zip(columns.items(), intervals, strict=True):
            block[name] = float(values.mean())
            block["ci95"][name] = interval and [
                max(0.0, interval.low),
                interval.high if name == "density" else min(1.0, interval.high),
            ]
    return block


def _mean_and_tail(distances: FloatArray) -> Block:
    return {"mean": float(distances.mean()), "p95": float(np.percentile(distances, 95))}


class Reference:
    """What is computed once for a reference, however many systems are held against it."""

    def __init__(self, corpus: Features, k: int, bandwidth: float | None) -> None:
        self.corpus, self.vectors, self.k, self._bandwidth = corpus, corpus.vectors, k, bandwidth
        self.sources = source_codes(corpus.sources)
        self.fit = Gaussian(*corpus.statistics) if corpus.statistics else Gaussian.of(self.vectors)
        self._neighbours: dict[bool, FloatArray] = {}
        # Both by the bytes of a grouping: the fits, and the mean kernels, without each group.
        self._fits: dict[bytes, list[Gaussian]] = {}
        self._kernels: dict[bytes, FloatArray] = {}

    @cached_property
    def bandwidth(self) -> float:
        return self._bandwidth or median_distance(self.vectors)

    @cached_property
    def _kernel_means(self) -> FloatArray:
        return kernel_means(self.vectors, None, self.bandwidth)[0]

    def _overlaps(self, vectors: FloatArray, *, cosine: bool) -> tuple[Overlap, Overlap, Balls]:
        """Half a squared distance between unit vectors is their cosine distance."""
        ours, theirs = (_unit(vectors), _unit(self.vectors)) if cosine else (vectors, self.vectors)
        balls = balls_around(theirs, self.k, theirs, self._neighbours.get(cosine))
        self._neighbours[cosine] = balls.neighbour_squares
        return *overlaps(balls_around(ours, self.k, theirs), balls, inclusive=cosine), balls

    def _cosine_measures(
        self, candidate: Features, sources: tuple[IntArray, IntArray], enough: bool
    ) -> Block:
        ours, theirs, balls = self._overlaps(candidate.vectors, cosine=True)
        distances, usual = (
            ours.nearest_squares / 2,
            float(np.median(balls.neighbour_squares[:, 0])) / 2,
        )
        order = np.argsort(distances, kind="stable")

        def listed(rows: IntArray) -> list[Block]:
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
            "manifold": {"distance": "cosine", **_shares(ours, theirs, self.k, sources)}
            if enough
            else None,
            "outliers": listed(order[::-1][:_MOST_OUTLIERS]),
            "n_suspected_copies": len(copies),
            "suspected_copies": listed(copies),
        }

    def _euclidean_shares(self, candidate: Features, sources: tuple[IntArray, IntArray]) -> Block:
        ours, theirs, balls = self._overlaps(candidate.vectors, cosine=False)
        zero = int((balls.radii == 0).sum())
        return {
            "distance": "euclidean",
            **_shares(ours, theirs, self.k, sources),
            "zero_radius_references": zero,
        }

    def _floor(self, candidate: Features) -> Block | None:
        """Score part of the reference, and as many candidates, against the rest of it."""
        generator = np.random.default_rng(SEED)
        order = np.argsort(
            generator.permutation(self.sources.max() + 1)[self.sources], kind="stable"
        )
        size = min(len(candidate.vectors), len(order) // 2)
        rest = order[~np.isin(self.sources[order], self.sources[order[:size]])]
        if min(size, len(rest)) < 2:
            return None
        held = self.vectors[rest]
        fit, within = Gaussian.of(held), kernel_means(held, None, self.bandwidth)[0]
        floor: Block = {"candidate_samples": size, "reference_samples": len(rest)}
        sampled = generator.permutation(len(candidate.vectors))[:size]
        for prefix, vectors, rows in (
            ("", self.vectors, order[:size]),
            ("candidate_", candidate.vectors, sampled),
        ):
            floor[f"{prefix}frechet_embedding_distance"] = frechet_distance(
                Gaussian.of(vectors[rows]), fit
            )
            unknown = (np.zeros(1, np.intp),) * 2
            floor[f"{prefix}kernel_audio_distance"] = kernel_distance(
                vectors[rows], held, within, self.bandwidth, unknown
            )[0]
        return floor

    def _frechet_without(
        self, vectors: FloatArray, fit: Gaussian, groups: IntArray, own_groups: IntArray
    ) -> LeftOut:
        if (key := own_groups.tobytes()) not in self._fits:
            self._fits[key] = fits_without(self.vectors, self.fit, own_groups)
        return (
            np.array([quick_distance(f, self.fit) for f in fits_without(vectors, fit, groups)]),
            np.array([quick_distance(part, fit) for part in self._fits[key]]),
        )

    def _frechet(self, vectors: FloatArray, sources: IntArray) -> Block:
        """The interval shows sampling noise; it does not remove the bias of small samples."""
        fit = Gaussian.of(vectors)
        distance, interval = frechet_distance(fit, self.fit), None
        sides = [codes for codes in (sources, self.sources) if len(codes)]
        if min(codes.max() + 1 for codes in sides) >= MINIMUM_SOURCES:
            ours, theirs = (
                source_groups(codes, _INTERVAL_GROUPS) if len(codes) else codes
                for codes in (sources, self.sources)
            )
            if error := standard_error(self._frechet_without(vectors, fit, ours, theirs)):
                interval = [max(0.0, end) for end in error.interval(distance)]
        return {"frechet_embedding_distance": distance, "frechet_embedding_distance_ci95": interval}

    def _extrapolated(self, vectors: FloatArray) -> Block:
        enough = len(vectors) > EXTRAPOLATION_START
        limit, r_squared = extrapolated_distance(vectors, self.fit) if enough else (None, None)
        return {"fad_infinity": limit, "fad_infinity_r_squared": r_squared}

    def _kernel(self, vectors: FloatArray, sources: tuple[IntArray, IntArray]) -> Block:
        distance, interval = kernel_distance(
            vectors, self.vectors, self._kernel_means, self.bandwidth, sources
        )
        return {
            "kernel_audio_distance": distance,
            "kernel_audio_distance_ci95": interval,
            "kernel_audio_distance_bandwidth": self.bandwidth,
        }

    def compare(self, candidate: Features, families: Collection[str] = FAMILIES) -> Block:
        """Return a report's block. Against bare statistics, only Fréchet distances exist."""
        vectors = candidate.vectors
        sources = source_codes(candidate.sources), self.sources
        block: Block = {
            "candidate_samples": len(vectors),
            "reference_samples": len(self.vectors) or None,
        }
        if "fad" in families:
            block.update(self._frechet(vectors, sources[0]))
        if "fad_infinity" in families:
            block.update(self._extrapolated(vectors))
        if "manifold" in families:
            block["candidate_diversity_mean_cosine_distance"] = _diversity(_unit(vectors))
        if not len(self.vectors):
            return block
        enough = min(len(vectors), len(self.vectors)) > self.k
        if "kad" in families:
            block.update(self._kernel(vectors, sources))
        if "prdc" in families:
            block["prdc"] = self._euclidean_shares(candidate, sources) if enough else None
        if "manifold" in families:
            block.update(self._cosine_measures(candidate, sources, enough))
        if "reference_floor" in families:
            block["reference_floor"] = self._floor(candidate)
        return block

    def leave_out(
        self, vectors: FloatArray, groups: IntArray, own_groups: IntArray, families: Collection[str]
    ) -> dict[str, LeftOut]:
        """Return FAD and KAD without each group of `vectors`, and without each of our own."""
        found = {}
        if "fad" in families:
            found["frechet_embedding_distance"] = self._frechet_without(
                vectors, Gaussian.of(vectors), groups, own_groups
            )
        if "kad" in families and len(self.vectors):
            within = self._kernel_means
            if (key := own_groups.tobytes()) not in self._kernels:
                self._kernels[key] = within_means_without(
                    self.vectors, within, own_groups, self.bandwidth
                )
            found["kernel_audio_distance"] = kernel_distances_without(
                vectors,
                self.vectors,
                (float(within.mean()), self._kernels[key]),
                self.bandwidth,
                (groups, own_groups),
            )
        return found
