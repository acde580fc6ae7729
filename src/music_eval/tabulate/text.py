"""A paper's table as it is printed: on the page, in Markdown and in LaTeX."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from music_eval.compare.deltas import SIGNIFICANT
from music_eval.core.measure import Measure
from music_eval.reports.latex import Latex, escape_latex, latex_table
from music_eval.reports.markdown import escape, escape_whole, table_head
from music_eval.reports.sections import DataTable, format_estimate

BEST, TIED, WORSE, UNTESTED = "best", "tied", "worse", "untested"
_ARROWS = {"higher": " ↑", "lower": " ↓", "neither": ""}

Record = Mapping[str, Any]


@dataclass(frozen=True)
class _Cell:
    value: str
    standing: str | None
    marks: str
    interval: str
    count: str

    def plain(self) -> str:
        sign = {BEST: " ★", TIED: " ≈"}.get(self.standing or "", "")
        return " ".join(filter(None, [self.value + self.marks + sign, self.interval, self.count]))

    def markdown(self) -> str:
        stars = {BEST: "**", TIED: "*"}.get(self.standing or "", "")
        value = f"{stars}{escape(self.value)}{stars}{self.marks}"
        return " ".join(filter(None, [value, escape(self.interval), self.count]))

    def latex(self) -> Latex:
        value = escape_latex(self.value)
        if self.standing == BEST:
            value = rf"{{\boldmath\textbf{{{value}}}}}"
        elif self.standing == TIED:
            value = rf"\underline{{{value}}}"
        marks = rf"\textsuperscript{{{escape_latex(self.marks)}}}" if self.marks else ""
        rest = [rf"{{\scriptsize {escape_latex(t)}}}" for t in (self.interval, self.count) if t]
        # What stands under the value costs no width, which a paper's column has little of.
        lines = r"\\".join([value + marks, *rest])
        return Latex(
            rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{lines}\end{{tabular}}" if rest else lines
        )


@dataclass(frozen=True)
class TableText:
    """The table's content, and how it is to be printed.

    Attributes
    ----------
    rows : a system's name → its record for each of `measures`
    digits : path → decimals; a measure without an entry shows what its interval supports
    samples : path → what its n counts, where that is not cases
    recipes : how each metric was run, in words
    warnings : sentences that the caption must carry
    """

    rows: Mapping[str, Sequence[Record]]
    measures: Mapping[str, Measure]
    baseline: str
    digits: Mapping[str, int]
    intervals: bool
    samples: Mapping[str, str]
    recipes: Sequence[str]
    warnings: Sequence[str]

    def _records(self) -> list[Record]:
        return [record for records in self.rows.values() for record in records]

    def _count(self, name: str) -> int | None:
        counts = [r["n"] for r in self.rows[name] if r["measure"] not in self.samples]
        return max(counts, default=0) or None

    def _decimals(self, path: str) -> int | None:
        """Return a column's decimals: enough for two digits of its narrowest interval's width."""
        if path in self.digits:
            return self.digits[path]
        texts = []
        for record in self._records():
            if record["measure"] == path and record["mean"] is not None:
                width = (record["ci95_high"] or 0) - (record["ci95_low"] or 0)
                texts.append(format_estimate(record["mean"], [0, width / 10]))
        if any("e" in text for text in texts):
            return None
        return max((len(text.partition(".")[2]) for text in texts), default=0)

    def _cell(self, record: Record, decimals: int | None) -> _Cell | None:
        if record["mean"] is None:
            return None

        def shown(number: float) -> str:
            if decimals is None:
                return f"{number:.3g}".replace("-", "−")
            return f"{round(number, decimals) + 0.0:.{decimals}f}".replace("-", "−")

        marks = "†" if record["verdict"] in SIGNIFICANT else ""
        marks += "‡" if record["standing"] == UNTESTED else ""
        has_interval = self.intervals and record["ci95_low"] != record["ci95_high"]
        interval = (
            f"[{shown(record['ci95_low'])}, {shown(record['ci95_high'])}]" if has_interval else ""
        )
        count = ""
        if record["missing"]:
            count = f"(n = {record['n']}, {record['missing']} missing)"
        elif record["measure"] not in self.samples and record["n"] != self._count(record["system"]):
            count = f"(n = {record['n']})"
        return _Cell(shown(record["mean"]), record["standing"], marks, interval, count)

    def _cells(self) -> list[tuple[str, int | None, list[_Cell | None]]]:
        decimals = {path: self._decimals(path) for path in self.measures}
        return [
            (name, self._count(name), [self._cell(r, decimals[r["measure"]]) for r in records])
            for name, records in self.rows.items()
        ]

    def _heads(self) -> list[str]:
        first = next(iter(self.rows.values()))
        return [
            "System",
            "n",
            *(
                record["title"] + (f" ({m.unit})" if m.unit else "") + _ARROWS[m.direction]
                for record, m in zip(first, self.measures.values(), strict=True)
            ),
        ]

    def _sample_sizes(self) -> str:
        counts: dict[str, set[int]] = {"cases": {n for s in self.rows if (n := self._count(s))}}
        for record in self._records():
            if record["measure"] in self.samples and record["n"]:
                counts.setdefault(self.samples[record["measure"]], set()).add(record["n"])
        spans = [
            f"{' to '.join(map(str, sorted({min(sizes), max(sizes)})))} {what}"
            for what, sizes in counts.items()
            if sizes
        ]
        return f"n = {' and '.join(spans)} per system." if spans else ""

    def caption(self, best: str, tied: str) -> str:
        """Return the caption, given the words for the marks of the best and of its equals."""
        records = self._records()
        standings = {record["standing"] for record in records}
        is_tested = any(
            record["p_adjusted"] is not None or record["verdict"] in SIGNIFICANT
            for record in records
        )
        sentences = [
            *self.warnings,
            self._sample_sizes(),
            any(cell and cell.interval for _, _, cells in self._cells() for cell in cells)
            and "Brackets hold 95 % intervals.",
            any(_ARROWS[measure.direction] for measure in self.measures.values())
            and "↑ higher is better, ↓ lower is better.",
            BEST in standings and f"{best}: the best value.",
            TIED in standings and f"{tied}: not significantly different from the best.",
            UNTESTED in standings and "‡: no test against the best was possible.",
            is_tested and f"†: differs from {self.baseline}.",
            (is_tested or TIED in standings)
            and "Tests are paired by source, with p ≤ 0.05 after adjustment for their number.",
            not is_tested
            and len(self.rows) > 1
            and f"No test against {self.baseline} was possible.",
            f"Recipes: {'; '.join(self.recipes)}.",
        ]
        return " ".join(text for text in sentences if isinstance(text, str) and text)

    def plain(self) -> DataTable:
        """Return the table for a page or a terminal."""
        rows = [
            [name, n, *(c.plain() if c else None for c in cells)]
            for name, n, cells in self._cells()
        ]
        return DataTable(self._heads(), rows, self.caption("★", "≈"))

    def markdown(self, signatures: Sequence[str]) -> str:
        """Return table.md."""
        lines = [
            f"| {escape(name)} | {n or '–'} | "
            + " | ".join(cell.markdown() if cell else "–" for cell in cells)
            + " |\n"
            for name, n, cells in self._cells()
        ]
        caption = self.caption("Bold", "Italic")
        notes = "".join(f"\n{escape_whole(line)}\n" for line in (caption, *signatures))
        return table_head(self._heads(), self.plain().rows) + "".join(lines) + notes

    def latex(self, signatures: Sequence[str]) -> str:
        """Return table.tex."""
        rows = [
            [name, n, *(c.latex() if c else None for c in cells)]
            for name, n, cells in self._cells()
        ]
        table = DataTable(self._heads(), rows, self.caption("Bold", "Underlined"))
        return latex_table(
            table, alignment="lr" + "c" * len(self.measures), comments=signatures, shrink=True
        )
