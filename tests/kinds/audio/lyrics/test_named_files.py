"""Lyrics in a file, on their way to a generator and to raters."""

import json
from pathlib import Path

import numpy as np
import pytest

from music_eval import InputError, generate_takes, init_listening_study
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave

WORDS = "Salt on the window\nA kite in the rain"
FILES = {
    "a.txt": WORDS,
    "a.lrc": "[ti:Kite]\n[00:04.00]A kite in the rain\n[00:01.00]Salt <00:01.50>on the window",
    "a.json": json.dumps([{"start": n, "text": t} for n, t in enumerate(WORDS.split("\n"))]),
}
SOUND = np.random.default_rng(0).normal(0, 0.1, 16_000)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, text in {**FILES, "bare": WORDS}.items():
        Path("in", name).write_text(text)
    for name, sign in (("x", 1), ("y", -1)):
        write_wave(f"in/{name}.wav", sign * SOUND, 8000)


def sent(lyrics):
    found = []

    def model(lyrics):
        found.append(lyrics)
        return SOUND, 8000

    write_records("in/p.jsonl", [{"id": "a", "prompt": "folk", "lyrics": lyrics}])
    generate_takes("in/p.jsonl", function=model, warm_up=0)
    return found


def shown(way, lyrics):
    row = {"id": "a", "prompt": "folk", "lyrics": lyrics}
    manifests, more = {name: f"in/{name}.jsonl" for name in "xy"}, {}
    for name, path in manifests.items():
        write_records(path, [{**row, "audio": f"{name}.wav"}])
    if way == "comparisons":
        sides = {"system_a": "x", "audio_a": "x.wav", "system_b": "y", "audio_b": "y.wav"}
        write_records(manifests := "in/pairs.jsonl", [{**row, **sides}])
    elif way == "practice":
        more = {"method": "mos", "practice_clips": "in/x.jsonl"}
    init_listening_study(manifests, "study", criteria=["lyrics_alignment"], **more)
    return {trial["lyrics"] for trial in json.loads(Path("study/study.json").read_text())["trials"]}


@pytest.mark.parametrize("given", [*FILES, FILES["a.json"]])
def test_a_generator_gets_the_lyrics_as_they_were_written(given):
    assert sent(given) == [FILES.get(given, given)]


@pytest.mark.parametrize("way", ["manifests", "comparisons", "practice"])
@pytest.mark.parametrize("name", FILES)
def test_raters_see_the_words_without_their_times(way, name):
    assert shown(way, name) == {WORDS}


@pytest.mark.parametrize("way", ["generate", "manifests", "comparisons"])
@pytest.mark.parametrize(("name", "words"), [("bare", "as words"), ("absent.txt", "absent.txt")])
def test_a_name_is_never_taken_for_the_words(way, name, words):
    with pytest.raises(InputError, match=words):
        sent(name) if way == "generate" else shown(way, name)
