"""What one pass over a report's results tells its writers, beyond the numeric columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from music_eval.core.measure import Measure
from music_eval.core.outcome import FindingData
from music_eval.reports.shapes import CaseResult, CheckedGate

SEVERITIES = ("failure", "warning", "notice")
_MOST_EXAMPLES = 20
_MOST_FACET_VALUES = 12


def all_gates(result: CaseResult) -> list[CheckedGate]:
    """Return what a case's own gates, and those of its run, made of it."""
    return [*result.get("gates", ()), *result.get("run_gates", ())]


def all_findings(result: CaseResult) -> list[FindingData]:
    """Return a case's failures, then its warnings, then its notices.

    A file that cannot be read is told once, and not again for each gate that it leaves unchecked.
    """
    listed = [*result["findings"], *result.get("notices", ())]
    if len(listed) < 2:
        return listed
    causes = tuple(
        f"cannot be checked: {f['message']}" for f in listed if f["severity"] == "failure"
    )
    listed = [found for found in listed if not found["message"].endswith(causes)]
    return sorted(listed, key=lambda found: SEVERITIES.index(found["severity"]))


@dataclass
class FindingKind:
    """The cases with one kind of finding. `examples` are the first few, as (id, message)."""

    severity: str
    source: str
    code: str
    rows: list[int] = field(default_factory=list)
    examples: list[tuple[str, str]] = field(default_factory=list)

    @property
    def cases(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return f"{self.source}:{self.code}"


def _value_at(nested: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        nested = nested.get(key) if isinstance(nested, dict) else None
    return nested


class Survey:
    """Findings by kind, and what else pages filter by.

    Attributes
    ----------
    kinds : failures first, and within a level the most frequent first
    judged : per case, whether any gate applied to it
    facets : path → value → rows, for text measures that take a few values
    gates : the gates that the cases' own expectations set
    fields : the file fields that some case has
    """

    def __init__(self, results: Iterable[CaseResult], declarations: Mapping[str, Measure]) -> None:
        self._kinds: dict[tuple[str, str, str], FindingKind] = {}
        self._keys = {
            path: path.split(".")
            for path, measure in declarations.items()
            if measure.type is str and not measure.setting
        }
        self._values: dict[str, dict[str, list[int]]] = {path: {} for path in self._keys}
        self.judged: list[bool] = []
        self.fields: set[str] = set()
        self.gates: dict[str, None] = {}
        for row, result in enumerate(results):
            self._count_findings(row, result)
            self._note_values(row, result)
            self.gates.update(dict.fromkeys(gate["gate"] for gate in result.get("gates", ())))
            self.judged.append(any(gate["outcome"] != "inapplicable" for gate in all_gates(result)))
            self.fields.update(address.partition(".")[0] for address in result["inputs"])
        self.kinds = sorted(
            self._kinds.values(), key=lambda kind: (SEVERITIES.index(kind.severity), -kind.cases)
        )
        self.facets = {path: rows for path, rows in self._values.items() if len(rows) > 1}

    def _count_findings(self, row: int, result: CaseResult) -> None:
        messages: dict[tuple[str, str, str], list[str]] = {}
        for found in all_findings(result):
            texts = messages.setdefault((found["severity"], found["source"], found["code"]), [])
            texts.append(found["message"])
        for key, texts in messages.items():
            kind = self._kinds.setdefault(key, FindingKind(*key))
            kind.rows.append(row)
            # A case can fail several gates, and each matters. Of milder findings, one will do.
            shown = texts if kind.severity == "failure" else texts[:1]
            room = _MOST_EXAMPLES - len(kind.examples)
            kind.examples += [(result["id"], text) for text in shown[:room]]

    def texts(self, result: CaseResult) -> list[str]:
        """Return a case's measures that are text, such as a model's reply."""
        found = (_value_at(result["metrics"], keys) for keys in self._keys.values())
        return [text for text in found if isinstance(text, str)]

    def _note_values(self, row: int, result: CaseResult) -> None:
        for path, rows in list(self._values.items()):
            value = _value_at(result["metrics"], self._keys[path])
            if value is not None:
                rows.setdefault(str(value), []).append(row)
            if len(rows) > _MOST_FACET_VALUES:
                del self._values[path]
