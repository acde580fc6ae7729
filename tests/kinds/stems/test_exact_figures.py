"""Separation of tones whose every ratio is known: an estimate at gain g has an error of 1 - g."""

import numpy as np
import pytest

from music_eval import evaluate, score_separation
from music_eval.core.views import Mark, Series
from music_eval.kinds.stems.dips import deepest_dips

RATE = 2000
TIME = np.arange(10 * RATE) / RATE
TRUE = {
    name: 0.2 * np.sin(2 * np.pi * hz * TIME + 1)
    for name, hz in {"vocals": 400, "drums": 250, "bass": 100}.items()
}
VOCALS, DRUMS, BASS = TRUE.values()


def at(sdr_db, samples):
    return (1 - 10 ** (-sdr_db / 20)) * samples


def until(seconds, samples, then=0.0):
    return np.where(seconds > TIME, samples, then)


def sounds(stems):
    return {name: own if isinstance(own, tuple) else (own, RATE) for name, own in stems.items()}


def scored(estimates, true=TRUE, stems="", **more):
    case = {"id": "s", "stems": sounds(estimates), "reference_stems": sounds(true), **more}
    return evaluate(case, options={"separation.filters": False, "separation.stems": stems})


def said(report):
    found = (*report.results[0]["findings"], *report.results[0]["notices"])
    return [(own["code"], own["severity"], own["message"]) for own in found]


def test_every_measure_of_a_stem():
    estimate = VOCALS + np.select([TIME < 3, TIME < 9], [0.01, 0.1], 1) * BASS
    report = scored({**TRUE, "vocals": estimate}, mixture=(VOCALS + DRUMS + BASS, RATE))
    found = dict(report.results[0]["metrics"]["separation"]["vocals"])
    rows = [{"start_seconds": n, "sdr_db": db} for n, db in enumerate([40] * 3 + [20] * 6 + [0])]
    assert found.pop("windows") == rows
    whole, unmixed = -10 * np.log10((3e-4 + 6e-2 + 1) / 10), -10 * np.log10(2)
    assert found == pytest.approx(
        {
            "sdr_db": 20,
            "global_sdr_db": whole,
            "si_sdr_db": whole,
            "sdr_improvement_db": 20 - unmixed,
            "global_sdr_improvement_db": whole - unmixed,
            "si_sdr_improvement_db": whole - unmixed,
            "windows_left_out": 0,
        }
    )


def test_a_silent_stem_has_only_its_leak():
    report = scored(
        {**TRUE, "bass": np.column_stack([BASS, BASS])}, {**TRUE, "bass": np.zeros((len(TIME), 2))}
    )
    leak = report.results[0]["metrics"]["separation"]["bass"]
    assert leak == {"leak_dbfs": pytest.approx(10 * np.log10(0.02))}
    message = 'the reference of "bass" is silent, so only its leak_dbfs is measured'
    assert said(report)[-1] == ("silent_reference", "notice", message)


def test_an_estimate_that_ends_early():
    report = scored({**TRUE, "bass": BASS[: 7 * RATE]}, mixture=(VOCALS + DRUMS + BASS, RATE))
    hidden = (
        'the medians pass over the windows in which the estimate of "bass" is silent or has ended'
    )
    assert said(report) == [
        (
            "estimate_silent",
            "warning",
            'the estimate of "bass" is digital silence where the stem has 30% of its energy; '
            "global_sdr_db counts that, and medians over windows may not",
        ),
        (
            "left_out",
            "warning",
            f"{hidden} (30 % is left out, which is too much to score the rest)",
        ),
        (
            "length_differs",
            "notice",
            '"stems.bass" lasts 7.000 s, and was padded with silence to the references\' 10.000 s',
        ),
    ]
    assert report.results[0]["missing"] == {
        f"separation.{stem}.{path}": f"30 % would be left out: {hidden}"
        for stem in TRUE
        for path in ("sdr_db", "sdr_improvement_db")
    }
    assert report.rows()[0]["separation.vocals.windows_left_out"] == 3


def test_an_estimate_that_goes_on_costs_only_its_own_stem():
    report = scored({**TRUE, "bass": np.tile(BASS, 2)})
    assert [message for *_, message in said(report)] == [
        'the estimate of "bass" outlasts the references by 10.000 s (50 % is left out, which is '
        "too much to score the rest)",
        '"stems.bass" lasts 20.000 s, and was cut to the references\' 10.000 s',
    ]
    assert {path.split(".")[1] for path in report.results[0]["missing"]} == {"bass"}


def test_an_estimate_in_another_format():
    report = scored({**TRUE, "bass": np.column_stack([BASS + DRUMS / 3, BASS - DRUMS / 3])})
    assert said(report) == [
        (
            "left_out",
            "warning",
            'the estimate of "bass" has sound for which the references have no channel or too '
            "low a rate (10 % is left out)",
        ),
        (
            "converted_to_reference",
            "notice",
            '"stems.bass" has 2 channels at 2000 Hz, and was converted to the references\' '
            "1 channel at 2000 Hz",
        ),
    ]


def test_what_a_short_reference_and_a_rest_hide():
    assert said(scored(TRUE, {**TRUE, "bass": BASS[: 9 * RATE]}))[0] == (
        "left_out",
        "warning",
        'the medians stop at 9.000 s, where the reference of "bass" ends, though its estimate '
        "goes on (10 % is left out)",
    )
    resting = {**TRUE, "bass": until(9, BASS)}
    assert [
        message
        for *_, message in said(scored({**resting, "drums": until(9, DRUMS, -DRUMS)}, resting))
    ] == [
        "the medians pass over the windows in which another stem rests, and there the estimate "
        'of "drums" has an SDR of -6.0 dB (10 % is left out)'
    ]


def test_stems_that_are_absent_or_spare():
    assert said(scored({**TRUE, "piano": BASS, "guitar": BASS})) == [
        ("estimate_unpaired", "warning", 'not scored, for lack of a reference: "piano", "guitar"')
    ]
    report = scored(TRUE, stems="vocals,piano")
    message = 'there is no reference of "piano", only of "vocals", "drums", "bass"'
    assert said(report) == [("missing_reference", "failure", message)]
    assert report.results[0]["missing"] == {
        f"separation.piano.{path}": 'there is no reference of "piano"'
        for path in ("sdr_db", "global_sdr_db", "si_sdr_db")
    }


def test_the_tables_of_two_systems():
    songs = {"a": 10, "b": 20, "c": 60}
    ours = {
        song: sounds({name: at(db + 3 * n, own) for n, (name, own) in enumerate(TRUE.items())})
        for song, db in songs.items()
    }
    poor = {song: sounds({name: -own for name, own in TRUE.items()}) for song in "ab"}
    truth = {song: sounds(TRUE) for song in songs}
    report = score_separation(
        truth, {"ours": ours, "poor": poor}, options={"separation.filters": False}
    )
    medians, means = next(own for own in report.sections if own.title == "Systems").blocks
    assert list(medians.columns) == ["System", "vocals", "drums", "bass", "mean of 3 stems"]
    assert medians.rows == [["ours", "20.00", "23.00", "26.00", "23.00"], ["poor", *["−6.02†"] * 4]]
    assert means.rows[0] == ["ours", "30.00", "33.00", "36.00", "33.00"]
    assert medians.caption.endswith("as in museval. † leaves out songs that could not be scored.")
    figures = report.head["separation"]["aggregates"]
    assert figures["ours"]["vocals"]["sdr_db"] == pytest.approx(
        {"median": 20, "mean": 30, "songs": 3, "missing": 0}
    )
    assert set(figures["poor"]["bass"]) == {"sdr_db", "global_sdr_db", "si_sdr_db"}
    head, *rows = report.attachments["table.csv"].replace('"', "").splitlines()
    assert head == "system,stem,measure,median,mean,songs,missing"
    cells = {tuple(row.split(",")[:3]): list(map(float, row.split(",")[3:])) for row in rows}
    assert cells["ours", "vocals", "sdr_db"] == pytest.approx([20, 30, 3, 0])
    assert cells["poor", "bass", "sdr_db"][2:] == [2, 1]
    assert report.attachments["table.tex"].count(r"\begin{tabular}{lrrrr}") == 2


@pytest.mark.parametrize(
    ("stem", "lacking", "songs", "warns"),
    [
        ("bass", 2, 4, True),
        ("bass", 3, 5, False),
        ("harp", 1, 3, True),
        ("harp", 2, 6, False),
        ("harp", 1, 2, False),
    ],
)
def test_how_many_songs_may_lack_a_stem_before_it_is_a_rare_one(stem, lacking, songs, warns):
    stems = [{"vocals": VOCALS, **({} if n < lacking else {stem: BASS})} for n in range(songs)]
    cases = [
        {"id": str(n), "stems": sounds(own), "reference_stems": sounds(own)}
        for n, own in enumerate(stems)
    ]
    message = (
        f'"{stem}" has neither a reference nor an estimate in {lacking} of {songs} songs, such as '
        '"0", so it is not judged there'
    )
    found = evaluate(cases, options={"separation.filters": False}).findings
    assert [(f["code"], f["severity"], f["message"]) for f in found] == [
        ("stem_absent", "warning", message)
    ] * warns


def test_the_dip_of_each_stem_is_its_largest_and_the_deepest_comes_first():
    values = {
        "silent": [np.nan] * 3,
        "level": [10, 10, 4.5],
        "long": [20, 10, 20, 14, 14, 14, np.nan, 20, 20, 20],
        "deep": [1, 10, 10],
    }
    curves = [
        Series(name, np.arange(len(y)), y, file=f"stems.{name}") for name, y in values.items()
    ]
    assert deepest_dips(curves) == [
        Mark(0, 1, "deep is 9 dB below its median", "muted", "stems.deep"),
        Mark(3, 6, "long is 6 dB below its median", "muted", "stems.long"),
    ]


@pytest.mark.parametrize(("lag", "word"), [(30, "30 samples late"), (-1, "1 sample early")])
def test_a_shifted_estimate_is_told_with_both_ratios(lag, word):
    noise, error = np.random.default_rng(0).normal(0, 0.1, (2, len(TIME)))
    estimate = np.roll(noise + error / 10, lag)
    shifted = 10 * np.log10(np.sum(noise**2) / np.sum((estimate - noise) ** 2))
    message = (
        f'the estimate of "bass" is {word}; in step, its global_sdr_db would be '
        f"{10 * np.log10(np.sum(noise**2) / np.sum(error**2)) + 20:.1f} and not {shifted:.1f}. "
        "Shift it, or save it as WAV or FLAC if a lossy encoder delayed it"
    )
    assert said(scored({"bass": estimate}, {"bass": noise})) == [
        ("estimate_shifted", "warning", message)
    ]


def test_an_other_that_holds_all_the_rest():
    true = {"vocals": VOCALS, "drums": DRUMS, "other": BASS}
    given = {"vocals": VOCALS, "other": at(20, DRUMS + BASS)}
    holds = 'the estimate of "other" holds drums, other'
    report = scored(given, true)
    assert said(report) == [
        ("other_is_rest", "notice", f'{holds}, so it is scored as "accompaniment"')
    ]
    assert report.rows()[0]["separation.accompaniment.sdr_db"] == pytest.approx(20)
    remedy = 'name "accompaniment" in place of "other" in separation.stems'
    assert said(scored(given, true, "vocals,other")) == [
        ("other_is_rest", "warning", f"{holds}; {remedy}")
    ]
    assert said(scored({**given, "other": at(20, BASS)}, true, "vocals,other")) == []


def test_why_a_ratio_has_no_value():
    silent = scored({**TRUE, "bass": 0 * BASS}).results[0]["missing"]
    assert silent["separation.bass.si_sdr_db"] == "the estimate is silent"
    apart = {"vocals": until(5, VOCALS), "bass": BASS - until(5, BASS)}
    reason = "some stem or estimate is silent in every window; see global_sdr_db"
    assert scored(apart, apart).results[0]["missing"] == {
        f"separation.{stem}.sdr_db": reason for stem in apart
    }


def test_two_files_for_one_stem_are_refused():
    message = '"stems.bass" and "stems.Bass" are one stem; keep one'
    assert said(scored({**TRUE, "Bass": BASS})) == [("not_measured", "failure", message)]
