"""Counts and lists are written as a person would write them."""

import ast
import re
from pathlib import Path

import pytest

import music_eval
from music_eval.core.errors import suggestion
from music_eval.core.value_types import named_paths
from music_eval.core.wording import counted, joined, with_verb


@pytest.mark.parametrize(
    ("count", "noun", "text"),
    [
        (1, "sample", "1 sample"),
        (0, "sample", "0 samples"),
        (1200, "more reply", "1,200 more replies"),
        (2, "key", "2 keys"),
        (2, "match", "2 matches"),
        (3, "person", "3 people"),
    ],
)
def test_a_noun_agrees_with_its_count(count, noun, text):
    assert counted(count, noun) == text


def test_verbs_agree_and_lists_end_with_a_word():
    assert [with_verb(n, "clip", "is", "are") for n in (1, 2)] == ["1 clip is", "2 clips are"]
    assert [joined("abc"[:n], "or") for n in range(4)] == ["", "a", "a or b", "a, b or c"]


def test_a_typo_gets_a_suggestion_and_another_word_does_not():
    known = ["course", "prompt", "tempo_bpm"]
    assert suggestion("chords", known) == ""
    assert suggestion("promt", known) == '; did you mean "prompt"?'
    assert suggestion("tempo", known) == '; did you mean "tempo_bpm"?'


def test_a_pattern_is_named_after_its_folder_where_that_tells_it_apart():
    assert list(named_paths(["mine/{piece}_est.csv"])) == ["mine"]
    assert list(named_paths(["a/{piece}.mid", "b/{piece}.mid"])) == ["a", "b"]
    assert list(named_paths(["a/{piece}_x.mid", "a/{piece}_y.mid"])) == [
        "{piece}_x.mid",
        "{piece}_y.mid",
    ]


def texts_of(path):
    if path.suffix != ".py":  # in a script, only quoted text is for people
        return re.findall(r'"[^"\n]*"|`[^`\n]*`|>[^<>\n]*<', path.read_text("utf-8"))
    nodes = ast.walk(ast.parse(path.read_text("utf-8")))
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def test_no_message_leaves_the_plural_to_the_reader():
    package = Path(music_eval.__file__).parent
    files = (path for end in ("py", "js", "html") for path in package.rglob(f"*.{end}"))
    lazy = re.compile(r"(^|[a-z}])\((s|es|ies)\)($|[\s:;,.\"`<*)])")
    found = [(path.name, text) for path in files for text in texts_of(path) if lazy.search(text)]
    assert found == [("overview.py", "file(s)")]  # the line of counts, which scripts read
