"""The `separation` metric against museval's stored values and closed forms."""

import numpy as np
import pytest

from music_eval import evaluate
from music_eval.core import limits
from music_eval.dsp.resample import resample
from music_eval.io.audio import audio_from_array
from music_eval.kinds.stems import filters
from music_eval.testing import check_metric
from tests.evidence import codes, measured, result_of
from tests.peer_signals import SONGS, song, stem_fields, stored, windows_of
from tests.peer_signals import STEM_RATE as RATE
from tests.signals import noise, tone

QUICK = {"filters": False}
FOUR = ("vocals", "drums", "bass", "other")


def scores(estimates, references, options=None, **fields):
    return measured("separation", options, **stem_fields(estimates, references), **fields)


def outcome(estimates, references, options=QUICK):
    return result_of("separation", options, **stem_fields(estimates, references))


def of_stem(found, stem):
    return {p.partition(".")[2]: v for p, v in found.items() if p.startswith(f"{stem}.")}


def test_the_contract():
    estimates, references = song(seconds=0.3, channels=1)
    mixture = (sum(references.values()), RATE)
    check_metric(
        "separation", [{"id": "a", "mixture": mixture, **stem_fields(estimates, references)}]
    )


@pytest.mark.parametrize("name", SONGS)
def test_every_window_and_median_equals_musevals(name):
    estimates, references = song(**SONGS[name])
    found, expected = scores(estimates, references), np.array(stored("museval")[name], float)
    np.testing.assert_allclose(windows_of(found, references), expected, atol=2e-5)
    for stem, own in zip(references, expected.transpose(1, 0, 2), strict=True):
        medians = [found[f"{stem}.{ratio}_db"] for ratio in ("sdr", "isr", "sir", "sar")]
        if name in ("stereo", "mono"):  # a silent estimate hides more than a fifth of the windows
            assert medians == [None] * 4
        else:
            assert medians == pytest.approx(np.nanmedian(own, axis=1), abs=2e-6)
        assert found[f"{stem}.windows_left_out"] == np.isnan(own[0]).sum()


def test_without_filters_the_other_numbers_stay():
    full, quick = (scores(*song(**SONGS["mono"]), options) for options in (None, QUICK))
    assert set(full) - set(quick) == {
        f"{stem}.{ratio}_db" for stem in ("vocals", "other") for ratio in ("sir", "sar", "isr")
    }
    assert all(full[path] == quick[path] for path in quick if not path.endswith("windows"))


@pytest.mark.parametrize("frames", [100, 3584, 3585, 9000])
def test_correlations_equal_plain_sums_across_blocks(monkeypatch, frames):
    monkeypatch.setattr(filters, "_BLOCKS_AT_ONCE", 2)
    signals = np.random.default_rng(frames).normal(size=(3, frames))
    audios = [audio_from_array(row, RATE) for row in signals]
    padded = np.pad(signals, ((0, 0), (0, 512)))
    expected = [signals[:2] @ padded[:, lag : lag + frames].T for lag in range(512)]
    np.testing.assert_allclose(filters.correlations(audios[:2], audios[2:]), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_recursion_equals_plain_least_squares(seed):
    generator, taps = np.random.default_rng(seed), 12
    inputs, outputs = (
        generator.normal(size=(200, 3)).cumsum(axis=0),
        generator.normal(size=(211, 2)),
    )
    shifted = [np.pad(inputs, ((lag, taps - 1 - lag), (0, 0))) for lag in range(taps)]
    auto = np.array([own.T @ shifted[0] for own in shifted])
    found = filters.fit_filters(auto, np.array([own.T @ outputs for own in shifted]))
    expected = np.linalg.lstsq(np.hstack(shifted), outputs, rcond=None)[0]
    np.testing.assert_allclose(found.reshape(-1, 2), expected, atol=1e-9)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0.3, -0.9)])
def test_a_panned_mono_stem_scores_as_mono_does(gains):
    estimates, references = song(**SONGS["mono"])
    panned = ({n: own * gains for n, own in side.items()} for side in (estimates, references))
    expected = np.array(stored("museval")["mono"], float)
    np.testing.assert_allclose(windows_of(scores(*panned), references), expected, atol=2e-5)


def test_faded_pure_tones_whose_equations_are_singular():
    fade = np.hanning(RATE)[:, None] ** 4
    low, high = (tone(1, hz=hz, rate=RATE) * fade for hz in (220, 1500))
    found = scores({"a": low + 0.1 * high, "b": high / 2}, {"a": low, "b": high})
    assert found["a.sir_db"] == pytest.approx(20, abs=0.01)
    assert found["b.isr_db"] == pytest.approx(6.02, abs=0.01)
    assert found["a.sar_db"] > 80


def test_a_perfect_estimate_has_finite_ratios():
    _, references = song(seconds=1, channels=1)
    found = of_stem(scores(references, references), "bass")
    assert found["sdr_db"] == found["global_sdr_db"] == found["si_sdr_db"] == 160
    assert min(found["sir_db"], found["sar_db"], found["isr_db"]) > 120


def test_whole_song_ratios_and_improvements_have_closed_forms():
    voice, band = tone(2.5, hz=400, rate=RATE), 2 * tone(2.5, hz=1000, rate=RATE)
    estimates = {"vocals": 0.5 * voice + 0.05 * band, "other": band}
    found = scores(estimates, {"vocals": voice, "other": band}, QUICK, mixture=(voice + band, RATE))
    sdr, si_sdr, unmixed = -10 * np.log10([0.26, 0.04, 4])
    assert found["vocals.global_sdr_db"] == pytest.approx(sdr)
    assert found["vocals.si_sdr_db"] == pytest.approx(si_sdr)
    assert found["vocals.sdr_improvement_db"] == pytest.approx(sdr - unmixed)
    assert found["vocals.global_sdr_improvement_db"] == pytest.approx(sdr - unmixed)
    assert found["vocals.si_sdr_improvement_db"] == pytest.approx(si_sdr - unmixed)


def test_the_last_partial_window_counts_only_for_the_whole_song():
    reference = np.full((round(2.5 * RATE), 1), 0.1)
    estimate = np.where(np.arange(len(reference))[:, None] < 2 * RATE, reference, 2 * reference)
    found = scores({"a": estimate}, {"a": reference}, QUICK)
    assert found["a.sdr_db"] == 160
    assert found["a.global_sdr_db"] == pytest.approx(10 * np.log10(5))


def test_a_silent_reference_reports_its_leak_and_disturbs_no_other_stem():
    estimates, references = song(seconds=1, channels=1)
    expected = scores(estimates, references)
    estimates["piano"], references["piano"] = np.full((RATE, 1), 0.01), np.zeros((RATE, 1))
    case = {"id": "a", **stem_fields(estimates, references)}
    report = evaluate(case, gates="separation.piano.leak_dbfs<=-39")
    assert report.results[0]["status"] == "pass"
    assert scores(estimates, references) == {**expected, "piano.leak_dbfs": pytest.approx(-40)}


def test_a_silent_estimate_scores_zero_and_blanks_no_other_stem():
    estimates, references = song(seconds=1, channels=1)
    expected = scores(estimates, references)
    estimates["drums"] *= 0
    found, result = scores(estimates, references), outcome(estimates, references, None)
    np.testing.assert_allclose(windows_of(found, ["bass"]), windows_of(expected, ["bass"]))
    assert found["drums.sdr_db"] == found["drums.global_sdr_db"] == 0
    assert result["missing"]["separation.drums.sir_db"] == "the estimate is silent"
    assert codes(result) == ["estimate_silent"]


def test_an_estimate_that_stops_early_draws_a_warning():
    reference = noise(4, rate=RATE)
    result = outcome({"a": reference[: 2 * RATE]}, {"a": reference})
    assert result["metrics"]["separation"]["a"]["global_sdr_db"] == pytest.approx(3, abs=0.1)
    assert result["metrics"]["separation"]["a"]["windows_left_out"] == 2
    assert codes(result) == ["estimate_silent", "left_out"]
    assert "padded with silence" in result["notices"][0]["message"]


def test_stems_that_never_sound_together_have_no_median():
    first = np.pad(noise(1, rate=RATE), ((0, RATE), (0, 0)))
    stems = {"a": first, "b": first[::-1]}
    result = outcome(stems, stems, None)
    assert "every window" in result["missing"]["separation.a.sar_db"]
    assert result["metrics"]["separation"]["a"]["global_sdr_db"] == 160


def test_a_missing_estimate_fails_and_a_spare_one_warns():
    estimates, references = song(seconds=1)
    estimates["guitar"] = estimates.pop("drums")
    result = outcome(estimates, references)
    assert result["status"] == "fail"
    assert codes(result) == ["missing_estimate", "estimate_unpaired"]
    assert result["missing"]["separation.drums.sdr_db"] == 'there is no estimate of "drums"'
    assert outcome(estimates, references, {**QUICK, "stems": "Vocals"})["status"] == "pass"
    assert codes(outcome(estimates, references, {"stems": "guitar"})) == ["missing_reference"]


def test_one_stem_alone_has_no_interference():
    found = scores(*song(seconds=1, channels=1), {"stems": "drums"})
    assert "drums.sar_db" in found
    assert "drums.sir_db" not in found
    assert "bass.sdr_db" not in found


def test_vocals_and_accompaniment_are_a_pair_of_their_own():
    estimates, references = song(FOUR, seconds=1, channels=1)
    two = {"vocals": estimates["vocals"], "accompaniment": sum(estimates[n] for n in FOUR[1:])}
    summed = {"vocals": references["vocals"], "accompaniment": sum(references[n] for n in FOUR[1:])}
    pair, four = scores(two, summed), scores(estimates, references)
    as_demucs_names_them = {"Vocals": two["vocals"], "no_vocals": two["accompaniment"]}
    assert scores(as_demucs_names_them, references) == pair
    assert scores(estimates, references | summed) == four
    five = scores(estimates | two, references)
    assert five["vocals.sir_db"] == pair["vocals.sir_db"] != four["vocals.sir_db"]
    assert five["bass.sir_db"] == pytest.approx(four["bass.sir_db"])
    assert codes(outcome(two | {"bass": estimates["bass"]}, references)) == ["missing_estimate"] * 2


def test_an_estimate_of_another_format_is_converted():
    voice = tone(1, hz=400, rate=RATE) * np.hanning(RATE)[:, None]
    stems = {"vocals": (resample(voice.T[:1] / 2, RATE, 12_000).T, 12_000)}
    result = result_of("separation", QUICK, stems=stems, reference_stems={"vocals": (voice, RATE)})
    assert result["metrics"]["separation"]["vocals"]["sdr_db"] == pytest.approx(6.0206, abs=1e-3)
    assert [found["code"] for found in result["notices"]] == ["converted_to_reference"]


@pytest.mark.parametrize(
    ("estimates", "references", "words"),
    [
        ({"a": np.full(9, np.nan)}, {"a": np.ones(9)}, '"stems.a" has 9 NaN'),
        ({"a": np.ones(9)}, {"a": np.ones(0)}, '"reference_stems.a" has no samples'),
        ({"a": np.ones(9), "A": np.ones(9)}, {"a": np.ones(9)}, "are one stem"),
        (*[{f"s{n}": np.ones(9) for n in range(limits.STEMS + 1)}] * 2, "the limit is"),
        (*[{f"s{n}": np.ones((9, 8)) for n in range(5)}] * 2, "separation.filters=false"),
    ],
)
def test_what_cannot_be_scored_fails_with_its_reason(estimates, references, words):
    result = outcome(estimates, references, None)
    assert codes(result) == ["not_measured"]
    assert words in result["findings"][0]["message"]


@pytest.mark.parametrize("gate", ["separation.bass.sir_db>=-99", "separation.bas.sdr_db>=-99"])
def test_a_gate_on_what_was_not_computed_fails(gate):
    case = {"id": "a", **stem_fields(*song(seconds=1))}
    options = {"separation.filters": False}
    assert evaluate(case, options=options, gates="separation.bass.sdr_db>=-99").passed
    assert not evaluate(case, options=options, gates=gate).passed


@pytest.mark.parametrize(
    ("lag", "words"), [(1105, "1,105 samples late"), (-30, "30 samples early")]
)
@pytest.mark.parametrize("pan", [(1, 1), (0, 1)])
def test_a_shifted_estimate_keeps_its_score_and_draws_a_warning(lag, words, pan):
    reference = noise(2, rate=RATE) * pan
    result = outcome({"a": np.roll(0.9 * reference, lag, axis=0)}, {"a": reference})
    expected = -10 * np.log10(1 + 0.9**2)
    assert result["metrics"]["separation"]["a"]["global_sdr_db"] == pytest.approx(expected, abs=0.2)
    assert codes(result) == ["estimate_shifted"]
    assert words in result["findings"][0]["message"]
    assert "would be 20.0 " in result["findings"][0]["message"]


def test_a_poor_estimate_is_not_called_shifted():
    reference, other = noise(2, rate=RATE), noise(2, rate=RATE, seed=1)
    echo = 0.5 * np.roll(reference, 500, axis=0) + other
    for estimate in (other, reference + other, 0.1 * reference, -reference, echo):
        assert codes(outcome({"a": estimate}, {"a": reference})) == []


def test_a_missing_estimate_names_those_given_and_the_remedy():
    sound = noise(1, rate=RATE)
    result = outcome({"drums": sound, "violin": sound}, {"drums": sound, "bass": sound})
    assert result["findings"][0]["message"] == (
        'there is no estimate of "bass", only of "drums", "violin"; to score fewer stems, name '
        "them in separation.stems"
    )
