"""What stands between the cells of a text whose separator nobody states."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

BLANK = " "
MARKS = (";", ",", "|")


def likely_separators(fit: Callable[[str], Any], *, blank: bool) -> list[str]:
    """Return the separators under which a text fits best what its reader looks for.

    `fit` gives a value that can be ordered, or None where nothing fits. With `blank`, any blank
    space may separate cells; it comes before the comma, which is then a decimal mark.
    """
    fits = {own: fit(own) for own in ((BLANK, *MARKS) if blank else (",", ";", "\t", "|"))}
    best = max((value for value in fits.values() if value is not None), default=None)
    return [own for own, value in fits.items() if value is not None and value == best]
