"""The sections of an A/B study's results."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.views import Cell, Estimates, HeatMap
from music_eval.listening.report.parts import (
    CORRECTION,
    decision,
    estimate,
    figure,
    heading,
    interval,
)
from music_eval.listening.study import Data
from music_eval.reports.sections import DataTable, Section

_OUTCOMES = ("wins", "ties", "losses")


def _standings(rows: list[Data]) -> DataTable:
    columns = [
        "System",
        "Clearly beats",
        "Votes",
        "Preference rate",
        "95 % interval of the rate",
        "Log strength",
        "95 % interval of the log strength",
    ]
    cells = [
        [
            row["system"],
            ", ".join(row["beats"]) or "none",
            row["comparisons"],
            figure(row["preference_rate"], 3),
            interval(row.get("preference_rate_rater_prompt_ci95"), 3),
            "no bound" if row["separated"] else figure(row["log_strength"], 2),
            interval(row.get("log_strength_rater_prompt_ci95"), 2),
        ]
        for row in rows
    ]
    caption = (
        "A tie counts as half a win. Log strength, from the Bradley-Terry model, allows for whom "
        "a system met. The intervals allow for other raters and other prompts."
    )
    return DataTable(columns, cells, caption)


def _head_to_head(pairs: list[Data]) -> DataTable:
    columns = ["System", "Against", "Wins", "Ties", "Losses", "Preference rate"]
    cells = [
        [
            *(pair[name] for name in ("system", "other", *_OUTCOMES)),
            figure(pair["preference_rate"], 3),
            interval(pair["ci95"], 3),
            *decision(pair),
        ]
        for pair in pairs
    ]
    columns += ["95 % interval of the rate", "Corrected p", "Outcome"]
    return DataTable(columns, cells, CORRECTION.format("0.5"))


def _shares(pairs: list[Data]) -> HeatMap:
    cells = []
    for row, pair in enumerate(pairs):
        for column, name in enumerate(_OUTCOMES):
            share = pair[name] / sum(pair[outcome] for outcome in _OUTCOMES)
            cells.append(Cell(row, column, share, f"{100 * share:.0f} %"))
    names = [f"{pair['system']} against {pair['other']}" for pair in pairs]
    return HeatMap("How the votes fell", names, _OUTCOMES, cells)


def _reliability(data: Data) -> Section:
    columns = ["Criterion", "Repeats agree", "Raters agree", "Krippendorff's alpha"]
    columns += ["Side A chosen", "95 % interval of side A", "Side bias p"]
    rows = [
        [
            heading(name),
            figure(data["repeat_reliability"][name]["agreement_rate"], 2),
            figure(data["inter_rater_agreement"][name]["pairwise_agreement_rate"], 2),
            figure(data["inter_rater_agreement"][name]["krippendorff_alpha"], 2),
            figure(sides["side_a_rate_among_non_ties"], 2),
            interval(sides["side_a_rate_ci95"], 2),
            sides["p_value"],
        ]
        for name, sides in data["side_choice_diagnostics"].items()
    ]
    caption = (
        "Alpha is 1 when raters always agree and 0 when they agree by chance. The p value takes "
        "answers as independent; the interval allows for raters."
    )
    return Section("Reliability", [DataTable(columns, rows, caption)])


def preference_sections(data: Data) -> Iterator[Section]:
    for criterion, systems in data["ratings"].items():
        rows = [estimate(name, own["mean"], own["ci95"], 3) for name, own in systems.items()]
        plot = Estimates("Preference rate, with its 95 % interval", rows, reference=0.5)
        pairs = data["differences"][criterion]
        tables = [_standings(data["rankings"][criterion]), _head_to_head(pairs)]
        yield Section(heading(criterion), [plot, *tables, _shares(pairs)])
    yield _reliability(data)
