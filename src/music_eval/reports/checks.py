"""A report as the flat list of passed and failed checks that CI systems display."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from music_eval.reports.overview import gate_name
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import GateVerdict

CRASH_CODES = frozenset({"plugin_error", "timeout"})


@dataclass(frozen=True)
class Check:
    """One case or gate. `crashed` tells a metric that broke from a limit that was passed."""

    suite: str
    name: str
    failures: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    crashed: bool = False
    file: str | None = None
    line: int | None = None


Checks = Callable[[], Iterable[Check]]


def gate_checks(gates: Iterable[GateVerdict]) -> Iterator[Check]:
    for gate in gates:
        yield Check("gates", gate_name(gate), () if gate["passed"] else (gate["message"],))


def report_checks(report: ReportRecord) -> Iterator[Check]:
    """Yield the run's gates, then its cases with the manifest lines that they stand on."""
    warnings_fail = report.warnings_fail
    yield from gate_checks(report.gates)
    for found in (found for found in report.findings if found["severity"] != "notice"):
        fails = warnings_fail or found["severity"] == "failure"
        texts = (found["message"],)
        yield Check("run", found["code"], texts if fails else (), () if fails else texts)
    for row, result in enumerate(report.results):
        failures: list[str] = []
        warnings: list[str] = []
        for found in result["findings"]:
            fails = warnings_fail or found["severity"] == "failure"
            text = f"{found['source']}:{found['code']}: {found['message']}"
            (failures if fails else warnings).append(text)
        case = report.cases[row] if report.cases else None
        yield Check(
            "cases",
            result["id"],
            tuple(failures),
            tuple(warnings),
            any(found["code"] in CRASH_CODES for found in result["findings"]),
            case.manifest if case else None,
            case.line if case else None,
        )
