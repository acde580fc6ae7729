"""Expectations with names of their own, such as ``max_dropout_seconds``."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from music_eval.core.errors import UsageError, quoted
from music_eval.core.gates import Gate
from music_eval.core.json_input import is_number

_DURATION = "duration_seconds"
TOLERANCE = "duration_tolerance_seconds"
DEFAULT_TOLERANCE_SECONDS = 0.25
_DURATION_ERROR = "integrity.duration_error_seconds"
_INCOMPATIBLE = "reference_waveform_incompatible"


@dataclass(frozen=True)
class _Named:
    path: str
    operator: str
    code: str
    least: float = 0
    most: float = math.inf
    whole: bool = False
    unmeasured_code: str | None = None


_NAMED = {
    _DURATION: _Named(_DURATION_ERROR, "<=", "duration_mismatch"),
    TOLERANCE: _Named(_DURATION_ERROR, "<=", "duration_mismatch"),
    "sample_rate": _Named("integrity.sample_rate", "==", "sample_rate_mismatch", 1, whole=True),
    "channels": _Named("integrity.channels", "==", "channel_mismatch", 1, whole=True),
    "max_clipped_ratio": _Named("integrity.clipped_sample_ratio", "<=", "clipping_limit", most=1),
    "max_silent_window_ratio": _Named(
        "integrity.silent_window_ratio", "<=", "silence_ratio_limit", most=1
    ),
    "max_dropout_seconds": _Named("integrity.longest_dropout_seconds", "<=", "dropout_limit"),
    "max_reference_duration_delta_seconds": _Named(
        "pairwise.reference_duration_delta_seconds", "<=", "reference_duration_delta_limit"
    ),
    "min_reference_waveform_correlation": _Named(
        "pairwise.reference_waveform_correlation",
        ">=",
        "reference_correlation_limit",
        -1,
        1,
        unmeasured_code=_INCOMPATIBLE,
    ),
    "max_reference_nrmse": _Named(
        "pairwise.reference_nrmse", "<=", "reference_nrmse_limit", unmeasured_code=_INCOMPATIBLE
    ),
}
NAMES = tuple(_NAMED)


def _check(name: str, value: object) -> None:
    """Raise `UsageError` unless `value` suits the named expectation. Null means absent."""
    rule = _NAMED[name]
    if value is None and name != TOLERANCE:
        return
    number: Any = value
    if (
        not is_number(value)
        or (rule.whole and number != int(number))
        or not rule.least <= number <= rule.most
    ):
        span = (
            f"of at least {rule.least}"
            if rule.most == math.inf
            else f"from {rule.least} to {rule.most}"
        )
        kind = "an integer" if rule.whole else "a number"
        raise UsageError(f'"{name}" must be {kind} {span}, found {quoted(value)}')


def named_gates(expectations: Mapping[str, Any]) -> list[Gate]:
    """Return the gates behind a case's named expectations, in their fixed order."""
    for name in expectations.keys() & _NAMED.keys():
        _check(name, expectations[name])
    limits = {name: expectations[name] for name in _NAMED if expectations.get(name) is not None}
    tolerance = limits.pop(TOLERANCE, DEFAULT_TOLERANCE_SECONDS)
    if _DURATION in limits:
        limits[_DURATION] = tolerance
    rules = ((_NAMED[name], limit) for name, limit in limits.items())
    return [
        Gate(rule.path, rule.operator, limit, None, rule.code, rule.unmeasured_code)
        for rule, limit in rules
    ]


def idle_tolerance(expectations: Mapping[str, object]) -> list[str]:
    """Return the words for a tolerance that has no duration to apply to."""
    if expectations.get(TOLERANCE) is None or expectations.get(_DURATION) is not None:
        return []
    return [f'"{TOLERANCE}" checks nothing without "{_DURATION}"; add that, or remove it']
