"""JAMS, the JSON format in which one file holds a piece's annotations for many tasks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import parse_json
from music_eval.core.records import Fields
from music_eval.io.headings import Heading, Schema, roles_by_word
from music_eval.io.rows import Layout, Rows

# Task → the namespaces that serve it, in order of preference.
_NAMESPACES = {
    "beat": ("beat", "beat_position"),
    "downbeat": ("beat_position", "beat"),
    "onset": ("onset",),
    "tempo": ("tempo",),
    "key": ("key_mode",),
    "chord": ("chord", "chord_harte"),
    "segment": ("segment_(?!salami_(upper|lower)).*", "segment_salami_upper", ".*segment.*"),
    "melody": ("pitch_contour", "pitch_hz", "pitch_midi"),
    "multipitch": ("pitch_contour", "pitch_hz", "pitch_midi"),
    "notes": ("note_midi", "note_hz", "pitch_midi", "pitch_hz"),
}
# In these tasks, one annotator's annotations are the voices or strings of one piece.
_JOINED_TASKS = ("notes", "multipitch")
_MOST_LISTED = 12


@dataclass(frozen=True)
class _Annotation:
    position: int  # counted from 0 among the file's annotations of this task
    namespace: str
    annotator: tuple[str, ...]
    source: str
    level: str
    observations: Sequence[Mapping[str, object]]

    def __str__(self) -> str:
        facts = (self.namespace, *self.annotator, self.source, self.level and f"level={self.level}")
        return f"{self.position} ({', '.join(fact[:40] for fact in facts if fact)})"

    def fits(self, wish: str) -> bool:
        key, _, value = (part.strip().casefold() for part in wish.rpartition("="))
        facts = {
            "index": [str(self.position)],
            "namespace": [self.namespace],
            "annotator": self.annotator,
            "source": [self.source],
            "level": [self.level],
        }
        keys = [key] if key else ["index"] if value.isdecimal() else list(facts)
        return any(value == fact.casefold() for name in keys for fact in facts.get(name, ()))


def is_jams(text: str) -> bool:
    """Return whether a text is JSON of objects, of which JAMS is the one kind that is read."""
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def _object(value: Any) -> Mapping[str, object]:
    return value if isinstance(value, Mapping) else {}


def _observations(data: Any) -> Sequence[Mapping[str, object]]:
    """Return a list of observations. Dense namespaces store them as parallel lists."""
    if isinstance(data, Mapping) and all(isinstance(column, list) for column in data.values()):
        if len(set(map(len, data.values()))) <= 1:
            return [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    elif isinstance(data, list) and all(isinstance(item, Mapping) for item in data):
        return data
    raise InputError('an annotation\'s "data" must list observations with "time" and "value"')


def _annotations(entries: Sequence[Fields]) -> Iterator[_Annotation]:
    """Yield each annotation, and each level of a hierarchy as one of its own."""
    position = 0
    for entry in entries:
        about = _object(entry.get("annotation_metadata"))
        annotator = about.get("annotator")
        names = annotator.values() if isinstance(annotator, Mapping) else [annotator]
        who = tuple(str(name) for name in names if name not in (None, ""))
        levels: dict[str, list[Fields]] = {}
        for observation in _observations(entry.get("data")):
            level = _object(observation.get("value")).get("level", "")
            levels.setdefault(str(level), []).append(observation)
        for level, own in sorted(levels.items()) or [("", [])]:
            source = str(about.get("data_source") or "")
            yield _Annotation(position, entry["namespace"], who, source, level, own)
            position += 1


def _rank(namespace: object, task: str) -> int | None:
    patterns = enumerate(_NAMESPACES[task])
    return next((at for at, pattern in patterns if re.fullmatch(pattern, str(namespace))), None)


def _listed(annotations: Sequence[_Annotation]) -> str:
    shown = "; ".join(map(str, annotations[:_MOST_LISTED]))
    return shown + ("; …" if len(annotations) > _MOST_LISTED else "")


def _choose(document: Any, task: str, layout: Layout) -> tuple[list[_Annotation], str]:
    """Return the annotations to read, and a sentence on the choice if there was one."""
    entries = _object(document).get("annotations")
    if not isinstance(entries, list) or not all(isinstance(e, Mapping) for e in entries):
        raise InputError(
            'is JSON but not JAMS: it has no list of "annotations"; save its rows as CSV, '
            "under a header"
        )
    found = list(_annotations([e for e in entries if _rank(e.get("namespace"), task) is not None]))
    if not found:
        held = ", ".join(dict.fromkeys(str(entry.get("namespace")) for entry in entries))
        raise InputError(f"has no annotation for {task}; its namespaces are: {held or 'none'}")
    option = f"{layout.option_prefix}select"
    wishes = [wish for wish in layout.select.split(",") if wish.strip()]
    fitting = [one for one in found if all(map(one.fits, wishes))]
    if not fitting:
        raise InputError(
            f"no annotation fits {option}={quoted(layout.select)}; it has {_listed(found)}"
        )
    first = min(fitting, key=lambda one: (not one.observations, _rank(one.namespace, task)))
    chosen = [first]
    if task in _JOINED_TASKS:
        alike = (first.namespace, first.annotator)
        chosen = [one for one in fitting if (one.namespace, one.annotator) == alike]
    if len(fitting) == 1:
        return chosen, ""
    others = [one for one in fitting if all(one is not own for own in chosen)]
    # An estimate may have been added to a copy of its reference. Strings are told by their numbers.
    are_parts = wishes or len(chosen) == 1 or all(one.source.isdecimal() for one in chosen)
    if layout.must_select and (not are_parts or any(one.observations for one in others)):
        raise InputError(
            f"has several annotations that could be the estimate: {_listed(fitting)}; "
            f"choose one in {option}"
        )
    passed_over = f", and not {_listed(others)}" if others else " together"
    return chosen, f"reads annotation {_listed(chosen)}{passed_over}; {option} chooses"


def _cell(value: Any) -> str:
    if isinstance(value, Mapping):
        if isinstance(frequency := value.get("frequency"), int | float):
            # mir_eval marks an unvoiced frame by the sign of its frequency.
            return str(abs(frequency) if value.get("voiced", True) else -abs(frequency))
        value = value.get("position", value.get("label"))
    return "" if value is None else str(value)


def jams_rows(text: str, task: str, schema: Schema, layout: Layout) -> Rows:
    """Return the observations of the chosen annotation, as rows of a task's schema."""
    chosen, choice = _choose(parse_json(text), task, layout)
    unit = chosen[0].namespace.rpartition("_")[2]
    headings = [
        Heading("time", "s"),
        Heading("duration", "s"),
        Heading(unit if unit in ("hz", "midi") else "value"),
        Heading("confidence"),
    ]
    cells = [
        [
            _cell(observation.get("time")),
            _cell(observation.get("duration") or 0),
            _cell(observation.get("value")),
            _cell(observation.get("confidence")),
        ]
        for annotation in chosen
        for observation in annotation.observations
    ]
    lines: list[int | None] = [None] * len(cells)
    rows = Rows(schema, layout, lines, cells, roles_by_word(headings, schema), headings)
    if choice:
        rows.remark("chosen", choice)
    return rows
