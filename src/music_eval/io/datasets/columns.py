"""What the columns of a data set become: an id, a prompt, a few other fields, and labels."""

from __future__ import annotations

import contextlib
import json
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from music_eval.core import rules
from music_eval.core.declarations import builtin_fields
from music_eval.core.errors import InputError, quoted
from music_eval.core.evidence import Finding
from music_eval.core.packed import Damaged, Packed
from music_eval.core.records import Record
from music_eval.core.wording import joined
from music_eval.io.datasets.shard import Row

_PROMPTS = ("prompt", "caption", "text", "description", "txt")
# Other fields, such as "key" and "source", have names that data sets use for other things.
_NUMBERS = ("seed", "tempo_bpm")
_FIELDS = (*_NUMBERS, "lyrics", "negative_prompts", "expectations")
_WITH_LYRICS = ("transcript", "language")
MOST_LABEL_VALUES = 200
_LONGEST_LABEL = 80
# Among fewer rows, values that all differ may still be classes.
_ROWS_THAT_SHOW_AN_ID = 20

_Labels = tuple[tuple[str, tuple[str, ...]], ...]


def _whole(value: Any) -> Any:
    """Return 1999.0 as 1999: pandas stores whole numbers so if their column has a gap."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _label_values(value: Any) -> tuple[str, ...] | None:
    """Return a cell as label values; None if it is of a kind that no label holds."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(item is None or isinstance(item, str | Integral) for item in items):
        return None
    texts = [str(item).strip() for item in items if item is not None]
    return None if any(len(t) > _LONGEST_LABEL for t in texts) else tuple(filter(None, texts))


def _number_in(value: Any) -> Any:
    """Return a number that was stored as text, as tables made from CSV do; else the value."""
    with contextlib.suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float | str) and (value != value or value == ""))


def is_plain(value: Any) -> bool:
    """Return whether a cell holds text or numbers, such as a citation, rather than audio."""
    return isinstance(value, str | Real | Mapping | list)


class Rows:
    """Takes the rows of a data set, and then gives manifest lines.

    Only all rows together show which columns make labels: one that differs in most rows, such as
    a title, would give each case a group of its own.
    """

    def __init__(self) -> None:
        self._lines: deque[tuple[Record, _Labels]] = deque()
        self._ids: set[str] = set()
        self._values: dict[str, set[str]] = {}
        self._unused: set[str] = set()
        self._shared: dict[_Labels, _Labels] = {}

    def _id(self, row: Row, stated: Any) -> str:
        stated = str(stated) if isinstance(stated, str | Integral) else None
        names = filter(None, (name and name.strip() for name in (stated, row.key, row.place)))
        chosen = next((n for n in names if n not in self._ids), f"{row.place}#{len(self._ids)}")
        self._ids.add(chosen)
        return chosen

    def _labels(self, columns: Mapping[str, Any]) -> _Labels:
        labels = {}
        for column, value in columns.items():
            if not (name := rules.folded(column)) or name in self._unused:
                continue
            values, seen = _label_values(value), self._values.setdefault(name, set())
            seen.update(values or ())
            if values is None or len(seen) > MOST_LABEL_VALUES:
                self._unused.add(name)
            elif values:
                labels[name] = values
        key = tuple(labels.items())
        return self._shared.setdefault(key, key)

    def add(self, row: Row, more_fields: Collection[str] = ()) -> None:
        """Take a row. A value that its field refuses fails this case alone."""
        columns = {
            str(name): _whole(own) for name, own in row.columns.items() if not _is_blank(own)
        }
        line: Record = {"id": self._id(row, columns.pop("id", None)), Row.FIELD: row.audio}
        for name in (name for name in columns if name.lower() in _PROMPTS):
            if isinstance(value := columns[name], list) and value:  # several captions of one clip
                columns[name] = value[0]
        prompts = [n for p in _PROMPTS for n in columns if n.lower() == p]
        if prompt := next((name for name in prompts if isinstance(columns[name], str)), None):
            line["prompt"] = columns.pop(prompt)
        if not is_plain(columns.get("reference", "")):
            line["reference"] = columns.pop("reference")
        line.update({name: columns.pop(name) for name in more_fields if name in columns})
        if _number_in(columns.get("tempo_bpm")) == 0:  # how catalogues say that it is unknown
            del columns["tempo_bpm"]
        for name in (*_FIELDS, *(_WITH_LYRICS if "lyrics" in columns else ())):
            try:
                if name in columns:
                    value = columns.pop(name)
                    value = _number_in(value) if name in _NUMBERS else value
                    line[name] = builtin_fields()[name].parse(value, allow_data=False)
            except InputError as error:
                packed = row.audio if isinstance(row.audio, Packed) else Packed()
                cause = f"its {quoted(name)} {error.cause}"
                line[Row.FIELD] = Damaged(cause, packed.name, packed.container)
        if isinstance(columns.get("labels"), Mapping):
            columns.update(columns.pop("labels"))
        self._lines.append((line, self._labels(columns)))

    def _settle(self) -> None:
        if (count := len(self._lines)) >= _ROWS_THAT_SHOW_AN_ID:
            single = {name for name, values in self._values.items() if len(values) == count}
            self._unused |= single
        self._ids.clear()
        self._shared.clear()

    def lines(self) -> Iterator[Record]:
        """Yield the manifest lines, letting go of each."""
        self._settle()
        while self._lines:
            line, labels = self._lines.popleft()
            kept = {name: values for name, values in labels if name not in self._unused}
            yield {**line, "labels": kept}

    def findings(self) -> Iterator[Finding]:
        """Yield a notice of the columns that nothing took, once the lines were given."""
        if self._unused:
            names = joined([quoted(name) for name in sorted(self._unused)])
            message = (
                f"no field or label was made of {names}; a label needs short texts or whole "
                f"numbers that recur, and at most {MOST_LABEL_VALUES} different ones"
            )
            yield Finding("unused_columns", "notice", message)
