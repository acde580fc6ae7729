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
_TOLERANCE = "duration_tolerance_seconds"
_DEFAULT_TOLERANCE_SECONDS = 0.25
_DURATION_ERROR = "integrity.duration_error_seconds"
_WAVEFORM_CODES = ("reference_correlation_limit", "reference_nrmse_limit")


@dataclass(frozen=True)
class _Named:
    path: str
    operator: str
    code: str
    least: float = 0
    most: float = math.inf
    whole: bool = False


_NAMED = {
    _DURATION: _Named(_DURATION_ERROR, "<=", "duration_mismatch"),
    _TOLERANCE: _Named(_DURATION_ERROR, "<=", "duration_mismatch"),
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
        "pairwise.reference_waveform_correlation", ">=", _WAVEFORM_CODES[0], -1, 1
    ),
    "max_reference_nrmse": _Named("pairwise.reference_nrmse", "<=", _WAVEFORM_CODES[1]),
}
NAMES = tuple(_NAMED)


def check_named(name: str, value: object) -> None:
    """Raise `UsageError` unless `value` suits the named expectation. Null means absent."""
    rule = _NAMED[name]
    if value is None and name != _TOLERANCE:
        return
    number: Any = value
    if (
        not is_number(value)
        or (rule.whole and not isinstance(value, int))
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
    limits = {name: expectations[name] for name in _NAMED if expectations.get(name) is not None}
    tolerance = limits.pop(_TOLERANCE, _DEFAULT_TOLERANCE_SECONDS)
    if _DURATION in limits:
        limits[_DURATION] = tolerance
    return [
        Gate(_NAMED[name].path, _NAMED[name].operator, limit, code=_NAMED[name].code)
        for name, limit in limits.items()
    ]


def with_duration_error(metrics: dict[str, Any], expectations: Mapping[str, Any]) -> dict[str, Any]:
    """Add the one value that depends on an expectation, so that evidence can be cached without."""
    integrity, expected = metrics.get("integrity", {}), expectations.get(_DURATION)
    if expected is None or _DURATION not in integrity:
        return metrics
    # Rounded so that 4.1 s meets 4 ± 0.1 s, as it does on paper.
    error = round(abs(integrity[_DURATION] - expected), 12)
    return {**metrics, "integrity": {**integrity, "duration_error_seconds": error}}


def unmeasured_code(gate: Gate) -> str | None:
    """Return the code, shared by both waveform gates, for waveforms that cannot be compared."""
    return "reference_waveform_incompatible" if gate.code in _WAVEFORM_CODES else None
