"""The reference pages are current, and what they are made from is complete."""

import inspect
import re
import sys
from typing import TypeVar

import pytest
from generate_reference import pages
from generators.markdown import DOCS
from generators.metric_pages import MARKER
from generators.python_page import entries, public_objects, sections

from music_eval import describe_metrics
from music_eval.cli.parser import build_parser, commands
from music_eval.core.registry import metric_registry

PUBLIC = public_objects()
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


def test_the_pages_are_current():
    expected = pages()
    assert set((DOCS / "metrics").iterdir()) <= set(expected)
    stale = [path.name for path, text in expected.items() if path.read_text("utf-8") != text]
    assert not stale, "run python docs/generate_reference.py"


@pytest.mark.parametrize("command", commands())
def test_every_flag_is_explained_on_the_page(command):
    page = (DOCS / "commands.md").read_text("utf-8")
    section = page.partition(f"### {command}\n")[2].partition("\n### ")[0]
    for action in build_parser(commands()[command])._actions[1:-2]:
        assert action.help, action.dest
        assert all(re.search(f"`{flag}[` ]", section) for flag in action.option_strings)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_result_and_errors(name):
    # As it is written: the keywords that a command declares are told together, under their **name.
    signature = inspect.signature(inspect.unwrap(FUNCTIONS[name]))
    parts = sections(FUNCTIONS[name].__doc__)
    told = {own.lstrip("*") for names, _ in entries(parts.get("Parameters", "")) for own in names}
    assert set(signature.parameters) <= told
    assert "Returns" in parts or signature.return_annotation == "None"
    assert "Raises" in parts or not signature.parameters


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_types_that_a_function_returns_are_exported(name):
    known = vars(sys.modules[inspect.unwrap(FUNCTIONS[name]).__module__])
    words = re.findall(r"\w+", inspect.signature(FUNCTIONS[name]).return_annotation)
    ours = [w for w in words if getattr(known.get(w), "__module__", "").startswith("music_eval")]
    assert {w for w in ours if not isinstance(known[w], TypeVar)} <= set(PUBLIC)


@pytest.mark.parametrize("name", metric_registry().builtin_names())
def test_a_metric_has_an_introduction_with_an_example_and_titles(name):
    introduction = (DOCS / f"metrics/{name}.md").read_text("utf-8").partition(MARKER)[0]
    assert "music-eval " in introduction.partition("```")[2]
    measures = describe_metrics([name])[name]["measures"]
    assert not [path for path, own in measures.items() if not own.get("title")]
