"""A listening report from top to bottom."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.wording import counted, with_verb
from music_eval.listening.report.measures import measure_sections
from music_eval.listening.report.parts import figure, heading, interval
from music_eval.listening.report.preferences import preference_sections
from music_eval.listening.report.ratings import decimals_of, rating_sections
from music_eval.listening.study import Data
from music_eval.reports.sections import DataTable, Notice, Section

_RATER_HEADINGS = {
    "side_a_rate": "Side A chosen",
    "anchor70_over_90": "7 kHz anchor over 90",
    "listened_seconds": "Listening time (seconds)",
    "median_listened_seconds": "Median time on the less heard clip (seconds)",
    "clips_skipped": "Trials not heard",
}


def _panel(data: Data) -> Section:
    answers, raters = counted(data["answers"], "answer"), counted(data["raters"], "rater")
    summary = f"The results rest on {answers} from {raters}. "
    if unfinished := data["unfinished_raters"]:
        summary += f"{with_verb(unfinished, 'rater', 'has', 'have')} not finished. "
    summary += "The file answers.csv holds every rating and note."
    blocks: list[str | Notice | DataTable] = [summary, *map(Notice, data["warnings"])]
    if excluded := data["exclusion_reasons"]:
        rows = [[rater, "; ".join(reasons)] for rater, reasons in excluded.items()]
        blocks.append(DataTable(["Rater left out", "Why"], rows))
    return Section("Panel", blocks)


def _strata(data: Data) -> Iterator[Section]:
    decimals = decimals_of(data)
    value = "Preference rate" if data["method"] == "ab" else "Mean"
    for label, strata in data["strata"].items():
        rows = [
            [
                name,
                heading(criterion),
                system,
                figure(own["mean"], decimals),
                interval(own["ci95"], decimals),
                own["n"],
            ]
            for name, stratum in strata.items()
            for criterion, systems in stratum["ratings"].items()
            for system, own in systems.items()
        ]
        columns = [label, "Criterion", "System", value, "95 % interval", "Ratings"]
        yield Section(f"By {label}", [DataTable(columns, rows)], collapsed=True)


def _raters(data: Data) -> Section:
    rows = sorted(data["rater_screening"], key=lambda row: not row["flags"])
    names = [name for name in rows[0] if name not in ("rater_id", "flags")]
    cells = [[row["rater_id"], "; ".join(row["flags"]), *map(row.get, names)] for row in rows]
    blocks: list[str | DataTable] = [data["screening"]["rules"]]
    if blind_spot := data["screening"]["blind_spot"]:
        blocks.append(f"The lack of a flag proves little here, because {blind_spot}.")
    headings = [_RATER_HEADINGS.get(name) or heading(name) for name in names]
    blocks.append(DataTable(["Rater", "Flags", *headings], cells))
    return Section("Raters", blocks, collapsed=not rows[0]["flags"])


def _notes(notes: list[Data]) -> Section:
    # A table's cell is one line, and would spell a line break out.
    rows = [
        [n["rater_id"], n["item"], ", ".join(n["systems"]), " ".join(n["note"].split())]
        for n in notes
    ]
    table = DataTable(["Rater", "Item", "Systems", "Note"], rows)
    return Section(f"Raters' notes ({len(notes)})", [table])


def listening_sections(data: Data) -> list[Section]:
    results = preference_sections if data["method"] == "ab" else rating_sections
    return [
        _panel(data),
        *results(data),
        *measure_sections(data),
        *_strata(data),
        _raters(data),
        *([_notes(data["notes"])] if data["notes"] else []),
    ]
