"""Embeddings: our JSON Lines, folders of .npy files, and other tools' statistics."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits, rules
from music_eval.core.errors import InputError, InputErrors, located, quoted
from music_eval.core.json_input import check_version, iter_records, refuse_unknown_keys
from music_eval.core.set_metric import Features
from music_eval.core.text import StrPath
from music_eval.io.arrays import open_array, read_arrays
from music_eval.io.folders import list_files, without_suffix

SCHEMA_VERSION = 1
_REQUIRED = ("id", "system", "embedding_model", "checkpoint")
_KEYS = (*_REQUIRED, "embedding", "labels", "source", "provenance", "schema_version")
_LARGEST_VALUE = 1e15
_NOT_AN_EMBEDDING = "an embedding must be finite numbers, not all zero"
# The names of a mean and its covariance: in fadtk, in stable-audio-metrics and in FID's tools.
_STATISTICS = (("mu", "cov"), ("mu_ref", "sigma_ref"), ("mu", "sigma"))


@dataclass(frozen=True)
class EncoderName:
    """What made a set of vectors; None where its files do not say."""

    model: str | None = None
    checkpoint: str | None = None
    signature: str | None = None


def model_name(encoder: str) -> str:
    """Return the name that an encoder's embeddings and statistics have in fadtk's files."""
    return encoder.removeprefix("fadtk-")


@dataclass(eq=False)
class Corpus(Features):
    """One system's vectors, or only their mean and covariance, and what made them."""

    encoder: EncoderName = EncoderName()
    labels: list[dict[str, tuple[str, ...]]] = field(default_factory=list)


def clip_names(corpus: Corpus) -> list[str]:
    """Return the clip of each row. The rows of one clip are numbered ``#0``, ``#1``, …."""
    names = [re.sub(r"#\d+$", "", name) for name in corpus.ids]
    # A single array is numbered in that way too, but each of its rows is a source.
    return names if len(set(names)) > 1 else corpus.sources


def _checked_vectors(given: Any) -> NDArray[np.float64]:
    """Return rows of finite numbers in double precision."""
    try:
        vectors = np.atleast_2d(np.asarray(given, np.float64))
    except OverflowError:
        raise InputError(_NOT_AN_EMBEDDING) from None
    if vectors.ndim != 2 or not vectors.size or vectors.shape[1] > limits.EMBEDDING_DIMENSIONS:
        raise InputError(
            f"expected rows of 1 to {limits.EMBEDDING_DIMENSIONS} numbers, found shape "
            f"{vectors.shape}"
        )
    if not max(vectors.max(), -vectors.min()) < _LARGEST_VALUE or not vectors.any(axis=1).all():
        raise InputError(_NOT_AN_EMBEDDING)
    return vectors


def _row(record: dict[str, Any]) -> tuple[dict[str, str], EncoderName, NDArray[np.float64], Any]:
    refuse_unknown_keys(record, _KEYS)
    check_version(record.get("schema_version", SCHEMA_VERSION), SCHEMA_VERSION)
    texts = {key: rules.checked(record, key, rules.non_blank) for key in _REQUIRED}
    labels = rules.checked(record, "labels", lambda given: rules.labels(given or {}))
    numbers, provenance = record.get("embedding"), record.get("provenance")
    if not isinstance(numbers, list) or not set(map(type, numbers)) <= {int, float}:
        raise InputError('"embedding" must be a list of numbers')
    facts = provenance if isinstance(provenance, dict) else {}
    signature = str(facts["signature"]) if "signature" in facts else None
    texts["sha256"] = str(facts.get("audio_sha256") or "")
    texts["source"] = str(record.get("source") or texts["id"])
    encoder = EncoderName(texts["embedding_model"], texts["checkpoint"], signature)
    return texts, encoder, _checked_vectors(numbers), labels


def read_embeddings(path: StrPath) -> dict[str, Corpus]:
    """Return each system's corpus from JSON Lines. All rows must come from one encoder."""
    errors: list[InputError] = []
    corpora: dict[str, Corpus] = {}
    rows: dict[str, bytearray] = {}
    seen: set[str] = set()
    first: dict[str, object] = {}
    for line, record in iter_records(path, errors):
        try:
            texts, encoder, vector, labels = _row(record)
            made = {**vars(encoder), "number of dimensions": vector.size}
            first = first or made
            if key := next((key for key in made if made[key] != first[key]), None):
                raise InputError(
                    f"mixed encoders: the {key} is {quoted(made[key], 200)} here and "
                    f"{quoted(first[key], 200)} in the first row; embed all clips alike"
                )
            if texts["id"] in seen:
                raise InputError(f"duplicate id {quoted(texts['id'])}")
        except InputError as error:
            errors.append(InputError(error.cause, path, line))
            continue
        seen.add(texts["id"])
        corpus = corpora.setdefault(texts["system"], Corpus(vector, encoder=encoder))
        corpus.ids.append(texts["id"])
        corpus.sources.append(texts["source"])
        corpus.labels.append(labels)
        corpus.sha256s.append(texts["sha256"] or None)
        rows.setdefault(texts["system"], bytearray()).extend(vector.tobytes())
    if errors:
        raise InputErrors(errors)
    if not corpora:
        raise InputError("is empty; expected one JSON object per line", path)
    for name, corpus in corpora.items():
        corpus.vectors = np.frombuffer(rows[name]).reshape(len(corpus.ids), -1)
    return corpora


def array_corpus(array: Any, name: str) -> Corpus:
    """Return the corpus of one array, in which each row is a clip."""
    return _corpus_of({name: _checked_vectors(array)}, EncoderName(), one_source_each=False)


def _corpus_of(arrays: dict[str, Any], encoder: EncoderName, *, one_source_each: bool) -> Corpus:
    """Return the rows of named arrays as one corpus."""
    if len({array.shape[1] for array in arrays.values()}) > 1:
        raise InputError("mixed encoders: the files differ in their number of dimensions")
    ids = [
        name if len(array) == 1 else f"{name}#{row}"
        for name, array in arrays.items()
        for row in range(len(array))
    ]
    sources = [name for name, array in arrays.items() for _ in array] if one_source_each else ids
    vectors = np.concatenate(list(arrays.values()))
    return Corpus(vectors, ids, sources, encoder=encoder, labels=[{}] * len(ids))


def _only(names: Iterable[str], model: str | None, path: Path) -> str:
    """Return the model to read. An empty name, which says nothing, will do for any."""
    listed = sorted(set(names))
    if model and model_name(model) in listed:
        return model_name(model)
    if listed == [""] or (model is None and len(listed) == 1):
        return listed[0]
    held = ", ".join(filter(None, listed))
    if model is None:
        raise InputError(f"holds the embeddings of {held}; choose one with --model", path)
    raise InputError(
        f"mixed encoders: this was made by fadtk's {held}, not by {quoted(model)}; use an "
        "encoder that it has, such as fadtk-vggish for vggish, or give audio in its place",
        path,
    )


def _statistics(mean: NDArray[Any], covariance: NDArray[Any], name: str, path: Path) -> Corpus:
    if not (
        {mean.dtype.kind, covariance.dtype.kind} <= set("fiu")
        and mean.ndim == 1
        and 0 < len(mean) <= limits.EMBEDDING_DIMENSIONS
        and covariance.shape == mean.shape * 2
        and max(np.abs(covariance).max(), np.abs(mean).max(), 0.0) < _LARGEST_VALUE
        and np.isfinite(mean).all()
    ):
        raise InputError(
            f"needs a finite mean of shape (d,) and a covariance of shape (d, d), found "
            f"{mean.shape} and {covariance.shape}",
            path,
        )
    spread = covariance.astype(float)
    # The tolerance allows for a covariance that was stored in half precision.
    slack = 1e-3 * np.abs(spread).max()
    if spread.diagonal().min() < -slack or np.abs(spread - spread.T).max() > slack:
        raise InputError(
            "its matrix is no covariance, which is symmetric and has no negative variance; "
            "save numpy.cov(embeddings, rowvar=False)",
            path,
        )
    return Corpus(
        np.zeros((0, len(mean))),
        statistics=(mean.astype(float), spread),
        encoder=EncoderName(name or None),
    )


def _from_archive(path: Path, model: str | None) -> Corpus:
    arrays = read_arrays(path)
    pairs = {}
    for key, mean in arrays.items():
        name, dot, last = key.rpartition(".")
        for other in (name + dot + second for first, second in _STATISTICS if first == last):
            if other in arrays:
                # stable-audio-metrics names its encoder only in the file's name.
                by_file = "openl3" if "openl3" in path.name.lower() else ""
                pairs[name or by_file] = mean, arrays[other]
    if not pairs:
        raise InputError(
            f"holds {', '.join(map(quoted, list(arrays)[:6])) or 'nothing'}, and no statistics; "
            "expected MODEL.mu with MODEL.cov, or mu_ref with sigma_ref",
            path,
        )
    name = _only(pairs, model, path)
    return _statistics(*pairs[name], name, path)


def _array_files(folder: Path) -> dict[str, Path]:
    names = list_files(folder, lambda file: file.suffix.lower() == ".npy")
    stems = [without_suffix(name) for name in names]
    keys = stems if len(set(stems)) == len(stems) else names
    return {key: folder / name for key, name in zip(keys, names, strict=True)}


def _model_folders(path: Path) -> dict[str, Path]:
    """Return the folders in which fadtk keeps each model's embeddings, else its statistics."""
    parents = [path / "stats", path / "embeddings"]
    if path.resolve().name in ("stats", "embeddings") and not any(path.glob("*.[nN][pP][yY]")):
        parents.append(path)
    return {
        folder.name: folder
        for parent in parents
        if parent.is_dir()
        for folder in sorted(parent.iterdir())
        if folder.is_dir() and not folder.name.startswith(".")
    }


def _from_folder(path: Path, model: str | None) -> Corpus:
    if folders := _model_folders(path):
        path = folders[_only(folders, model, path)]
    is_fadtk = bool(folders) or path.resolve().parent.name in ("embeddings", "stats")
    name = path.resolve().name if is_fadtk else ""
    if not (files := _array_files(path)):
        raise InputError("holds no .npy files; music-eval embed turns audio into embeddings", path)
    lowered = {key.lower(): file for key, file in files.items()}
    for keys in (keys for keys in _STATISTICS if set(keys) <= lowered.keys()):
        if len(files) > len(keys):
            raise InputError(
                f"holds {keys[0]}.npy and {keys[1]}.npy beside embeddings; "
                f"move those two to a folder of their own",
                path,
            )
        return _statistics(open_array(lowered[keys[0]]), open_array(lowered[keys[1]]), name, path)
    arrays = {key: _vectors_in(file) for key, file in files.items()}
    with located(path):
        return _corpus_of(arrays, EncoderName(name or None), one_source_each=True)


def _vectors_in(file: Path) -> NDArray[np.float64]:
    with located(file):
        return _checked_vectors(open_array(file))


def is_array_input(path: StrPath) -> bool:
    """Return whether `read_corpus`, rather than `read_embeddings`, is the reader for a path."""
    return Path(path).is_dir() or Path(path).suffix.lower() in (".npy", ".npz")


def read_corpus(path: Path, model: str | None = None) -> Corpus:
    """Return the corpus in a folder of .npy files, in one such file, or in stored statistics."""
    if path.is_dir():
        return _from_folder(path, model)
    if path.suffix.lower() == ".npz":
        return _from_archive(path, model)
    with located(path):
        return array_corpus(open_array(path), path.stem)
