"""A listening report's tables and plots."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.views import Estimate, Estimates
from music_eval.listening.study import Data
from music_eval.reports.sections import DataTable, Notice, Section, format_interval

_MOST_MEASURES_PLOTTED = 12


def _ranking(criterion: str, rows: list[Data]) -> Section:
    cells = [
        [
            row["system"] + " (separated)" * row["separated"],
            *(row[key] for key in ("rank", "comparisons", "preference_rate", "log_strength")),
            *(
                format_interval(own) if (own := row.get(key)) and None not in own else None
                for key in ("log_strength_ci95", "log_strength_rater_prompt_ci95")
            ),
        ]
        for row in rows
    ]
    heads = [
        "System",
        "Rank",
        "Judgments",
        "Preference rate",
        "Log strength",
        "95 %, raters",
        "95 %, raters × prompts",
    ]
    estimates = []
    for row in rows:
        low, high = (
            row.get("preference_rate_rater_prompt_ci95")
            or row.get("preference_rate_ci95")
            or (None, None)
        )
        estimates.append(Estimate(row["system"], row["preference_rate"], low, high))
    return Section(
        criterion,
        [
            DataTable(heads, cells),
            Estimates("Preference rate, with its 95 % interval", estimates, reference=0.5),
        ],
    )


def _reliability(data: Data) -> Section:
    rows = [
        [
            name,
            data["repeat_reliability"][name]["agreement_rate"],
            *(
                data["inter_rater_agreement"][name][key]
                for key in ("pairwise_agreement_rate", "krippendorff_alpha")
            ),
            sides["side_a_rate_among_non_ties"],
            format_interval(sides["side_a_rate_ci95"]),
            sides["p_value"],
        ]
        for name, sides in data["side_choice_diagnostics"].items()
    ]
    heads = [
        "Criterion",
        "Repeats agree",
        "Raters agree",
        "Krippendorff's alpha",
        "Side A chosen",
        "95 % interval",
        "Side bias p",
    ]
    return Section(
        "Reliability",
        [
            DataTable(
                heads,
                rows,
                "The p value takes answers as independent; the interval allows for raters.",
            )
        ],
    )


def _measure_sections(agreement: Data) -> Iterator[Section]:
    for criterion, measures in agreement.items():
        ranked = sorted(measures.items(), key=lambda item: -abs(item[1]["agreement"] - 0.5))
        estimates = [
            Estimate(path, own["agreement"], *(own["ci95"] or (None, None)), note=own["reads"])  # type: ignore[misc]
            for path, own in ranked[:_MOST_MEASURES_PLOTTED]
        ]
        rows = [
            [path, own["reads"], own["comparisons"], own["agreement"], format_interval(own["ci95"])]
            for path, own in ranked
        ]
        table = DataTable(
            ["Measure", "Read as", "Comparisons", "Agreement", "95 % interval"],
            rows,
            "0.5 is chance. Among many measures, the best few look better than they are.",
        )
        yield Section(
            f"Measures against the panel: {criterion}",
            [Estimates("Agreement", estimates, reference=0.5), table],
            criterion != next(iter(agreement)),
        )


def listening_sections(data: Data) -> list[Section]:
    panel = (
        f"{data['raters']} rater(s), {data['unfinished_raters']} of them unfinished, gave "
        f"{data['answers']} answers."
    )
    sections = [Section("Panel", [panel, *map(Notice, data["warnings"])])]
    sections += [
        *(_ranking(*item) for item in data["rankings"].items()),
        _reliability(data),
        *_measure_sections(data["metric_agreement"]),
    ]
    for label, values in data["strata"].items():
        rows = [
            [
                value,
                criterion,
                row["system"],
                row["comparisons"],
                row["preference_rate"],
                None if row["separated"] else row["log_strength"],
            ]
            for value, stratum in values.items()
            for criterion, own in stratum["rankings"].items()
            for row in own
        ]
        heads = [label, "Criterion", "System", "Judgments", "Preference rate", "Log strength"]
        sections.append(
            Section(
                f"By {label}",
                [DataTable(heads, rows, "A separated strength is left out.")],
                collapsed=True,
            )
        )
    raters = sorted(data["rater_screening"], key=lambda row: not row["flags"])
    cells = [list({**row, "flags": ", ".join(row["flags"])}.values()) for row in raters]
    sections.append(
        Section(
            "Raters",
            [DataTable([key.replace("_", " ").capitalize() for key in raters[0]], cells)],
            not raters[0]["flags"],
        )
    )
    return sections
