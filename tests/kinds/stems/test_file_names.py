import numpy as np
import pytest

from music_eval import InputError, UsageError, score_separation
from music_eval.io.wav import write_wave

RATE = 8000
STEMS = ("vocals", "drums", "bass", "other")
TRUE = dict(zip(STEMS, np.random.default_rng(0).normal(0, 0.05, (4, 2, 2 * RATE)), strict=True))
MIX = sum(TRUE.values())
ALL_BUT = {f"no_{name}": MIX - stem for name, stem in TRUE.items()}
SOUNDS = {**TRUE, **ALL_BUT, "accompaniment": ALL_BUT["no_vocals"]}


def write(path, samples):
    write_wave(path, samples.T, RATE)


def estimate_of(name):
    return SOUNDS[name] + 0.1 * (MIX - SOUNDS[name])


def sdr_db(name):
    error = estimate_of(name) - SOUNDS[name]
    return pytest.approx(10 * np.log10(np.sum(SOUNDS[name] ** 2) / np.sum(error**2)), abs=0.01)


@pytest.fixture
def score(tmp_path):
    def score(files, references=None, options=None, **more):
        usual = {f"AC: Song/{name}.wav": stem for name, stem in TRUE.items()}
        for name, samples in (references or usual).items():
            write(tmp_path / "truth" / name.replace(":", ","), samples)
        for name, stem in files.items():
            write(tmp_path / "ours" / name, estimate_of(stem))
        options = {"filters": False, **(options or {})}
        return score_separation(tmp_path / "truth", tmp_path / "ours", options=options, **more)

    return score


def scores(report):
    (result,) = report.results
    assert result["status"] == "pass", result["findings"]
    return {name: own["global_sdr_db"] for name, own in result["metrics"]["separation"].items()}


@pytest.mark.parametrize(
    ("first", "second", "stem"),
    [
        ("1_AC, Song_(Vocals).wav", "1_AC, Song_(Instrumental).wav", "vocals"),
        ("AC_ Song_(Vocals)_model_1.3.wav", "AC_ Song_(Instrumental)_model_1.3.wav", "vocals"),
        ("1700000000_1_AC, Song_(Vocals).wav", "1700000000_1_AC, Song_(Other).wav", "vocals"),
        ("1_AC, Song_Net-HQ_3_(Vocals).wav", "1_AC, Song_Net-HQ_3_(Instrumental).wav", "vocals"),
        ("1_AC, Song.stem_(Vocals).wav", "1_AC, Song.stem_(Instrumental).wav", "vocals"),
        ("AC, Song/htdemucs/mixture/bass.wav", "AC, Song/htdemucs/mixture/no_bass.wav", "bass"),
        ("AC, Song_(Drums).wav", "AC, Song_(No Drums).wav", "drums"),
        ("AC, Song/mixture_(vocals)_m.wav", "AC, Song/mixture_(other)_m.wav", "vocals"),
        ("AC, Song_vocals.wav", "AC, Song_accompaniment.wav", "vocals"),
        ("AC, Song - bass.wav", "AC, Song_no_bass.wav", "bass"),
        ("AC, Song/AC, Song_vocals.wav", "AC, Song/AC, Song_instrum.wav", "vocals"),
        ("htdemucs/AC, Song/drums.wav", "htdemucs/AC, Song/no_drums.wav", "drums"),
        ("AC, Song/vocals.wav", "AC, Song/other.wav", "vocals"),
        ("vocals/AC, Song.wav", "instrumental/AC, Song.wav", "vocals"),
    ],
)
def test_two_stems_as_separators_name_them(score, first, second, stem):
    rest = "accompaniment" if stem == "vocals" else f"no_{stem}"
    report = score({first: stem, second: rest}, gates=f"separation.{rest}.sdr_db>=20")
    assert scores(report) == {stem: sdr_db(stem), rest: sdr_db(rest)}


def test_an_other_that_is_only_other_leaves_two_stems_missing(score):
    (result,) = score({"AC, Song/vocals.wav": "vocals", "AC, Song/other.wav": "other"}).results
    assert [found["code"] for found in result["findings"]] == ["missing_estimate"] * 2


def test_asking_for_an_other_that_holds_the_rest_warns(score):
    files = {"AC, Song/vocals.wav": "vocals", "AC, Song/other.wav": "accompaniment"}
    (result,) = score(files, options={"stems": "vocals,other"}).results
    assert [(f["code"], f["severity"]) for f in result["findings"]] == [
        ("other_is_rest", "warning")
    ]


def test_moisesdb_has_a_folder_for_each_stem_and_more_stems_than_a_model(score):
    kick, guitar = np.random.default_rng(1).normal(0, 0.03, (2, 2, 2 * RATE))
    references = {
        "v0.1/ab12/vocals/f1.wav": TRUE["vocals"],
        "v0.1/ab12/bass/f2.wav": TRUE["bass"],
        "v0.1/ab12/drums/f3.wav": kick,
        "v0.1/ab12/drums/f4.wav": TRUE["drums"] - kick,
        "v0.1/ab12/guitar/f5.wav": guitar,
        "v0.1/ab12/other_keys/f6.wav": TRUE["other"] - guitar,
    }
    report = score({f"ab12/{name}.wav": name for name in STEMS}, references)
    assert scores(report) == {name: sdr_db(name) for name in STEMS}
    assert [found["code"] for found in report.findings] == ["counted_as_other"]


def test_a_model_of_six_stems_is_scored_on_the_usual_four(tmp_path, score):
    guitar, piano = np.random.default_rng(1).normal(0, 0.03, (2, 2, 2 * RATE))
    parts = {"guitar": guitar, "piano": piano, "other": estimate_of("other") - guitar - piano}
    for name, samples in parts.items():
        write(tmp_path / f"ours/AC, Song/{name}.wav", samples)
    report = score({f"AC, Song/{name}.wav": name for name in STEMS[:3]})
    assert scores(report) == {name: sdr_db(name) for name in STEMS}
    assert [found["code"] for found in report.findings] == ["counted_as_other"]


def test_an_instrument_that_a_song_of_moisesdb_lacks_is_no_alarm(score):
    references = {f"ab12/{name}/{n}.wav": TRUE[name] for n, name in enumerate(STEMS[:3])}
    report = score({f"ab12/{name}.wav": name for name in STEMS}, references)
    assert scores(report) == {name: sdr_db(name) for name in STEMS[:3]}


@pytest.mark.parametrize("songs", [["Say_2"], ["Say No"], ["Say_it", "Love_me"]])
def test_a_longer_title_is_another_song(score, songs):
    references = {f"{song}/vocals.wav": TRUE["vocals"] for song in ("Say", "Love")}
    with pytest.raises(UsageError, match="has a reference"):
        score({f"{song}/vocals.wav": "vocals" for song in songs}, references)


def test_names_that_only_look_like_other_layouts(score):
    names = {
        "Piano/lead vocals.wav": "vocals",
        "Piano/drums.wav": "drums",
        "Piano/b (2).wav": "bass",
    }
    report = score(names, {name: TRUE[stem] for name, stem in names.items()})
    assert scores(report).keys() == {"lead vocals", "drums", "b (2)"}


def test_a_name_that_fits_two_songs_names_both(score):
    references = {f"{song}/vocals.wav": TRUE["vocals"] for song in ("Say", "Say No")}
    with pytest.raises(InputError, match='"accompaniment" of "Say" or "vocals" of "Say_no"'):
        score({"Say_no_vocals.wav": "vocals"}, references)
