"""The sections of a MOS or MUSHRA study's results."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.views import Cell, Curve, Estimate, Estimates, HeatMap, Series
from music_eval.listening.report.parts import (
    CORRECTION,
    decision,
    estimate,
    figure,
    heading,
    interval,
)
from music_eval.listening.study import LOW_ANCHOR, MID_ANCHOR, Data
from music_eval.reports.sections import DataTable, Section

# Pages have this many colours for bars.
_MOST_BAR_SERIES = 6
_MOST_BARS = 10
_ANCHORS = {LOW_ANCHOR: "3.5 kHz", MID_ANCHOR: "7 kHz"}


def decimals_of(data: Data) -> int:
    """Return the decimals that show a mean to about a thousandth of its scale."""
    return 3 if data["method"] == "ab" else 2 if data["scale"]["high"] <= _MOST_BARS else 1


def _scale_in_words(data: Data) -> str:
    scale = data["scale"]
    if not scale["labels"]:
        return f"{scale['low']} to {scale['high']}"
    return f"{scale['low']} ({scale['labels'][0]}) to {scale['high']} ({scale['labels'][-1]})"


def _shares(distribution: Data) -> list[float]:
    return [count / sum(distribution["counts"]) for count in distribution["counts"]]


def _distributions(data: Data, systems: Data) -> list[Curve | Estimates | HeatMap]:
    if data["scale"]["high"] <= _MOST_BARS and len(systems) <= _MOST_BAR_SERIES:
        series = [
            Series(name, own["from"], [100 * share for share in _shares(own)], style="bars")
            for name, own in systems.items()
        ]
        return [Curve("How the ratings fell", series, _scale_in_words(data), "% of ratings")]
    boxes = [
        Estimate(name, own["median"], band=(own["lower_quartile"], own["upper_quartile"]))
        for name, own in systems.items()
    ]
    cells = [
        Cell(row, column, share, f"{100 * share:.0f} %" if share else "")
        for row, own in enumerate(systems.values())
        for column, share in enumerate(_shares(own))
    ]
    starts = next(iter(systems.values()))["from"]
    ends = [*(start - 1 for start in starts[1:]), data["scale"]["high"]]
    bins = [str(a) if a == b else f"{a}–{b}" for a, b in zip(starts, ends, strict=True)]
    return [
        Estimates("The median rating, and the middle half of the ratings as a box", boxes),
        HeatMap("How the ratings fell", list(systems), bins, cells),
    ]


def _means(data: Data, criterion: str) -> DataTable:
    decimals = decimals_of(data)
    rows = [
        [
            name,
            figure(own["mean"], decimals),
            interval(own["ci95"], decimals),
            data["distributions"][criterion][name]["median"],
            *(own[count] for count in ("n", "raters", "items")),
        ]
        for name, own in data["ratings"][criterion].items()
    ]
    opening = "The scale runs" if data["scale"]["labels"] else "The file's scores fit a scale"
    caption = (
        f"{opening} from {_scale_in_words(data)}. The intervals allow for other raters and "
        "other items."
    )
    if data["hidden_reference"]:
        caption += f" The hidden reference is named {data['hidden_reference']}."
    for name in (name for name in _ANCHORS if name in data["controls"]):
        caption += f" The signal {name} is the reference low-passed at {_ANCHORS[name]}."
    if (alpha := data["inter_rater_agreement"][criterion]["krippendorff_alpha"]) is not None:
        caption += (
            f" Raters agree with a Krippendorff's alpha of {alpha:.2f}, where 1 is perfect and 0 "
            "is chance."
        )
    columns = ["System", "Mean", "95 % interval", "Median", "Ratings", "Raters", "Items"]
    return DataTable(columns, rows, caption)


def _differences(pairs: list[Data], decimals: int) -> DataTable:
    columns = ["System", "Against", "Difference", "95 % interval", "Corrected p", "Outcome"]
    rows = [
        [
            pair["system"],
            pair["other"],
            figure(pair["difference"], decimals),
            interval(pair["ci95"], decimals),
            *decision(pair),
        ]
        for pair in pairs
    ]
    return DataTable(columns, rows, CORRECTION.format("0"))


def _outliers(rows: list[Data]) -> Section:
    names = ("rater_id", "item", "system", "rating", "median")
    table = DataTable(
        ["Rater", "Item", "System", "Rating", "Panel's median"],
        [[row[name] for name in names] for row in rows],
        "These lie over 1.5 interquartile ranges outside their clip's quartiles. They still count.",
    )
    return Section(f"Unusual scores ({len(rows)})", [table], collapsed=True)


def rating_sections(data: Data) -> Iterator[Section]:
    decimals = decimals_of(data)
    for criterion, systems in data["ratings"].items():
        rows = [estimate(name, own["mean"], own["ci95"], decimals) for name, own in systems.items()]
        pairs = data["differences"][criterion]
        yield Section(
            heading(criterion),
            [
                Estimates("Mean rating, with its 95 % interval", rows),
                _means(data, criterion),
                *_distributions(data, data["distributions"][criterion]),
                *([_differences(pairs, decimals)] if pairs else []),
            ],
        )
    if data.get("outliers"):
        yield _outliers(data["outliers"])
