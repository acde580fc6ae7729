"""Numbers that a case brings with it, such as the memory that its model used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, value_or_missing
from music_eval.core.gates import Gate
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric


class Values(Metric):
    """The numbers under a case's ``values``, which are gated and compared like any measure.

    They are taken as given, and music-eval does not know which way is better.
    """

    name, version = "values", "1"
    # It covers every case, so that one without values cannot slip past a gate.
    needs, reads, codes = (), ("values",), ()
    measures = (Measure("{name}", "a number that the manifest gives", title="Value"),)

    def measure(self, case: Case) -> Iterator[Evidence]:
        for name, value in case.get("values", {}).items():
            yield value_or_missing(name, value, "the manifest gives null")

    def named_instances(self, case: Case) -> Iterable[str]:
        return list(case.get("values", ()))

    def why_absent(self, case: Case, path: str) -> str | None:
        if "*" in path and Gate(path, ">=", 0).instances(case.get("values", ())):
            return None
        if path == "*":
            return 'the case has no "values"'
        return f'the case has no "{path}" under "values"'
