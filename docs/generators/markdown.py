"""What the generated pages share."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by docs/generate_reference.py from the code. -->"


def prose(text):
    """Return a docstring's or a help text's words as one line of Markdown."""
    parts = " ".join(text.replace("``", "`").split()).split("`")
    parts[::2] = [re.sub(r"([*<])", lambda m: f"&#{ord(m[1])};", part) for part in parts[::2]]
    return "`".join(parts)


def row(*cells):
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def table(headings, rows):
    return "\n".join([row(*headings), "|---" * len(headings) + "|", *(row(*r) for r in rows)])
