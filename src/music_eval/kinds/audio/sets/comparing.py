"""`compare_distributions`: how far each system's embeddings lie from the reference's."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath, is_path
from music_eval.core.value_types import named_paths
from music_eval.core.wording import counted, with_verb
from music_eval.io.tensors import as_array
from music_eval.kinds.audio.sets.commands import CompareDistributions
from music_eval.kinds.audio.sets.distances import Reference, chosen_families
from music_eval.kinds.audio.sets.distributions import StoredDistributions
from music_eval.kinds.audio.sets.gates import distance_gates, judge_distances
from music_eval.kinds.audio.sets.overlap import overlap_findings
from music_eval.kinds.audio.sets.sections import distribution_document
from music_eval.kinds.audio.sets.shapes import Distances, DistributionData
from music_eval.kinds.audio.sets.stored import (
    Corpus,
    EncoderName,
    array_corpus,
    clip_names,
    is_array_input,
    model_name,
    read_corpus,
    read_embeddings,
)
from music_eval.reports.document import Document
from music_eval.run.assembly import with_reference_set
from music_eval.run.reference_sets import stored_sha256
from music_eval.stats.frechet import EXTRAPOLATION_START

SCHEMA_VERSION = 1
_NOTES = {
    "frechet": "The Fréchet distance is biased upwards at small n, and its interval does not "
    "remove that. FAD∞ extrapolates the bias away, and needs more than "
    f"{EXTRAPOLATION_START} vectors.",
    "manifold": "manifold uses cosine distance and counts a ball's boundary; prdc is the published "
    "Euclidean form, which does not.",
    "kad": "KAD is 100 times an unbiased MMD², so it may be negative. Its bandwidth is the median "
    "distance within the reference.",
}


def _corpora(inputs: Mapping[str, Any], model: str | None) -> dict[str, Corpus]:

    corpora: dict[str, Corpus] = {}
    # Files that name their encoder come first, and so choose among the models that others hold.
    for name in sorted(inputs, key=lambda n: is_path(inputs[n]) and is_array_input(inputs[n])):
        source = inputs[name]
        if not is_path(source):
            found = {name: array_corpus(as_array(source), name)}
        elif is_array_input(source):
            named = (corpus.encoder.model for corpus in corpora.values())
            found = {name: read_corpus(Path(source), model or next(filter(None, named), None))}
        else:
            found = read_embeddings(source)
            if len(found) == 1 and name != Path(source).name:  # NAME=PATH renames its one system
                found = {name: found.popitem()[1]}
        if twice := sorted(found.keys() & corpora.keys()):
            raise UsageError(f"two inputs hold the system {quoted(twice[0])}; write NAME=PATH")
        corpora.update(found)
    return corpora


def _one_encoder(corpora: Mapping[str, Corpus]) -> dict[str, Any]:
    facts: dict[str, tuple[str, Any]] = {}
    for name, corpus in corpora.items():
        for key, value in {**vars(corpus.encoder), "dimension": corpus.vectors.shape[1]}.items():
            if value is None:
                continue
            other, theirs = facts.setdefault(key, (name, value))
            same = model_name(theirs) == model_name(value) if key == "model" else theirs == value
            if not same:
                raise InputError(
                    f"mixed encoders: the {key} is {quoted(theirs, 200)} for {quoted(other)} "
                    f"and {quoted(value, 200)} for {quoted(name)}"
                )
    return {key: value for key, (_, value) in facts.items()}


def _warnings(name: str, block: Distances, dimension: int) -> Iterator[str]:
    fewest = min(
        block["candidate_samples"], block["reference_samples"] or block["candidate_samples"]
    )
    if fewest <= dimension and "frechet_embedding_distance" in block:
        yield (
            f"{name}: {fewest} vectors in {dimension} dimensions inflate the Fréchet distance; "
            "read KAD, and the reference against itself"
        )
    if block.get("kernel_audio_distance_bandwidth") == 0:
        yield (
            f"{name}: most reference vectors are equal, so KAD's bandwidth is 0 and KAD means "
            "nothing"
        )
    if zero := (block.get("prdc") or {}).get("zero_radius_references"):
        yield (
            f"{name}: {with_verb(zero, 'reference vector', 'has', 'have')} a copy and so "
            "an empty ball, which lowers PRDC"
        )
    if copies := block.get("n_suspected_copies"):
        yield f"{name}: {with_verb(copies, 'vector', 'nearly equals', 'nearly equal')} a reference"


def _rows_by_label(corpus: Corpus) -> dict[tuple[str, str], list[int]]:
    rows: dict[tuple[str, str], list[int]] = {}
    for row, labels in enumerate(corpus.labels):
        for label, values in labels.items():
            for value in values:
                rows.setdefault((label, value), []).append(row)
    return rows


def _strata(
    reference: Corpus,
    candidates: Mapping[str, Corpus],
    k: int,
    bandwidth: float | None,
    families: Collection[str],
    skipped: dict[str, str],
) -> dict[str, dict[str, dict[str, Distances]]]:
    """Return label → value → system → distances, and add to `skipped` what has too few rows."""
    in_reference = _rows_by_label(reference)
    in_systems = {name: _rows_by_label(corpus) for name, corpus in candidates.items()}
    strata: dict[str, dict[str, dict[str, Distances]]] = {}
    for label, value in sorted(set(in_reference).union(*in_systems.values())):
        theirs = in_reference.get((label, value), [])
        part = Reference(reference.take(theirs), k, bandwidth) if len(theirs) > 1 else None
        for name, by_label in in_systems.items():
            rows = by_label.get((label, value), [])
            if part and len(rows) > 1:
                block = part.compare(candidates[name].take(rows), families)
                strata.setdefault(label, {}).setdefault(value, {})[name] = block
            else:
                skipped[f"{name}, {label}={value}"] = (
                    f"{counted(len(rows), 'vector')} against {len(theirs)}; each side needs 2"
                )
    return strata


@takes(CompareDistributions)
def compare_distributions(
    inputs: StrPath | Iterable[StrPath] | Mapping[str, Any],
    reference_system: str = "",
    *,
    neighbors: int = 3,
    bandwidth: float | None = None,
    model: str | None = None,
    measures: str | Iterable[str] = (),
    gates: str | Iterable[str] = (),
    output: StrPath | None = None,
    config: StrPath | bool | None = None,
) -> Document:
    """Compare every other system with the reference, overall and per label value.

    Parameters
    ----------
    inputs : embedding files; or name → such a file, a folder of .npy files, stored statistics
        (for the reference), or an array or tensor of shape (vectors, dimensions)
    reference_system : the name of the system that the others are compared with
    neighbors : k of the nearest-neighbour balls
    bandwidth : of KAD's kernel, in place of the reference's median distance
    model : which of fadtk's models to read, where a folder or .npz file holds several
    measures : among fad, fad_interval, fad_infinity, kad, prdc, manifold and reference_floor;
        by default all
    gates : that every system must pass, such as ``"frechet_embedding_distance<=0.3"``
    output : a folder for the reports; by default nothing is written
    config : a project file, as for `evaluate`

    Returns
    -------
    A `Document` whose ``comparisons`` hold each system's distances. Its `passed` says whether
    every system was compared and every gate held.

    Raises
    ------
    MusicEvalError : for a file that cannot be read, mixed encoders or an unknown name
    """
    families, parsed = chosen_families(measures), distance_gates(gates)
    if not isinstance(inputs, Mapping):
        paths = [inputs] if is_path(inputs) else inputs
        inputs = named_paths(os.fspath(path) for path in paths)
    if neighbors < 1:
        raise UsageError(f"neighbors must be at least 1, found {neighbors}")
    candidates = dict(sorted(_corpora(inputs, model).items()))
    encoder = _one_encoder(candidates)
    unnamed = [name for name, corpus in candidates.items() if corpus.encoder.model is None]
    if reference_system not in candidates:
        hint = suggestion(reference_system, candidates) or f"; they are {', '.join(candidates)}"
        raise UsageError(f"no system is called {quoted(reference_system)}{hint}")
    corpus = candidates.pop(reference_system)
    skipped = {
        name: "it has only statistics, which can stand for the reference alone"
        if system.statistics
        else f"it has {counted(len(system.vectors), 'vector')}, and needs 2"
        for name, system in candidates.items()
        if len(system.vectors) < 2
    }
    candidates = {name: system for name, system in candidates.items() if name not in skipped}
    if not candidates or (len(corpus.vectors) < 2 and not corpus.statistics):
        why = "".join(f"; {name}: {text}" for name, text in skipped.items())
        raise InputError(f"the reference and one other system each need at least 2 vectors{why}")
    reference = Reference(corpus, neighbors, bandwidth)
    comparisons = {name: reference.compare(system, families) for name, system in candidates.items()}
    clips = {name: clip_names(system) for name, system in candidates.items()}
    cases = {name: len(set(names)) for name, names in clips.items()}
    outcomes = list(judge_distances(parsed, comparisons, cases, skipped, reference))
    failures = [f"{name} was not compared: {why}" for name, why in skipped.items()]
    warnings = [
        text
        for name, block in comparisons.items()
        for text in _warnings(name, block, encoder["dimension"])
    ]
    warnings += [
        f"{name}: {found.code}: {found.message}"
        for name, system in candidates.items()
        for found in overlap_findings(system.vectors, clips[name], corpus)
    ]
    if unnamed:
        warnings.append(
            f"nothing says which encoder made {', '.join(unnamed)}, so a mix would go unnoticed"
        )
    data: DistributionData = {
        "schema_version": SCHEMA_VERSION,
        "kind": "distributions",
        "embedding_model": encoder.get("model"),
        "checkpoint": encoder.get("checkpoint"),
        "encoder_signature": encoder.get("signature"),
        "embedding_dimension": encoder["dimension"],
        "reference_system": reference_system,
        "neighbors": neighbors,
        "comparisons": comparisons,
        "strata": _strata(corpus, candidates, neighbors, bandwidth, families, skipped),
        "gates": outcomes,
        "skipped": skipped,
        "failures": failures,
        "warnings": warnings,
        "notes": _NOTES,
    }
    made_by = EncoderName(encoder.get("model"), encoder.get("checkpoint"), encoder.get("signature"))
    metric = StoredDistributions(made_by)
    vars(metric).update(neighbors=neighbors, bandwidth=bandwidth)
    signature = with_reference_set(metric.signature, stored_sha256(corpus))
    document = distribution_document(data, signature, cases)
    if output is not None:
        document.write(output)
    return document
