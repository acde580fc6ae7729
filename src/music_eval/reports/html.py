"""Standalone HTML pages from the templates beside this file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from music_eval.core.extras import is_installed
from music_eval.core.text import printable
from music_eval.core.views import Switch, view_data
from music_eval.core.wording import counted
from music_eval.reports.sections import TAG_TONES, Point, Section, Verdict, format_cell
from music_eval.reports.spool import Spool, compact_json
from music_eval.reports.template_cache import template_cache
from music_eval.reports.wording import MOST_POINTS, shortened

TEMPLATES = Path(__file__).with_name("templates")
_ITEMS_A_PIECE = 2000
_MOST_TABLE_ROWS = 20_000
_MOST_EXAMPLES = 3
_ESCAPED_CONTROL = re.compile(r"\\\\|\\u(?:00[0189].|007f|202[a-e]|206[6-9])")
_CELL_TONES = {
    **dict.fromkeys(("pass", "better", "responds"), "good"),
    **dict.fromkeys(("FAIL", "fail", "worse", "reversed"), "bad"),
    **dict.fromkeys(("warning", "blind"), "warn"),
}


def can_write_html() -> bool:
    """Return whether jinja2, which the base install brings, is there."""
    return is_installed("jinja2")


def _shown_escape(match: re.Match[str]) -> str:
    """Return a JSON escape as text, so that the page shows a control character and ignores it."""
    return match[0] if match[0] == "\\\\" else "\\" + match[0]


def _without_controls(value: Any) -> Any:
    is_users_text = isinstance(value, str) and not hasattr(value, "__html__")
    return "\n".join(map(printable, value.split("\n"))) if is_users_text else value


def _script_text(json_text: str) -> Any:
    """Return JSON that is safe inside a script element, whatever text it holds."""
    from markupsafe import Markup

    return Markup(_ESCAPED_CONTROL.sub(_shown_escape, json_text).replace("<", "\\u003c"))


def embedded_json(value: Any) -> Any:
    """Return data or a view as the content of a script element."""
    data = view_data(value) if hasattr(value, "__dataclass_fields__") else value
    return _script_text(compact_json(data))


def _embedded_pieces(data: Mapping[str, object]) -> Iterator[Any]:
    """Yield `embedded_json` of a dict, whose spooled lists are never whole in memory."""
    for number, (key, value) in enumerate(data.items()):
        yield ("," if number else "{") + embedded_json(key) + ":"
        if not isinstance(value, Spool):
            yield embedded_json(value)
            continue
        yield "["
        for first in range(0, len(value), _ITEMS_A_PIECE):
            items = map(value.json_at, range(len(value))[first : first + _ITEMS_A_PIECE])
            yield ("," if first else "") + _script_text(",".join(items))
        yield "]"
    yield "}"


def _frame_height(view: Any) -> int:
    """Return a drawing's height in pixels; 0 for a switch, which has no audio in a notebook."""
    if isinstance(view, Switch) or (isinstance(view, dict) and view["kind"] == "switch"):
        return 0
    rows = view.get("rows", ()) if isinstance(view, dict) else getattr(view, "rows", ())
    return min(900, 90 + 24 * len(rows)) if rows else 330


@lru_cache
def _environment(folders: tuple[Path, ...]) -> Any:
    import jinja2
    from markupsafe import Markup

    loader = jinja2.FileSystemLoader(folders)
    environment = jinja2.Environment(
        loader=loader,
        bytecode_cache=template_cache(__file__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=_without_controls,
    )
    environment.filters.update(
        cell=format_cell,
        counted=counted,
        embedded=embedded_json,
        embedded_pieces=_embedded_pieces,
        height=_frame_height,
        query=lambda values: urlencode(values, errors="backslashreplace"),
        shortened=lambda points: shortened(points, MOST_POINTS, "point"),
        page=lambda view: "".join(render("drawing.html", title="Drawing", view=view)),
    )
    environment.globals.update(
        asset=lambda name: Markup(loader.get_source(environment, name)[0]),
        most_rows=_MOST_TABLE_ROWS,
        most_examples=_MOST_EXAMPLES,
        tones=_CELL_TONES,
        tag_tones=TAG_TONES,
    )
    return environment


def render(template: str, *, folder: Path = TEMPLATES, **context: Any) -> Iterator[str]:
    """Yield a page piece by piece. A template in `folder` may extend the shared shell."""
    environment = _environment(tuple(dict.fromkeys((folder, TEMPLATES))))
    return environment.get_template(template).generate(**context)


def document_html(
    title: str, lead: str, sections: Sequence[Section], verdict: Verdict | None = None
) -> Iterator[str]:
    """Yield the page of a workflow's report."""
    return render("document.html", title=title, lead=lead, sections=sections, verdict=verdict)


def notebook_html(
    title: str, lead: str, sections: Sequence[Section], points: Sequence[Point] = ()
) -> str | None:
    """Return sections as HTML to show inline in a notebook; None without jinja2."""
    if not can_write_html():
        return None
    return "".join(
        render("notebook.html", title=title, lead=lead, sections=sections, points=points)
    )
