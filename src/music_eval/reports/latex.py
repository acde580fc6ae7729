"""LaTeX tables in which users' text stays text. They need the booktabs package."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from music_eval.core.text import printable
from music_eval.reports.sections import CellValue, DataTable, format_cell

_GREEK = {
    **{c: unicodedata.name(c).split()[-1].lower() for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: unicodedata.name(c).split()[-1].title() for c in "ΓΔΘΞΠΣΦΨΩ"},
    # Unicode spells these two without the b.
    "λ": "lambda",
    "Λ": "Lambda",
}
# pdfLaTeX knows the Latin alphabets and their punctuation.
_OTHER_SCRIPT = re.compile("[^\x00-\u017f\u2010-\u2026]")
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        # Braces keep a row's first sign from being read as an argument of the \\ before it.
        **{sign: f"{{{sign}}}" for sign in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': "''",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "∞": r"$\infty$",
        "≈": r"$\approx$",
        "→": r"$\rightarrow$",
        "♯": r"$\sharp$",
        "♭": r"$\flat$",
        **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
    }
)
_SHRINKING_END = (
    r"\end{tabular}}",
    r"% With \usepackage{graphicx}, a table that is too wide shrinks to fit.",
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
    r"\usebox0",
)


class Latex(str):
    """A cell or heading that is LaTeX already, and is written as it stands."""


def escape_latex(text: str) -> str:
    """Return one line of text that TeX prints and does not obey."""
    return re.sub(r"-(?=-)", "-\0", printable(text)).translate(_ESCAPES).replace("\0", "{}")


def latex_cell(value: CellValue) -> str:
    """Return a cell as LaTeX; a negative number gets a true minus sign."""
    if isinstance(value, Latex):
        return value
    text = format_cell(value)
    return escape_latex(text if isinstance(value, str) else text.replace("-", "−"))


def _row(cells: Iterable[CellValue]) -> str:
    return " & ".join(map(latex_cell, cells)) + r" \\"


def latex_table(
    table: DataTable, *, alignment: str = "", comments: Iterable[str] = (), shrink: bool = False
) -> str:
    """Return a floating ``table`` with its caption.

    `alignment` has a letter a column; by default numbers go right and text left.
    `comments` become ``%`` lines above it. With `shrink`, a table that is wider than the text is
    scaled to fit, if the document loads graphicx.
    """
    alignment = alignment or "".join(
        "r" if any(type(row[column]) in (int, float) for row in table.rows) else "l"
        for column in range(len(table.columns))
    )
    lines = [
        r"\begin{table}[t]",
        r"\centering",
        *([rf"\caption{{{latex_cell(table.caption)}}}"] if table.caption else []),
        *([r"\sbox0{%"] if shrink else []),
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _row(table.columns),
        r"\midrule",
        *map(_row, table.rows),
        r"\bottomrule",
        *(_SHRINKING_END if shrink else [r"\end{tabular}"]),
        r"\end{table}",
    ]
    needs = [r"needs \usepackage{booktabs}"]
    if _OTHER_SCRIPT.search("".join(lines)):
        needs.append("needs XeLaTeX or LuaLaTeX, and a font that has the letters of these names")
    return "\n".join([*(f"% {printable(text)}" for text in (*needs, *comments)), *lines]) + "\n"
