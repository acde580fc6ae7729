"""The page that raters see: one file, with its study, style and scripts inside."""

from __future__ import annotations

from pathlib import Path

from music_eval.listening.study import Data
from music_eval.reports.html import render


def study_page(study: Data) -> str:
    """Return the page for the content of a study.json."""
    folder = Path(__file__).with_name("templates")
    return "".join(render("study.html", folder=folder, title=study.get("title", ""), study=study))
