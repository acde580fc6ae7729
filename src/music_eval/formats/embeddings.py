"""Embeddings: our JSON Lines, folders of .npy files as fadtk writes them, and its statistics."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits, rules
from music_eval.core.errors import InputError, InputErrors, located, quoted
from music_eval.core.json_input import check_version, iter_records, refuse_unknown_keys
from music_eval.core.text import StrPath
from music_eval.formats.arrays import open_array, read_arrays
from music_eval.formats.folders import list_files, without_suffix

SCHEMA_VERSION = 1
_REQUIRED = ("id", "system", "embedding_model", "checkpoint")
_KEYS = (*_REQUIRED, "embedding", "labels", "source", "provenance", "schema_version")
_LARGEST_VALUE = 1e15


@dataclass(frozen=True)
class EncoderName:
    """What made a set of vectors; None where its files do not say."""

    model: str | None = None
    checkpoint: str | None = None
    signature: str | None = None


@dataclass
class Corpus:
    """One system's vectors, or only their mean and covariance."""

    encoder: EncoderName
    vectors: NDArray[np.float64]
    ids: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    labels: list[dict[str, tuple[str, ...]]] = field(default_factory=list)
    statistics: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None

    def take(self, rows: list[int]) -> Corpus:
        columns: Any = ([own[row] for row in rows] for own in (self.ids, self.sources, self.labels))
        return Corpus(self.encoder, self.vectors[rows], *columns)


def checked_vectors(given: Any) -> NDArray[np.float64]:
    """Return rows of finite numbers in double precision."""
    vectors = np.atleast_2d(np.asarray(given, np.float64))
    if vectors.ndim != 2 or not vectors.size or vectors.shape[1] > limits.EMBEDDING_DIMENSIONS:
        raise InputError(
            f"expected rows of 1 to {limits.EMBEDDING_DIMENSIONS} numbers, found shape "
            f"{vectors.shape}"
        )
    if not max(vectors.max(), -vectors.min()) < _LARGEST_VALUE or not vectors.any(axis=1).all():
        raise InputError("an embedding must be finite numbers, not all zero")
    return vectors


def _row(record: dict[str, Any]) -> tuple[dict[str, str], EncoderName, NDArray[np.float64], Any]:
    refuse_unknown_keys(record, _KEYS)
    check_version(record.get("schema_version", SCHEMA_VERSION), SCHEMA_VERSION)
    texts = {key: rules.checked(record, key, rules.non_blank) for key in _REQUIRED}
    labels = rules.checked(record, "labels", lambda given: rules.labels(given or {}))
    numbers, provenance = record.get("embedding"), record.get("provenance")
    if not isinstance(numbers, list) or not set(map(type, numbers)) <= {int, float}:
        raise InputError('"embedding" must be a list of numbers')
    signature = str(provenance.get("signature")) if isinstance(provenance, dict) else None
    texts["source"] = str(record.get("source") or texts["id"])
    try:
        return (
            texts,
            EncoderName(texts["embedding_model"], texts["checkpoint"], signature),
            checked_vectors(numbers),
            labels,
        )
    except OverflowError:
        raise InputError("an embedding must be finite numbers, not all zero") from None


def read_embeddings(path: StrPath) -> dict[str, Corpus]:
    """Return each system's corpus from JSON Lines. All rows must come from one encoder."""
    errors: list[InputError] = []
    corpora: dict[str, Corpus] = {}
    rows: dict[str, bytearray] = {}
    seen: set[str] = set()
    first = None
    for line, record in iter_records(path, errors):
        try:
            texts, encoder, vector, labels = _row(record)
            first = first or (encoder, vector.size)
            if (encoder, vector.size) != first:
                here, there = (
                    [*filter(None, vars(own).values()), size]
                    for own, size in ((encoder, vector.size), first)
                )
                raise InputError(f"mixed encoders: {quoted(here, 200)} after {quoted(there, 200)}")
            if texts["id"] in seen:
                raise InputError(f"duplicate id {quoted(texts['id'])}")
        except InputError as error:
            errors.append(InputError(error.cause, path, line))
            continue
        seen.add(texts["id"])
        corpus = corpora.setdefault(texts["system"], Corpus(encoder, vector))
        corpus.ids.append(texts["id"])
        corpus.sources.append(texts["source"])
        corpus.labels.append(labels)
        rows.setdefault(texts["system"], bytearray()).extend(vector.tobytes())
    if errors or not corpora:
        raise InputErrors(
            errors or [InputError("is empty; expected one JSON object per line", path)]
        )
    for name, corpus in corpora.items():
        corpus.vectors = np.frombuffer(rows[name]).reshape(len(corpus.ids), -1)
    return corpora


def corpus_of(arrays: dict[str, Any], encoder: EncoderName, *, one_source_each: bool) -> Corpus:
    """Return the rows of named arrays as one corpus."""
    if len({array.shape[1] for array in arrays.values()}) > 1:
        raise InputError("mixed encoders: the files differ in their number of dimensions")
    ids = [
        name if len(array) == 1 else f"{name}#{row}"
        for name, array in arrays.items()
        for row in range(len(array))
    ]
    sources = [name for name, array in arrays.items() for _ in array] if one_source_each else ids
    return Corpus(encoder, np.concatenate(list(arrays.values())), ids, sources, [{}] * len(ids))


def _only(names: list[str], model: str | None, path: Path) -> str:
    if model in names or (model is None and len(names) == 1):
        return model or names[0]
    raise InputError(
        f"holds embeddings of {', '.join(names) or 'no model'}; choose one with --model", path
    )


def _from_statistics(path: Path, model: str | None) -> Corpus:
    arrays = read_arrays(path)
    name = _only(
        sorted(
            key.removesuffix("mu").rstrip(".")
            for key in arrays
            if key == "mu" or key.endswith(".mu")
        ),
        model,
        path,
    )
    mean, covariance = (
        arrays.get(f"{name}.{part}".lstrip("."), np.zeros(0)) for part in ("mu", "cov")
    )
    numeric = {mean.dtype.kind, covariance.dtype.kind} <= set("fiu")
    if not (
        numeric
        and mean.ndim == 1
        and covariance.shape == mean.shape * 2
        and np.isfinite(covariance + mean).all()
    ):
        raise InputError(f"needs a finite {name}.mu and a matching {name}.cov", path)
    return Corpus(
        EncoderName(name or None),
        np.zeros((0, len(mean))),
        statistics=(mean.astype(float), covariance.astype(float)),
    )


def read_corpus(path: Path, model: str | None = None) -> Corpus:
    """Return the corpus in a folder of .npy files, in one such file, or in .npz statistics."""
    if path.suffix.lower() == ".npz":
        return _from_statistics(path, model)
    if (path / "embeddings").is_dir():
        path = (
            path
            / "embeddings"
            / _only(
                sorted(p.name for p in (path / "embeddings").iterdir() if p.is_dir()), model, path
            )
        )
    is_folder = path.is_dir()
    files = (
        {without_suffix(n): path / n for n in list_files(path, lambda f: f.suffix == ".npy")}
        if is_folder
        else {path.stem: path}
    )
    if not files:
        raise InputError("holds no .npy files; music-eval embed turns audio into embeddings", path)
    arrays = {}
    for name, file in files.items():
        with located(file):
            arrays[name] = checked_vectors(open_array(file))
    named = path.name if path.resolve().parent.name == "embeddings" and is_folder else None
    return corpus_of(arrays, EncoderName(named), one_source_each=is_folder)
