import json
from dataclasses import replace

import numpy as np
import pytest

from music_eval.dsp.mel import log_mel
from music_eval.io.audio import open_audio
from music_eval.kinds.charts.calibration import fit_calibration
from music_eval.kinds.charts.corruptions import corrupt_chart
from music_eval.kinds.charts.placement import TOKEN_NAMES, place
from music_eval.kinds.charts.profile import compute_chart_features, profile_chart
from music_eval.kinds.charts.readers.reading import chart_parts, open_chart

ALTERNATING = [(i * 0.1875, "ka" if i % 2 else "don") for i in range(200)]
CASES = ("alternating_200", "gimcho-oni", "ia6cho-oni", "next-to-you-easy")
# Probe, measure, and the sign of its published change.
CONFIRMED = [
    ("C1", "clean_rate", -1),
    ("C1s", "absolute_error_p99_ms", 1),
    ("C2", "grid_phase_offset_abs_ms", 1),
    ("C3", "transition_validity_score", -1),
    ("C4", "repetition_adequacy_score", -1),
    ("C5", "repetition_adequacy_score", -1),
    ("C6", "density_adequacy_score", -1),
    ("C7", "density_spike_score", -1),
    ("C8", "repetition_adequacy_score", -1),
]


@pytest.fixture(scope="module")
def humans(data):
    return [
        (p.stem, part.chart())
        for p in sorted((data / "charts/tja").glob("*.tja"))
        for part in chart_parts(p)
    ]


@pytest.fixture(scope="module")
def published_fit(humans):
    kept = [
        (s, c.with_hits(c.times.round(6), c.codes))
        for s, c in humans
        if s not in ("gimcho", "ia6cho", "next-to-you") and not c.player
    ]
    return fit_calibration(kept, in_sample=True, single_tempo=True)


def stored(data, name):
    expected = json.loads((data / "charts/expected-features.json").read_text())["cases"][name]
    if "input" in expected:
        return open_chart(data / "charts" / expected["input"]), expected
    return open_chart(
        {
            "hits": ALTERNATING,
            "bpm": 160,
            "course": "oni",
            "grid": {"downbeats": [1.5 * i for i in range(27)]},
        }
    ), expected


@pytest.mark.parametrize("name", CASES)
def test_stable_values(data, published_fit, name):
    chart, expected = stored(data, name)
    assert published_fit.data["n_charts"] == 124
    found = profile_chart(chart, calibration=published_fit, single_tempo=True)
    for group in ("features", "grammar", "scores", "timing"):
        assert {key: found[key] for key in expected[group]} == pytest.approx(
            expected[group], abs=1e-6
        ), group
    assert compute_chart_features(chart.events(), chart.bpm) == pytest.approx(
        expected["features"], abs=1e-6
    )
    assert [TOKEN_NAMES[token] for token in place(chart).tokens[:8]] == expected["first_tokens"]
    for at in (*range(8, 24), *range(27, 32)):
        assert found[f"phi_{at:02d}"] == pytest.approx(expected["phi"][at], abs=1e-6)
    # These move under the edge rule, so only their neighbourhood is checked.
    assert {key: found[key] for key in expected["structure"]} == pytest.approx(
        expected["structure"], abs=0.1
    )
    assert found["manifold_gap_raw"] == pytest.approx(expected["gap"]["manifold_gap_raw"], rel=0.3)


@pytest.mark.parametrize(("name", "sid"), [("alternating_200", "demo"), ("gimcho-oni", "gimcho")])
def test_probes_repeat_the_stored_draws(data, published_fit, name, sid):
    chart, expected = stored(data, name)
    for probe, doses in expected["probes"].items():
        for dose in doses if probe != "C8_bar_shuffle" else ():
            damaged = corrupt_chart(
                chart, probe, dose["dose_index"], sid=sid, calibration=published_fit
            ).chart
            found = profile_chart(damaged, single_tempo=True)
            found.update(time_sum_s=damaged.times.sum(), n_ka=(damaged.codes & 1).sum())
            wanted = {k: v for k, v in dose.items() if k not in ("dose_index", "seed", "noop")}
            assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-5), (
                probe,
                dose,
            )


def test_audio_coupling_on_the_stored_mel(data):
    chart, expected = stored(data, "gimcho-oni")
    frames = np.arange(13_000)
    mel = np.tile(np.log(1e-5 + (1 + frames // 517 % 5) * np.where(frames % 19, 1, 10)), (128, 1))
    found = profile_chart(chart, mel=mel)
    for key, value in expected["audio"].items():
        assert found[key] == pytest.approx(
            value, abs=0.06 if key.startswith("density") else 1e-6
        ), key


def test_mel_equals_librosa(data):
    librosa = pytest.importorskip("librosa")
    path = data / "music/solo-trumpet.ogg"
    samples, rate = librosa.load(path, sr=22_050)
    power = librosa.feature.melspectrogram(y=samples, sr=rate, hop_length=256, fmin=20)
    difference = np.abs(log_mel(open_audio(path)) - np.log(power + 1e-5))
    assert difference[:124].max() < 0.02  # above, the two resamplers roll off differently
    assert difference.mean() < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_shifting_chart_and_grid_together_changes_nothing(humans, published_fit, seed):
    generator = np.random.default_rng(seed)
    for position in generator.choice(len(humans), 10):
        chart, shift = humans[position][1], generator.choice([1.0, generator.uniform(0, 100)])
        moved = replace(
            chart.with_hits(chart.times + shift, chart.codes), grid=chart.grid.shifted(shift)
        )
        before, after = (profile_chart(own, calibration=published_fit) for own in (chart, moved))
        assert after == pytest.approx(before, abs=1e-4), humans[position][0]


def test_confirmed_pairs_move_in_the_published_direction(humans):
    calibration = fit_calibration(humans, in_sample=True)
    oni = [(song, chart) for song, chart in humans if chart.course == "oni"]
    clean = [profile_chart(chart, calibration=calibration) for _, chart in oni]
    for probe, key, sign in CONFIRMED:
        damaged = (
            corrupt_chart(chart, probe, 3, sid=song, calibration=calibration).chart
            for song, chart in oni
        )
        after = [profile_chart(chart, calibration=calibration)[key] for chart in damaged]
        assert sign * (np.mean(after) - np.mean([own[key] for own in clean])) > 0, probe


def test_random_hits_score_the_chance_level():
    times = np.sort(np.random.default_rng(0).uniform(0, 4000, 4000))
    found = profile_chart([(t, "don") for t in times], 120, grid={"bpm": 120, "phase": 0})
    assert found["clean_rate"] == pytest.approx(found["clean_rate_chance"], abs=0.03)
    assert found["clean_rate_chance"] == pytest.approx(0.46, abs=0.02)


def test_leaving_the_song_out_raises_the_grammar_band(humans):
    held_out, in_sample = (
        fit_calibration(humans, in_sample=flag).courses["oni"]["bands"] for flag in (False, True)
    )
    assert (
        in_sample["invalid_transition_rate"]["p90"]
        == 0
        < held_out["invalid_transition_rate"]["p10"]
    )
    song, chart = next(pair for pair in humans if pair[1].course == "oni")
    model = fit_calibration(pair for pair in humans if pair[0] != song).model
    surprisal = model.figures("oni", place(chart, chart.grid).tokens)["pattern_nll"]
    assert held_out["pattern_nll"]["p05"] < surprisal < held_out["pattern_nll"]["p95"]
