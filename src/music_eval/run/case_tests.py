"""One pytest test for each case of a run."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from music_eval.core.errors import MusicEvalError
from music_eval.core.extras import require
from music_eval.reports.checks import Check, report_checks
from music_eval.run.catalog import Catalog
from music_eval.run.evaluation import evaluate
from music_eval.run.sources import gather_cases

_WHOLE_RUN = "the whole run"


def case_tests(source: Any, *gates: str, **arguments: Any) -> Callable[[str | None], None]:
    """Return a pytest test with one instance for each case, and a last one for the run's gates.

    The cases are listed when tests are collected, and evaluated once, when the first test runs.
    Assign the result to a name that starts with ``test``.

    Parameters
    ----------
    source : whatever `music_eval.evaluate` takes
    gates : such as ``"integrity.longest_interruption_seconds<=0.05"``
    arguments : further keywords of `music_eval.evaluate`, such as ``config=True``

    Returns
    -------
    The test. A case that fails has its findings as the message.

    Raises
    ------
    InputError : if the cases cannot be listed
    """
    pytest = require("pytest", "test", "case_tests")
    metrics = arguments.get("metrics")
    objects = [m for m in metrics if not isinstance(m, str)] if isinstance(metrics, list) else []
    found = gather_cases(source, arguments.get("reference"), Catalog(given=objects))
    ids = dict.fromkeys(case.id for case in found.cases)

    @cache
    def outcome() -> dict[str | None, list[Check]] | MusicEvalError:
        try:
            report = evaluate(source, gates=gates, **arguments)
        except MusicEvalError as error:
            return error
        checks: dict[str | None, list[Check]] = {None: []}
        # Whatever has no test of its own falls to the last, so that no failure is lost.
        for check in report_checks(report):
            is_listed = check.suite == "cases" and check.name in ids
            checks.setdefault(check.name if is_listed else None, []).append(check)
        return checks

    def test(case: str | None) -> None:
        checks = outcome()
        if isinstance(checks, MusicEvalError):
            failures = [str(checks)]
        elif case not in checks:
            failures = ["the case was not evaluated"]
        else:
            failures = [t if case else f"{c.name}: {t}" for c in checks[case] for t in c.failures]
        if failures:
            pytest.fail("\n".join(failures), pytrace=False)

    return pytest.mark.parametrize("case", [*ids, None], ids=[*ids, _WHOLE_RUN])(test)
