"""The protocol of a set metric that finds which cases repeat earlier ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from music_eval.core.measure import Measure
from music_eval.core.set_metric import SetMetric

OF = Measure(
    "of", "the id of the earliest case that this one repeats", type=str, title="Duplicate of"
)
REPEAT_CODE = "duplicate"


class RepeatMetric(SetMetric):
    """Subclass this, declare `OF` among the measures, and write `features` and `originals`.

    `originals` sees the whole run once. The runner then gives each case ``of``, and `reduce`
    gets one number for each case, which is the same for all that repeat one another.
    """

    minimum_cases = 1

    def originals(self, cases: Sequence[NDArray[Any]]) -> Sequence[int]:
        """Return, for each case's features, the position of the earliest that it repeats.

        A case that repeats none gets its own position.
        """
        raise NotImplementedError

    def computed_paths(self) -> list[str]:
        return [path for path in self.measures_by_path if path != OF.path]

    def set_faults(self) -> list[str]:
        return [fault for fault in super().set_faults() if not fault.startswith(f'"{OF.path}"')]
