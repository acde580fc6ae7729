"""A misspelt --warn or --ignore is refused, since it would match nothing."""

import ast
import re

import pytest

from music_eval import Finding, Metric, UsageError, evaluate
from music_eval.run.finding_codes import BUILTIN_CODES
from tests.conftest import ROOT
from tests.music import RATE, sine

CASE = {"id": "a", "audio": (sine(1, 440), RATE)}


class Hum(Metric):
    name = "hum"

    def measure(self, case):
        yield Finding("mains", "notice", "it hums")


@pytest.mark.parametrize("level", ["warn", "ignore"])
@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("cut-ending", '"cut_ending"'),
        ("cut ending", '"cut_ending"'),
        ("clicks", '"clicks_detected"'),
        ("integrity:dropout", '"dropout_detected"'),
        ("integrety:silence", '"integrity"'),
        ("qqq", "report.json"),
    ],
)
def test_a_name_that_matches_nothing_is_refused(level, name, hint):
    with pytest.raises(UsageError, match=hint):
        evaluate(CASE, metrics="integrity", **{level: name})


@pytest.mark.parametrize("name", ["mains", "hum:mains"])
def test_a_plugin_may_have_any_code(name):
    assert evaluate(CASE, metrics=[Hum()], warn=name).results[0]["status"] == "warning"


@pytest.mark.parametrize("name", ["Cut-Ending", "integrity:mains"])
def test_a_sure_mistake_is_refused_beside_a_plugin(name):
    with pytest.raises(UsageError, match="no finding has the code"):
        evaluate(CASE, metrics=[Hum()], warn=name)


def test_every_code_that_the_source_spells_out_is_known():
    makers = {"Finding", "_finding", "_warning", "warning", "remark", "warn"}
    written = {
        argument.value
        for path in (ROOT / "src").rglob("*.py")
        for call in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] in makers
        for argument in call.args[:2]
        if isinstance(argument, ast.Constant) and re.fullmatch("[a-z_]+", str(argument.value))
    }
    assert written - BUILTIN_CODES == {"core", "notice", "warning", "failure"}
