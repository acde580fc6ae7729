"""How far a set of clips lies from a reference set, among an encoder's embeddings."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.core.case import Case
from music_eval.core.errors import InputError, Unmeasurable, UsageError, quoted
from music_eval.core.evidence import Finding, Missing, flatten
from music_eval.core.json_input import iter_records
from music_eval.core.late import users_code
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric, signature_differences
from music_eval.core.options import Option
from music_eval.core.registry import instance
from music_eval.core.set_metric import Features, Replicates, SetEvidence, SetMetric, SetValue
from music_eval.io.folders import is_audio_file, list_folder
from music_eval.kinds.audio.learned.base import WINDOW_CODES
from music_eval.kinds.audio.sets.distances import FAMILIES, Reference, chosen_families
from music_eval.kinds.audio.sets.encoders import Encoder, encoder_registry
from music_eval.kinds.audio.sets.overlap import overlap_findings
from music_eval.kinds.audio.sets.shapes import Distances
from music_eval.kinds.audio.sets.stored import (
    Corpus,
    EncoderName,
    checked_vectors,
    corpus_of,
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
# These pass to the encoder. They are declared here so that ``*.option`` reaches them.
_ENCODER_OPTIONS = ("checkpoint", "revision", "pooling", "device", "threads", "batch_size")
# --device and its like are for whichever metrics have such an option.
_RUNTIME_OPTIONS = ("device", "threads", "batch_size")


def interval_of(flat: Mapping[str, Any], path: str) -> list[float] | None:
    """Return a measure's interval from a flattened block of `Reference.compare`."""
    interval: list[float] | None = flat.get(
        path.replace(".", ".ci95.") if "." in path else f"{path}_ci95"
    )
    return interval


def load_encoder(encoder: object) -> Encoder:
    """Return an encoder, given its name, ``module:Class``, its class or itself."""
    found = encoder
    if isinstance(encoder, str):
        found = users_code(encoder) if ":" in encoder else encoder_registry().load(encoder)
    found = instance(found)
    if not isinstance(found, Encoder):
        raise UsageError(f"the encoder {quoted(encoder)} must subclass music_eval.Encoder")
    return found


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
    return any(is_audio_file(folder / name) for name in names)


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


def _encoder_settings(signature: str) -> dict[str, str]:
    parts = (part.partition(":") for part in signature.split("|")[1:])
    return {f"encoder.{key}": value for key, _, value in parts}


class Distributions(SetMetric):
    """FAD, FAD∞, KAD and PRDC between the run's clips and the set given by --reference-set.

    Any option that it does not declare itself is passed to the encoder.
    """

    name = "distributions"
    version = "1"
    needs = ("audio",)
    reads = ()
    needs_reference_set = True
    codes = (*WINDOW_CODES, "encoder_unknown", "in_reference_set", "small_set")
    measures = MEASURES

    encoder = Option("clap", "clap, muq, audiobox, a fadtk-… encoder, a plugin's, or MODULE:CLASS")
    distances = Option(
        "",
        "which to compute, among fad, fad_infinity, kad and prdc; by default all",
        in_signature=False,
    )
    neighbors = Option(3, "k of the nearest-neighbour balls of PRDC", minimum=1)
    bandwidth: Option[float | None] = Option(
        None, "of KAD's kernel, in place of the reference's median distance", type=float, above=0
    )
    checkpoint: Option[str | None] = Option(None, "the encoder's weights", in_signature=False)
    pooling: Option[str | None] = Option(
        None, "the encoder's pooling: mean or window", in_signature=False
    )
    device: Option[str | None] = Option(None, "where the encoder runs", in_signature=False)
    revision: Option[str | None] = Option(
        None, "the hub commit of those weights", in_signature=False
    )
    threads: Option[int | None] = Option(
        None, "the encoder's CPU threads", type=int, in_signature=False
    )
    batch_size: Option[int | None] = Option(
        None, "windows that the encoder takes at once", type=int, in_signature=False
    )

    _given_encoder: Encoder | None = None
    _passed_on: Mapping[str, object] = MappingProxyType({})

    def with_options(self, **options: object) -> Distributions:
        own = {name: options.pop(name) for name in self.declared_options() if name in options}
        given = None if "encoder" in own else self._given_encoder
        if not isinstance(name := own.get("encoder", ""), str) or ":" in name:
            given = load_encoder(own["encoder"])
            own["encoder"] = given.name
        configured = super().with_options(**own)
        configured._given_encoder = given
        configured._passed_on = {**self._passed_on, **options}
        configured._families  # noqa: B018  (a misspelt name is refused now)
        if options:
            configured._model  # noqa: B018  (and so is a misspelt option)
        return configured

    @cached_property
    def _families(self) -> list[str]:
        chosen = chosen_families(self.distances, FAMILIES[:4])
        return [*chosen, "fad_interval"] if "fad" in chosen else chosen

    @cached_property
    def _model(self) -> Encoder:
        encoder = self._given_encoder or load_encoder(self.encoder)
        options = {name: getattr(self, name) for name in _ENCODER_OPTIONS if getattr(self, name)}
        for name in set(_RUNTIME_OPTIONS).difference(encoder.declared_options()):
            options.pop(name, None)
        return encoder.with_options(**options, **self._passed_on)

    def computed_paths(self) -> list[str]:
        return [path for path in self.measures_by_path if _family(path) in self._families]

    def extractor(self) -> Metric:
        return self._model

    def check(self, cases: Sequence[Case]) -> None:
        self._model.check(cases)

    def identity(self) -> Mapping[str, str]:
        return _encoder_settings(self._model.signature)

    def provenance(self) -> Mapping[str, Any]:
        return {"encoder_signature": self._model.signature, **self._model.provenance()}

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
            vectors = {"reference": checked_vectors(source)}
            return corpus_of(vectors, EncoderName(), one_source_each=False)
        if not isinstance(source, str | os.PathLike):
            return source
        path = Path(source)
        if path.is_dir() and _holds_audio(path):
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
        block = self._reference(features, reference).compare(features, self._families)
        yield from (value_in(block, path, self.neighbors) for path in self.computed_paths())
        yield from overlap_findings(features, reference) if reference else ()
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
            return _encoder_settings(self._made_by.signature)
        return {"encoder.checkpoint": self._made_by.checkpoint or "unknown"}
