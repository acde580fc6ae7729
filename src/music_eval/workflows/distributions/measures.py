"""Every distance between one candidate corpus and the reference."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from music_eval.formats.embeddings import Corpus
from music_eval.stats.bootstrap import SEED, FloatArray, IntArray, mean_intervals, source_codes
from music_eval.stats.frechet import (
    EXTRAPOLATION_START,
    Gaussian,
    extrapolated_distance,
    frechet_distance,
    frechet_interval,
)
from music_eval.stats.kernel_distance import kernel_distance, kernel_means, median_distance
from music_eval.stats.neighbours import Balls, Overlap, balls_around, overlaps

Block = dict[str, Any]

_MOST_LISTED = 10
# A copy lies this much nearer to a reference than references usually lie to each other.
_COPY_SHARE = 0.1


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

    def __init__(self, corpus: Corpus, k: int, bandwidth: float | None) -> None:
        self.corpus, self.vectors, self.k, self._bandwidth = corpus, corpus.vectors, k, bandwidth
        self.sources = source_codes(corpus.sources)
        self.fit = Gaussian(*corpus.statistics) if corpus.statistics else Gaussian.of(self.vectors)
        self._neighbours: dict[bool, FloatArray] = {}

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
        self, candidate: Corpus, sources: tuple[IntArray, IntArray], enough: bool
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
                for r in rows[:_MOST_LISTED]
            ]

        copies = order[distances[order] <= _COPY_SHARE * usual]
        return {
            "reference_diversity_mean_cosine_distance": _diversity(balls.points.vectors),
            "candidate_to_reference_nearest": _mean_and_tail(distances),
            "reference_to_candidate_nearest": _mean_and_tail(theirs.nearest_squares / 2),
            "manifold": {"distance": "cosine", **_shares(ours, theirs, self.k, sources)}
            if enough
            else None,
            "outliers": listed(order[::-1]),
            "n_suspected_copies": len(copies),
            "suspected_copies": listed(copies),
        }

    def _euclidean_shares(self, candidate: Corpus, sources: tuple[IntArray, IntArray]) -> Block:
        ours, theirs, balls = self._overlaps(candidate.vectors, cosine=False)
        zero = int((balls.radii == 0).sum())
        return {
            "distance": "euclidean",
            **_shares(ours, theirs, self.k, sources),
            "zero_radius_references": zero,
        }

    def _floor(self, candidate: Corpus) -> Block | None:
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

    def compare(self, candidate: Corpus) -> Block:
        """Return a report's block. Against bare statistics, only Fréchet distances exist."""
        vectors, fit = candidate.vectors, Gaussian.of(candidate.vectors)
        sources = source_codes(candidate.sources), self.sources
        distance = frechet_distance(fit, self.fit)
        sides = [
            (vectors, sources[0], self.fit),
            *[(self.vectors, self.sources, fit)] * bool(len(self.vectors)),
        ]
        limit, fit_quality = (
            extrapolated_distance(vectors, self.fit)
            if len(vectors) > EXTRAPOLATION_START
            else (None, None)
        )
        block = {
            "candidate_samples": len(vectors),
            "reference_samples": len(self.vectors) or None,
            "frechet_embedding_distance": distance,
            "frechet_embedding_distance_ci95": frechet_interval(distance, sides),
            "fad_infinity": limit,
            "fad_infinity_r_squared": fit_quality,
            "candidate_diversity_mean_cosine_distance": _diversity(_unit(vectors)),
        }
        if not len(self.vectors):
            return block
        kad, interval = kernel_distance(
            vectors, self.vectors, self._kernel_means, self.bandwidth, sources
        )
        enough = min(len(vectors), len(self.vectors)) > self.k
        return {
            **block,
            "kernel_audio_distance": kad,
            "kernel_audio_distance_ci95": interval,
            "kernel_audio_distance_bandwidth": self.bandwidth,
            "prdc": self._euclidean_shares(candidate, sources) if enough else None,
            **self._cosine_measures(candidate, sources, enough),
            "reference_floor": self._floor(candidate),
        }
