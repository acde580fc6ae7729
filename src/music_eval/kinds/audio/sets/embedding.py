"""`embed`: from folders or a manifest to embeddings that say where they come from."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import UsageError, quoted
from music_eval.core.files import write_records
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath
from music_eval.kinds.audio.sets.commands import Embed
from music_eval.kinds.audio.sets.encoded import load_encoder
from music_eval.kinds.audio.sets.encoders import Encoder
from music_eval.kinds.audio.sets.stored import SCHEMA_VERSION
from music_eval.reports.report import Report
from music_eval.run.catalog import Catalog, options_of
from music_eval.run.discovery import Gathered
from music_eval.run.evaluation import evaluate
from music_eval.run.sources import gather_cases


@dataclass(frozen=True)
class Embedded:
    """A run of an encoder. It is false if it has `failures`: cases that gave no vector, and why."""

    report: Report
    encoder: str

    def __bool__(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> dict[str, str]:
        rows = (row for row, status in enumerate(self.report.columns.statuses) if status == "fail")
        failed = (self.report.results[row] for row in rows)
        return {result["id"]: result["findings"][0]["message"] for result in failed}

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield the lines of an embeddings file."""
        entry = self.report.head["metrics"][self.encoder]
        facts = entry["provenance"]
        weights = (os.path.basename(facts.get("checkpoint_name", "")), facts.get("checkpoint"))
        checkpoint = "@".join(filter(None, weights))
        for result in (result for result in self.report.results if result["status"] != "fail"):
            labels = dict(result["labels"])
            system, vectors = labels.pop("system")[0], result["metrics"][self.encoder]["vectors"]
            numbered = entry["options"]["pooling"] == "window" or len(vectors) > 1
            for number, vector in enumerate(vectors):
                yield {
                    "schema_version": SCHEMA_VERSION,
                    "id": result["id"] + (f"#{number}" if numbered else ""),
                    "system": system,
                    "source": result["source"],
                    "labels": labels,
                    "embedding_model": self.encoder,
                    "checkpoint": checkpoint or f"version {entry['version']}",
                    "provenance": {
                        "signature": entry["signature"],
                        "pooling": entry["options"]["pooling"],
                        "audio_sha256": result["inputs"]["audio"]["sha256"],
                        **facts,
                    },
                    "embedding": [float(f"{value:.8g}") for value in vector],
                }


def _cases(name: str, given: Sequence[Case]) -> Iterator[Case]:
    for case in given:
        system = case.labels.get("system", (name,))
        fields = {"audio": case.get("audio"), "source": case.source}
        if "audio" not in case:
            raise UsageError(f'case {quoted(case.id)} has no "audio" to embed')
        yield replace(
            case,
            id=f"{name}/{case.id}",
            fields=fields,
            labels={**case.labels, "system": system},
            expectations={},
        )


@takes(Embed)
def embed(
    systems: Mapping[str, Any] | StrPath,
    encoder: str | Encoder = "clap",
    *,
    options: Mapping[str, Any] | None = None,
    output: StrPath | None = None,
    config: StrPath | bool | None = None,
    **execution: Any,
) -> Embedded:
    """Embed audio, and write JSON Lines for `compare_distributions` to `output`.

    Parameters
    ----------
    systems : name → a folder, a manifest or whatever `evaluate` takes; or one manifest. A
        case's ``system`` label, if it has one, names its system.
    encoder : clap, muq, audiobox, a plugin's name, or an `Encoder`
    options : of the encoder, such as ``{"pooling": "window", "device": "cuda"}``
    output : the JSON Lines file to write; by default nothing is written
    config : a project file, as for `evaluate`
    execution : `jobs`, `cache` and the other keywords of `evaluate` that say how to run

    Returns
    -------
    `Embedded`, whose `rows` are the lines of that file and whose `failures` gave none.

    Raises
    ------
    MusicEvalError : for an unknown encoder or option, or a case without audio
    """
    model = load_encoder(encoder)
    named = (
        systems if isinstance(systems, Mapping) else {Path(os.path.abspath(systems)).stem: systems}
    )
    found = {name: gather_cases(source, None, Catalog()) for name, source in named.items()}
    cases = [case for name, system in found.items() for case in _cases(name, system.cases)]
    gathered = Gathered(cases, [file for system in found.values() for file in system.skipped])
    report = evaluate(
        gathered, metrics=[model], options=options_of(model.name, options), **execution
    )
    embedded = Embedded(report, model.name)
    if output is not None and len(embedded.failures) < len(cases):
        write_records(output, embedded.rows())
    return embedded
