"""A metric's typed options."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Sequence
from typing import Any, Generic, TypeVar, overload

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.text import is_path

T = TypeVar("T")

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
_EXPECTED = {bool: "true or false", int: "an integer", float: "a finite number", str: "text"}


class Option(Generic[T]):
    """An option, declared as a class attribute and read as ``self.name``.

    Parameters
    ----------
    default : also fixes the type (bool, int, float or str), unless `type` is given
    meaning : one line for ``list-metrics --verbose``
    choices, minimum, above, maximum : what is allowed; `above` excludes its bound
    in_signature : False for what cannot move a number (a batch size), and for a path whose
        content `Metric.identity` hashes instead
    """

    def __init__(
        self,
        default: T,
        meaning: str,
        *,
        type: type | None = None,
        choices: Sequence[T] = (),
        minimum: float | None = None,
        above: float | None = None,
        maximum: float | None = None,
        in_signature: bool = True,
    ) -> None:
        self.default = default
        self.meaning = meaning
        self.type = type or (str if default is None else default.__class__)
        self.choices = tuple(choices)
        self.minimum, self.above, self.maximum = minimum, above, maximum
        self.in_signature = in_signature

    @overload
    def __get__(self, instance: None, owner: Any) -> Option[T]: ...
    @overload
    def __get__(self, instance: object, owner: Any) -> T: ...
    def __get__(self, instance: object, owner: Any) -> Option[T] | T:
        # A value that was set lives in the instance's dict, which Python consults first.
        return self if instance is None else self.default

    def parse(self, value: object, name: str) -> Any:
        """Return `value`, which may be command-line text, as this option's type."""
        if value is None and self.default is None:
            return None
        parsed = self._convert(value)
        fault = f"must be {_EXPECTED.get(self.type, self.type)}" if parsed is None else None
        fault = fault or self._out_of_range(parsed)
        if fault:
            hint = suggestion(str(value), map(str, self.choices))
            raise UsageError(f"{name} {fault}, found {quoted(value)}{hint}")
        return parsed

    def _convert(self, value: Any) -> Any:
        if self.type is bool:
            return value if isinstance(value, bool) else _BOOLEANS.get(str(value).lower())
        if self.type is str:
            return os.fspath(value) if is_path(value) else None
        accepted = numbers.Integral if self.type is int else numbers.Real
        if isinstance(value, bool) or not isinstance(value, str | accepted):
            return None
        try:
            number = self.type(value)
            return number if math.isfinite(number) else None
        except (ValueError, OverflowError):
            return None

    def _out_of_range(self, value: Any) -> str | None:
        if self.choices and value not in self.choices:
            return f"must be one of {', '.join(map(str, self.choices))}"
        if self.minimum is not None and value < self.minimum:
            return f"must be at least {self.minimum:g}"
        if self.above is not None and value <= self.above:
            return f"must be above {self.above:g}"
        if self.maximum is not None and value > self.maximum:
            return f"must be at most {self.maximum:g}"
        return None
