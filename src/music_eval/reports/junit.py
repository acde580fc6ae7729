"""JUnit XML, as GitLab and Jenkins read it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from html import escape

from music_eval.core.text import printable
from music_eval.reports.checks import Check, Checks


def _text(value: str) -> str:
    return escape(printable(value))


def _outcome(check: Check) -> str | None:
    return ("error" if check.crashed else "failure") if check.failures else None


def _test_case(check: Check) -> str:
    place = f' file="{_text(check.file)}" line="{check.line}"' if check.file else ""
    body = ""
    if tag := _outcome(check):
        lines = "\n".join(map(_text, check.failures))
        body = f'<{tag} message="{_text(check.failures[0])}">{lines}</{tag}>'
    if check.warnings:
        body += "<system-out>" + "\n".join(map(_text, check.warnings)) + "</system-out>"
    names = f'classname="music-eval.{check.suite}" name="{_text(check.name)}"'
    return f"<testcase {names}{place}>{body}</testcase>\n"


def junit_xml(title: str, checks: Checks) -> Iterator[str]:
    """Yield one suite with a test case per check. Names hold no measured value."""
    outcomes = Counter(map(_outcome, checks()))
    counts = (
        f'tests="{outcomes.total()}" failures="{outcomes["failure"]}" errors="{outcomes["error"]}"'
    )
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {counts}>\n'
    yield f'<testsuite name="{_text(title)}" {counts} skipped="0">\n'
    yield from map(_test_case, checks())
    yield "</testsuite>\n</testsuites>\n"
