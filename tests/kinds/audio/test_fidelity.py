"""`fidelity` and `spectral_distances`: alignment, conversion, honest limits and real codecs."""

import subprocess

import numpy as np
import pytest

from music_eval import Case, UsageError, compare_runs, evaluate
from music_eval.dsp.resample import resample
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.fidelity import reference as _reference
from music_eval.kinds.audio.fidelity.fidelity import Fidelity
from music_eval.kinds.audio.probes import Lowpass
from music_eval.testing import check_metric
from tests.evidence import codes, measured, result_of
from tests.peer_signals import codec_pair, stored
from tests.signals import melody, noise, tone

RATE = 16_000
MUSIC = melody(4, RATE) + noise(4, 0.01, RATE)
REFERENCE = (MUSIC, RATE)


def fidelity(samples, rate=RATE, reference=REFERENCE, **options):
    return measured("fidelity", options, audio=(samples, rate), reference=reference)


def notices(result):
    return [found["code"] for found in result["notices"]]


def delayed(samples, frames):
    return np.concatenate([np.zeros((frames, 2)), samples])


@pytest.mark.parametrize("name", ["fidelity", "spectral_distances"])
def test_the_contract(name):
    check_metric(name, [{"id": "a", "audio": (MUSIC[:3000] / 2, RATE), "reference": REFERENCE}])


def test_the_metrics_give_their_peers_numbers():
    audio, reference, rate = codec_pair("mono")
    fields = {"audio": (audio, rate), "reference": (reference, rate)}
    found = measured("fidelity", **fields) | measured("spectral_distances", **fields)
    expected = stored("codec")["mono"]
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=2e-5)


def test_half_the_amplitude_has_closed_forms():
    fields = {"audio": (MUSIC / 2, RATE), "reference": REFERENCE}
    found = measured("fidelity", **fields) | measured("spectral_distances", **fields)
    assert found["sdr_db"] == pytest.approx(20 * np.log10(2))
    assert found["si_sdr_db"] == 160
    assert found["mrstft"] == pytest.approx(0.5 + np.log(2), rel=1e-4)
    assert found["lsd"] == pytest.approx(2 * np.log10(2))


def test_it_runs_by_default_only_with_a_reference():
    assert "fidelity" in evaluate(REFERENCE, reference=REFERENCE).results[0]["metrics"]
    assert "fidelity" not in evaluate(REFERENCE).results[0]["metrics"]
    about_audio = {"question": {}, "audio": REFERENCE, "reference": REFERENCE}
    assert not Fidelity().runs_by_default(Case("a", about_audio))


def test_identical_audio_passes_any_gate_without_being_compared(monkeypatch):
    monkeypatch.setattr(_reference, "compare_at_lag", None)
    same = (delayed(MUSIC, RATE), RATE)  # ssr_eval would give this silence a distance
    names, gates = "pairwise,fidelity,spectral_distances", "fidelity.si_sdr_db>=150"
    report = evaluate(same, reference=same, metrics=names, gates=gates)
    assert report.passed
    row = report.rows()[0]
    assert row["fidelity.sdr_db"] == 160
    assert row["fidelity.mel_distance"] == 0
    assert row["spectral_distances.lsd"] == 0
    assert row["pairwise.reference_gain_db"] == 0


def test_the_lag_is_estimated_once_for_all_metrics(monkeypatch):
    calls, estimate = [], _reference.estimate_lag
    monkeypatch.setattr(_reference, "estimate_lag", lambda *a: calls.append(a) or estimate(*a))
    evaluate((delayed(MUSIC, 9), RATE), reference=REFERENCE, metrics="pairwise,fidelity")
    assert len(calls) == 1


def test_a_silent_reference_has_no_ratio_and_fails_a_gate_on_one():
    silent = (0 * MUSIC, RATE)
    names, gate = "fidelity,spectral_distances", "fidelity.sdr_db>=-500"
    report = evaluate(REFERENCE, reference=silent, metrics=names, gates=gate)
    result = report.results[0]
    assert not report.passed
    assert result["missing"]["fidelity.si_sdr_db"] == "the reference is silent"
    assert "silent" in result["missing"]["spectral_distances.mrstft"]
    assert 5 < result["metrics"]["fidelity"]["mel_distance"] < 30


def test_silent_audio_scores_badly():
    found = fidelity(0 * MUSIC)
    assert found["sdr_db"] == 0
    assert found["si_sdr_db"] is None
    assert found["mel_distance"] > 5


@pytest.mark.parametrize(
    ("samples", "lag", "compared"),
    [
        (delayed(MUSIC, 4000), 0.25, 4),
        (delayed(MUSIC, 4000)[:-4000], 0.25, 3.75),
        (delayed(MUSIC, 800)[:-800], 0.05, 3.95),
        (MUSIC[800:], -0.05, 3.95),
        (np.pad(MUSIC[4000:], ((0, 4000), (0, 0))), -0.25, 3.75),
        (MUSIC[:-800], 0, 3.95),
    ],
)
def test_a_lag_or_a_short_last_block_costs_nothing(samples, lag, compared):
    result = result_of("fidelity", audio=(samples, RATE), reference=REFERENCE)
    assert result["metrics"]["fidelity"] == {
        "mel_distance": 0,
        "si_sdr_db": 160,
        "sdr_db": 160,
        "lag_seconds": lag,
        "compared_seconds": compared,
    }
    assert notices(result) == (["partly_compared"] if compared < 3.9 else [])


@pytest.mark.parametrize("lag", [-300, 77])
def test_a_lag_changes_no_distance(lag):
    coded = MUSIC + noise(4, 0.01, RATE, seed=1)
    found = fidelity(delayed(coded, lag) if lag > 0 else coded[-lag:])
    skipped = max(0, -lag)
    expected = fidelity(coded[skipped:], reference=(MUSIC[skipped:], RATE), align=False)
    assert found.pop("lag_seconds") == lag / RATE
    assert found == pytest.approx(expected)


def test_alignment_can_be_turned_off():
    late = delayed(MUSIC, 400)[:-400]
    found = fidelity(late, align=False)
    assert "lag_seconds" not in found
    expected = 10 * np.log10((MUSIC**2).sum() / ((late - MUSIC) ** 2).sum())
    assert found["sdr_db"] == pytest.approx(expected)


def test_a_chance_lag_is_not_removed_from_audio_with_other_phases():
    """A hum fits best a little later, while the notes over it stand where they should."""
    gate = np.repeat(np.random.default_rng(0).random(80) < 0.5, 800)[:, None]
    hum = gate.mean() * noise(4, 1, RATE, seed=3).cumsum(axis=0)
    hum = 0.2 * np.sin(hum / 40 + 2 * np.pi * 50 * np.arange(4 * RATE)[:, None] / RATE)
    reference = hum + gate * noise(4, 0.2, RATE, seed=1)
    audio = np.roll(hum, 3000, axis=0) + gate * noise(4, 0.2, RATE, seed=2)
    fields = {"audio": (audio, RATE), "reference": (reference, RATE)}
    assert measured("pairwise", **fields)["reference_lag_frames"] == pytest.approx(3000, abs=30)
    found = measured("fidelity", **fields)
    assert found.pop("lag_seconds") is None
    assert found == measured("fidelity", {"align": False}, **fields)


def test_a_true_lag_is_removed_from_heavily_damaged_audio():
    assert fidelity(delayed(MUSIC + noise(4, 0.2, RATE, seed=5), 900))["lag_seconds"] == 900 / RATE


def test_a_lost_end_counts_as_silence():
    result = result_of("fidelity", audio=(MUSIC[: 3 * RATE], RATE), reference=REFERENCE)
    padded = fidelity(np.pad(MUSIC[: 3 * RATE], ((0, RATE), (0, 0))))
    assert result["metrics"]["fidelity"] == pytest.approx(padded)
    assert padded["sdr_db"] < 10
    assert notices(result) == ["shorter_than_reference"]


@pytest.mark.parametrize("stop", [4 * RATE, 3 * RATE])
def test_a_lost_start_counts_as_silence_and_not_as_a_lag_alone(stop):
    report = evaluate((MUSIC[12_000:stop], RATE), reference=REFERENCE, metrics="fidelity")
    found, padded = report.results[0]["metrics"]["fidelity"], np.zeros_like(MUSIC)
    padded[12_000:stop] = MUSIC[12_000:stop]
    assert found == pytest.approx(fidelity(padded) | {"lag_seconds": -0.75})
    energies = (MUSIC**2).sum(), ((MUSIC - padded) ** 2).sum()
    assert found["sdr_db"] == pytest.approx(10 * np.log10(energies[0] / energies[1]))
    assert notices(report.results[0]) == ["shorter_than_reference"]
    assert report.views[0][0]["start_seconds"] >= 0.75


def test_channels_that_cancel_have_no_log_spectral_distance():
    opposed = MUSIC[:RATE, :1] * [1, -1]
    fields = {"audio": (0.9 * opposed, RATE), "reference": (opposed, RATE)}
    result = result_of("spectral_distances", {"only": "lsd"}, **fields)
    assert "channels cancel" in result["missing"]["spectral_distances.lsd"]


def test_what_outlasts_the_reference_is_named():
    result = result_of("fidelity", audio=(np.tile(MUSIC, (2, 1)), RATE), reference=REFERENCE)
    assert "the last 4.000 s" in result["notices"][0]["message"]


@pytest.mark.parametrize(
    ("rate", "channels", "warns"),
    [(24_000, 2, False), (12_000, 2, True), (RATE, 1, True), (44_100, 1, True)],
)
def test_another_format_is_converted_and_only_a_higher_rate_draws_no_warning(rate, channels, warns):
    reference = np.tile(melody(2, RATE)[:, :1], 2)
    audio = resample(delayed(reference, 160).T, RATE, rate).T[:, :channels]
    report = evaluate((audio, rate), reference=(reference, RATE), metrics="pairwise,fidelity")
    result = report.results[0]
    assert codes(result) == (["waveform_not_compared"] if warns else [])
    assert sorted(codes(result) + notices(result)) == [
        "converted_to_reference",
        "waveform_not_compared",
    ]
    assert result["metrics"]["fidelity"]["lag_seconds"] == 0.01
    assert result["metrics"]["fidelity"]["sdr_db"] > 60
    assert "channel" in result["missing"]["pairwise.reference_nrmse"]


def test_the_page_plays_the_worst_moment_of_both_files():
    reference = noise(12, rate=8000)
    audio = reference + noise(12, 0.001, 8000, seed=1)
    audio[64_000:68_000] *= 0.1
    report = evaluate((delayed(audio, 800), 8000), reference=(reference, 8000), metrics="fidelity")
    views = {view["title"]: view for view in report.views[0]}
    moment = views["Worst moment"]
    assert moment["start_seconds"] == pytest.approx(8.25 - 1.5, abs=0.3)
    assert moment["end_seconds"] - moment["start_seconds"] == pytest.approx(3)
    assert [(take["file"], take["lag_seconds"]) for take in moment["takes"]] == [
        ("audio", 0.1),
        ("reference", 0),
    ]
    curve = views["Error over time"]["series"][0]
    loud = np.array(curve["x"])[np.array(curve["y"]) > 10]
    assert loud.mean() == pytest.approx(8.35, abs=0.05)
    assert max(curve["y"]) == pytest.approx(20, abs=0.1)


def test_only_some_spectral_distances():
    fields = {"audio": (tone(0.2), 48_000), "reference": (delayed(tone(0.2), 4800), 48_000)}
    result = result_of("spectral_distances", {"only": "lsd, stft", "align": False}, **fields)
    assert list(result["metrics"]["spectral_distances"]) == ["stft", "lsd", "compared_seconds"]
    assert "lsd_counts_silence" in notices(result)
    with pytest.raises(UsageError, match='did you mean "mrstft"'):
        result_of("spectral_distances", {"only": "mrsft"}, **fields)


def test_comparisons_order_opus_bit_rates_and_call_a_low_pass_worse(tmp_path, program):
    rates = (12, 32, 64, 128)
    for seed in range(6):
        music = melody(0.5, seed=seed) + noise(0.5, 0.005, seed=seed)
        write_wave(source := tmp_path / f"clean/{seed}.wav", music, 48_000)
        write_wave(
            tmp_path / f"low/{seed}.wav", Lowpass().change(music, 48_000, 4000, None), 48_000
        )
        command = [program("ffmpeg"), "-v", "error", "-i", source]
        for rate in rates:
            (tmp_path / str(rate)).mkdir(exist_ok=True)
            command += ["-c:a", "libopus", "-b:a", f"{rate}k", tmp_path / f"{rate}/{seed}.opus"]
        subprocess.run(command, check=True)
    runs = {
        name: evaluate(tmp_path / str(name), reference=tmp_path / "clean", metrics="fidelity")
        for name in (*rates, "low")
    }
    for better, worse in ((128, 64), (64, 32), (32, 12), (64, "low")):
        compared = compare_runs(runs[better], runs[worse]).data
        assert compared["measures"]["fidelity.mel_distance"]["verdict"] == "worse", (better, worse)
