"""The options that say how a text file of notes or annotations is laid out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from music_eval.core.case import Case
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.io.rows import Layout

_SIDES = ("reference", "estimate")
_MEANINGS = {
    "time_unit": "the unit of the {}'s times: s, cs, ms, or a rate such as 44100Hz",
    "columns": "names for the {}'s columns, joined by commas; - passes one over",
    "select": "which annotation of a JAMS {} to read: its index, namespace or annotator",
}


def _option(side: str, name: str) -> Option[str]:
    # `identity` signs it once it is set, so that runs from before it existed still compare.
    return Option(getattr(Layout(), name), _MEANINGS[name].format(side), in_signature=False)


class ReadsLayouts(Metric):
    """A metric that reads a reference and an estimate, each with a `Layout` of its own."""

    reference_time_unit = _option("reference", "time_unit")
    estimate_time_unit = _option("estimate", "time_unit")
    reference_columns = _option("reference", "columns")
    estimate_columns = _option("estimate", "columns")
    reference_select = _option("reference", "select")
    estimate_select = _option("estimate", "select")

    def layout(self, side: str) -> Layout:
        stated = {name: getattr(self, f"{side}_{name}") for name in _MEANINGS}
        prefix = f"{self.name}.{side}_"
        return Layout(**stated, option_prefix=prefix, must_select=side == "estimate")

    def reads_sides_apart(self) -> bool:
        return any(
            getattr(self, f"reference_{name}") != getattr(self, f"estimate_{name}")
            for name in ("columns", "select")
        )

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        for side in _SIDES:
            self.layout(side).check()

    def identity(self) -> Mapping[str, str]:
        options = ReadsLayouts.declared_options()
        return {
            name: getattr(self, name)
            for name, option in options.items()
            if getattr(self, name) != option.default
        }
