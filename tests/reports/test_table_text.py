import csv
import io

import numpy as np
import pytest

from music_eval.reports.csv_table import csv_text
from music_eval.reports.latex import Latex, escape_latex, latex_table
from music_eval.reports.markdown import MarkdownPage
from music_eval.reports.sections import DataTable


def read_back(*cells):
    return list(csv.reader(io.StringIO(csv_text(DataTable(["x"], [cells])), newline="")))[1]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "＝1", "  =1"])
def test_csv_disarms_formulas(text):
    assert read_back(text) == [f"'{text}"]


def test_csv_keeps_numbers_and_ordinary_text():
    cells = (-14.2, np.float64(0.1) * 3, 7, None, True, 'a, "b"\nc')
    assert read_back(*cells) == ["-14.2", "0.30000000000000004", "7", "", "true", 'a, "b"\nc']


def test_latex_prints_commands_instead_of_running_them():
    assert escape_latex("\\input{a_b} 5% --x\n") == (
        r"\textbackslash{}input\{a\_b\} 5\% -{}-x\textbackslash{}n"
    )


def test_latex_table():
    table = DataTable(["System", Latex("$F_1$")], [["[a]&b", -0.5], ["c", None]], "100%")
    lines = latex_table(table, comments=["two\nlines"]).splitlines()

    assert {r"\begin{tabular}{lr}", r"\caption{100\%}", r"% two\nlines"} < set(lines)
    assert {r"System & $F_1$ \\", r"{[}a{]}\&b & $-$0.5 \\", r"c & -- \\"} < set(lines)


def test_a_long_caption_is_not_cut_short():
    page = MarkdownPage()
    page.add_table(DataTable(["System"], [["old"]], "A warning. " * 60 + "† differs from old."))
    assert page.text().endswith("† differs from old.\n")
