"""Write the reference pages from the code: python docs/generate_reference.py [NAME…].

With names, such as a metric's or ``commands``, only those pages are written.
"""

import sys

from generators import command_page, metric_pages, python_page


def pages():
    """Return the text of each generated page, by its path."""
    return {**metric_pages.pages(), **command_page.pages(), **python_page.pages()}


if __name__ == "__main__":
    for path, text in pages().items():
        if not sys.argv[1:] or path.stem in sys.argv[1:]:
            path.write_text(text, encoding="utf-8")
