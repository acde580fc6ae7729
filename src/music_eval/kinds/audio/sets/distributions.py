"""How far a set of clips lies from a reference set, among an encoder's embeddings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.core.errors import InputError, Unmeasurable, quoted
from music_eval.core.evidence import Finding, Missing, flatten
from music_eval.core.json_input import iter_records
from music_eval.core.measure import Measure
from music_eval.core.metric import signature_differences
from music_eval.core.options import Option
from music_eval.core.set_metric import Features, Replicates, SetEvidence, SetMetric, SetValue
from music_eval.core.text import is_path
from music_eval.io.datasets.listing import is_data_set
from music_eval.io.folders import is_audio_file, list_folder
from music_eval.kinds.audio.learned.base import WINDOW_CODES
from music_eval.kinds.audio.sets.distances import FAMILIES, Reference, chosen_families
from music_eval.kinds.audio.sets.encoded import EncodedSetMetric, encoder_settings
from music_eval.kinds.audio.sets.overlap import overlap_findings
from music_eval.kinds.audio.sets.shapes import Distances
from music_eval.kinds.audio.sets.stored import (
    Corpus,
    EncoderName,
    array_corpus,
    is_array_input,
    model_name,
    read_corpus,
    read_embeddings,
)
from music_eval.stats.frechet import EXTRAPOLATION_START

_SHARES = {
    "precision": "share of the clips that lie among the reference's",
    "recall": "share of the reference that lies among the clips",
    "density": "how many of the reference's neighbourhoods hold a clip, on average, divided by k",
    "coverage": "share of the reference's neighbourhoods that hold a clip",
}
MEASURES = (
    Measure(
        "frechet_embedding_distance",
        "Fréchet distance between Gaussians fitted to the clips' and the reference's embeddings",
        direction="lower",
        caveat="it is larger for fewer clips, so compare it only between sets of one size",
        headline=True,
        title="FAD",
    ),
    Measure(
        "fad_infinity",
        "Fréchet distance, extrapolated to an endless number of clips",
        direction="lower",
        title="FAD∞",
    ),
    Measure(
        "fad_infinity_r_squared",
        "R² of the straight line by which the Fréchet distance was extrapolated",
        title="FAD∞ fit",
    ),
    Measure(
        "kernel_audio_distance",
        "100 times the unbiased squared maximum mean discrepancy from the reference",
        direction="lower",
        caveat="it can be negative",
        headline=True,
        title="KAD",
    ),
    *(
        Measure(f"prdc.{name}", meaning, direction="higher", headline=True, title=name.title())
        for name, meaning in _SHARES.items()
    ),
)


def interval_of(flat: Mapping[str, Any], path: str) -> list[float] | None:
    """Return a measure's interval from a flattened block of `Reference.compare`."""
    return flat.get(path.replace(".", ".ci95.") if "." in path else f"{path}_ci95")


def reference_fault(reference: Features) -> str | None:
    """Return why distances from a reference set would mean nothing, if they would."""
    vectors, least = reference.vectors, SetMetric.minimum_cases
    if reference.statistics:
        varies = reference.statistics[1].any()
    elif len(vectors) < least:
        return f"the reference set needs at least {least} vectors, and has {len(vectors)}"
    else:
        varies = np.ptp(vectors, axis=0).any()
    if not varies:
        return "all the reference set's embeddings are equal; check its audio and the encoder"
    return None


def _holds_audio(folder: Path) -> bool:
    names = (name for name in list_folder(folder)[0] if not name.startswith("convert/"))
    return any(is_data_set(name) or is_audio_file(folder / name) for name in names)


def _family(path: str) -> str:
    return chosen_families(path.partition(".")[0].removesuffix("_r_squared"))[0]


def _stored_corpus(path: Path, model: str) -> Corpus | None:
    if is_array_input(path):
        return read_corpus(path, model)
    if is_audio_file(path) or "embedding" not in next(iter_records(path, []), (0, {}))[1]:
        return None
    corpora = read_embeddings(path)
    if len(corpora) > 1:
        raise InputError(f"holds the systems {', '.join(corpora)}; embed the reference alone", path)
    return next(iter(corpora.values()))


def value_in(block: Distances, path: str, neighbors: int) -> SetValue | Missing:
    """Return one measure of a block of `Reference.compare`, or why it has no value."""
    flat = flatten(block)
    if path == "kernel_audio_distance" and flat.get(f"{path}_bandwidth") == 0:
        return Missing(path, "most reference vectors are equal, so the kernel has no width")
    if flat.get(path) is not None:
        return SetValue(path, flat[path], interval_of(flat, path))
    if path.startswith("fad_infinity") and path in block:
        count = block["candidate_samples"]
        why = f"it needs more than {EXTRAPOLATION_START} vectors, and the set has {count}"
    elif block["reference_samples"] is None:
        why = "it needs the reference's embeddings, and only their statistics were given"
    elif path.partition(".")[0] in block:
        why = f"each set needs more than {neighbors} vectors"
    else:
        why = "--measures leaves it out"
    return Missing(path, why)


class Distributions(EncodedSetMetric):
    """FAD, FAD∞, KAD and PRDC between the run's clips and the set given by --reference-set.

    Any option that it does not declare itself is passed to the encoder.
    """

    name = "distributions"
    version = "1"
    needs_reference_set = True
    codes = (*WINDOW_CODES, "encoder_unknown", "in_reference_set", "small_set")
    measures = MEASURES

    distances = Option(
        "",
        "which to compute, among fad, fad_infinity, kad and prdc; by default all",
        in_signature=False,
    )
    neighbors = Option(3, "k of the nearest-neighbour balls of PRDC", minimum=1)
    bandwidth: Option[float | None] = Option(
        None, "of KAD's kernel, in place of the reference's median distance", type=float, above=0
    )

    def with_options(self, **options: object) -> Distributions:
        configured = super().with_options(**options)
        configured._families  # noqa: B018  (a misspelt name is refused now)
        return configured

    @cached_property
    def _families(self) -> list[str]:
        chosen = chosen_families(self.distances, FAMILIES[:4])
        return [*chosen, "fad_interval"] if "fad" in chosen else chosen

    def computed_paths(self) -> list[str]:
        return [path for path in self.measures_by_path if _family(path) in self._families]

    def _check_encoder(self, made_by: EncoderName, path: Path) -> None:
        if made_by.model and model_name(made_by.model) != model_name(self.encoder):
            raise InputError(
                f"mixed encoders: this was made by {quoted(made_by.model)}, not by "
                f"{quoted(self.encoder)}; set distributions.encoder, or give audio in its place",
                path,
            )
        if made_by.signature and (
            why := signature_differences(made_by.signature, self._model.signature)
        ):
            raise InputError(f"mixed encoders: {why} in this run; embed it again", path)

    def read_reference_set(self, source: Any) -> Any:
        if isinstance(source, np.ndarray):
            return array_corpus(source, "reference")
        if not is_path(source):
            return source
        path = Path(source)
        if is_data_set(source) or (path.is_dir() and _holds_audio(path)):
            return source
        if (corpus := _stored_corpus(path, self.encoder)) is None:
            return source
        self._check_encoder(corpus.encoder, path)
        if corpus.encoder.model is None:
            message = f"{path} does not say which encoder made it, so a mix would go unnoticed"
            corpus.findings = [Finding("encoder_unknown", "notice", message)]
        return corpus

    def _reference(self, features: Features, reference: Features | None) -> Reference:
        if reference is None:
            raise Unmeasurable("there is no reference set")
        if fault := reference.derive(reference_fault):
            raise Unmeasurable(fault)
        ours, theirs = features.vectors.shape[1], reference.vectors.shape[1]
        if ours != theirs:
            raise Unmeasurable(
                f"mixed encoders: {self.encoder} gives {ours} dimensions, and the reference set "
                f"has {theirs}"
            )
        return reference.derive(Reference, self.neighbors, self.bandwidth)

    def reduce(self, features: Features, reference: Features | None) -> Iterator[SetEvidence]:
        prepared = self._reference(features, reference)
        block = prepared.compare(features, self._families)
        yield from (value_in(block, path, self.neighbors) for path in self.computed_paths())
        yield from overlap_findings(features.vectors, features.ids, prepared.corpus)
        count, dimensions = features.vectors.shape
        fewest = min(count, block["reference_samples"] or count)
        if "fad" in self._families and fewest <= dimensions:
            message = (
                f"{fewest} vectors in {dimensions} dimensions inflate the Fréchet distance, so "
                "compare it only between sets of one size"
            )
            yield Finding("small_set", "notice", message)

    def leave_out(
        self,
        features: Features,
        reference: Features | None,
        groups: IntArray,
        reference_groups: IntArray,
    ) -> Mapping[str, Replicates]:
        prepared = self._reference(features, reference)
        return prepared.leave_out(features.vectors, groups, reference_groups, self._families)


class StoredDistributions(Distributions):
    """The same metric over embeddings that were stored, and so signed by what made them."""

    def __init__(self, made_by: EncoderName) -> None:
        self._made_by = made_by
        self.encoder = made_by.model or "unknown"  # type: ignore[assignment]

    def identity(self) -> Mapping[str, str]:
        if self._made_by.signature:
            return encoder_settings(self._made_by.signature)
        return {"encoder.checkpoint": self._made_by.checkpoint or "unknown"}
