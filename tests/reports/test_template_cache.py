"""A template is compiled once, and a cache that is stale, damaged or unusable changes no page."""

import sys

import jinja2
import pytest

from music_eval.reports.template_cache import template_cache


@pytest.fixture
def page(tmp_path, monkeypatch):
    """Render as a new process would, and say whether the template had to be compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    (tmp_path / "settings.py").write_text("")
    (tmp_path / "__pycache__").mkdir()

    def render(source="<p>{{ text }}", *, autoescape=True):
        compiled = []

        class Watched(jinja2.Environment):
            def compile(self, *arguments):
                compiled.append(arguments)
                return super().compile(*arguments)

        environment = Watched(
            loader=jinja2.DictLoader({"page": source}),
            autoescape=autoescape,
            bytecode_cache=template_cache(str(tmp_path / "settings.py")),
        )
        return environment.get_template("page").render(text="<"), bool(compiled)

    return render


def test_a_template_is_compiled_again_only_when_it_changes(page):
    assert [page(), page()] == [("<p>&lt;", True), ("<p>&lt;", False)]
    assert page("<b>{{ text }}") == ("<b>&lt;", True)


def test_other_settings_do_not_get_what_was_compiled_without_escaping(page, tmp_path):
    assert page(autoescape=False) == ("<p><", True)
    (tmp_path / "settings.py").write_text("autoescape = True")
    assert page() == ("<p>&lt;", True)


@pytest.mark.parametrize("kept_bytes", [0, 20, 100])
def test_a_cut_file_is_replaced(page, tmp_path, kept_bytes):
    page()
    (stored,) = (tmp_path / "__pycache__").iterdir()
    stored.write_bytes(stored.read_bytes()[:kept_bytes])
    assert [page(), page()] == [("<p>&lt;", True), ("<p>&lt;", False)]


def test_a_page_needs_no_folder_to_write_to(page, tmp_path):
    (tmp_path / "__pycache__").rmdir()
    assert [page(), page()] == [("<p>&lt;", True)] * 2


def test_nothing_is_written_where_python_writes_no_byte_code(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    page()
    assert not list((tmp_path / "__pycache__").iterdir())
