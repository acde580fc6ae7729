"""The field ``generation``: what `generate`, or a user's own loop, recorded of a take."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from music_eval.core import rules
from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import check_version, is_number, refuse_unknown_keys
from music_eval.core.records import Fields, Record

RECORD_VERSION = 1
# Takes that differ by less, 40 dB below their level, differ only as a GPU's sums do.
SAME_TAKE = 0.01


def _at_least_zero(value: Any) -> float:
    if not is_number(value) or value < 0:
        raise InputError(f"must be a number of at least 0, found {quoted(value)}")
    return float(value)


def _count(value: object) -> int:
    return int(rules.positive(rules.integer(value)))


def _chunks(value: Any) -> list[list[float]]:
    rows = value if isinstance(value, list | tuple) else []
    if rows and all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
        rows = [list(map(_at_least_zero, row)) for row in rows]
        if all(a[0] <= b[0] and a[1] <= b[1] for a, b in pairwise(rows)):
            return rows
    raise InputError("must be rising pairs of when a chunk came and where its audio ends")


_RULES = {
    "schema_version": rules.integer,
    "seconds": _at_least_zero,
    "concurrency": _count,
    "attempts": _count,
    "chunks": _chunks,
    "repeat_difference": _at_least_zero,
    "same_as": rules.non_blank,
    "retried_after": rules.any_text,
    "error": rules.non_blank,
}


def generation_record(value: object) -> Record:
    """The rule of the field ``generation``."""
    given = rules.json_object(value)
    check_version(given.get("schema_version", RECORD_VERSION), RECORD_VERSION)
    refuse_unknown_keys(given, list(_RULES))
    if not given.keys() & {"seconds", "error"}:
        raise InputError('needs "seconds", or an "error"')
    return {key: rules.checked(given, key, _RULES[key]) for key in given}


def seed_fault(record: Fields) -> str | None:
    """Return how a take failed to follow its seed, if it was checked and did."""
    if (difference := record.get("repeat_difference", 0.0)) > SAME_TAKE:
        return f"the same seed gave another take, which differs by {difference:.0%} of its level"
    if "same_as" in record:
        return f"another seed gave the same audio, in {quoted(record['same_as'])}"
    return None
