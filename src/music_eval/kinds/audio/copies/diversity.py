"""How far the takes of one prompt lie apart, among an encoder's embeddings."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Finding, Missing, Value
from music_eval.core.measure import Measure
from music_eval.core.set_metric import Features, SetEvidence
from music_eval.core.wording import with_verb
from music_eval.kinds.audio.learned.base import WINDOW_CODES
from music_eval.kinds.audio.sets.encoded import EncodedSetMetric

_ROUNDING = 1e-12


def _sums(vectors: FloatArray, groups: IntArray) -> FloatArray:
    sums = np.zeros((groups.max() + 1, vectors.shape[1]))
    np.add.at(sums, groups, vectors)
    return sums


def _takes(features: Features) -> tuple[FloatArray, IntArray]:
    """Return one vector of length 1 for each case, and the number of its prompt."""
    _, firsts, cases = np.unique(features.ids, return_index=True, return_inverse=True)
    vectors = _sums(features.vectors, cases)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not lengths.all():
        raise Unmeasurable(
            f"the embedding of {features.ids[firsts[lengths.argmin()]]} is all zeros"
        )
    return vectors / lengths, np.unique(features.sources, return_inverse=True)[1][firsts]


def _distance(cosine: float) -> float:
    return 1 - cosine if 1 - cosine > _ROUNDING else 0.0


class Diversity(EncodedSetMetric):
    """How far the takes of one prompt lie apart, beside how far those of different prompts do.

    Any option that it does not declare itself is passed to the encoder.
    """

    name = "diversity"
    version = "1"
    minimum_cases = 2
    codes = (*WINDOW_CODES, "single_takes")
    measures = (
        Measure(
            "within_prompt",
            "mean cosine distance between two takes of one prompt, averaged over the prompts",
            direction="higher",
            caveat="noise is diverse too, and each encoder has a scale of its own",
            headline=True,
            title="Distance within a prompt",
        ),
        Measure(
            "between_prompts",
            "mean cosine distance between takes of different prompts",
            title="Distance between prompts",
        ),
        Measure(
            "ratio",
            "the first over the second: 0 if the seed changes nothing, 1 if the prompt does not",
            headline=True,
            title="Diversity ratio",
        ),
    )

    def reduce(self, features: Features, reference: Features | None) -> Iterator[SetEvidence]:
        vectors, prompts = _takes(features)
        # The squared length of a sum of unit vectors is the sum of all their cosines.
        sums, counts = _sums(vectors, prompts), np.bincount(prompts)
        squares, several = (sums**2).sum(axis=1), counts > 1
        within = between = None
        if several.any():
            cosines = (squares - counts)[several] / (counts * (counts - 1))[several]
            within = _distance(float(cosines.mean()))
            yield Value("within_prompt", within)
        else:
            yield Missing("within_prompt", "no two cases have the same prompt, or the same source")
        if len(counts) > 1:
            pairs = len(vectors) ** 2 - (counts**2).sum()
            between = _distance(float(((sums.sum(axis=0) ** 2).sum() - squares.sum()) / pairs))
            yield Value("between_prompts", between)
        else:
            yield Missing("between_prompts", "all the cases have one prompt")
        if within is not None and between:
            yield Value("ratio", within / between)
        else:
            yield Missing("ratio", "it needs both distances, and prompts whose takes differ")
        if several.any() and not several.all():
            lone = with_verb(int((~several).sum()), "prompt", "has", "have")
            message = f"{lone} only one take, and so no part in the distance within a prompt"
            yield Finding("single_takes", "notice", message)
