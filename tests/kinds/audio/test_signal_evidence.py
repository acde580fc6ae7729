"""All that the signal metrics say besides their numbers: findings, reasons, tables and drawings."""

import base64
from importlib.metadata import version

import numpy as np
import pytest

from music_eval import MissingExtraError, evaluate
from music_eval.kinds.audio.signal.production_quality import ProductionQuality
from music_eval.kinds.audio.signal.temporal_measures import SETTINGS
from tests.evidence import measured, result_of
from tests.signals import RATE, noise, tone


def said(metric, samples, **fields):
    result = result_of(metric, audio=(samples, RATE), **fields)
    return [
        (f["code"], f["severity"], f["message"], f.get("start_seconds"), f.get("end_seconds"))
        for f in (*result["findings"], *result["notices"])
    ]


def drawn(metric, samples, **fields):
    report = evaluate({"id": "a", "audio": (samples, RATE), **fields}, metrics=metric)
    return {view["title"]: view for view in report.views[0]}


def square(seconds, size=0.25, channels=2):
    return size * np.sign(tone(seconds, channels=channels, phase_degrees=1))


def test_gaps_in_all_channels_and_in_one():
    samples = square(6)
    samples[RATE : 3 * RATE // 2] = samples[2 * RATE : 3 * RATE] = 0
    samples[4 * RATE : 19 * RATE // 4, 1] = 0
    assert said("integrity", samples) == [
        ("dropout_detected", "warning", "the sound has 2 dropouts; the longest lasts 1.000 s from 2.000 s", 2, 3),  # noqa: E501
        ("channel_dropout", "warning", "channel 1 has 1 gap while another sounds; it lasts 0.750 s from 4.000 s", 4, 4.75),  # noqa: E501
    ]  # fmt: skip
    result = result_of("integrity", audio=(samples, RATE))
    assert [list(gap.values()) for gap in result["dropouts"]] == [[1, 1.5, 0.5], [2, 3, 1]]
    assert result["metrics"]["integrity"]["channel_dropouts"] == [
        {"channel": 1, "start_seconds": 4, "end_seconds": 4.75, "duration_seconds": 0.75}
    ]
    options = {"minimum_dropout_seconds": 0.8, "window_seconds": 1}
    assert len(result_of("integrity", options, audio=(samples, RATE))["dropouts"]) == 1
    assert measured("integrity", options, audio=(samples, RATE))["silent_window_ratio"] == 1 / 6
    assert (
        measured("integrity", {"silence_dbfs": -10}, audio=(samples, RATE))[
            "longest_dropout_seconds"
        ]
        == 6
    )


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (
            square(1) + np.array([0, -0.06]),
            ("dc_offset", "notice", "channel 1 has a DC offset of -0.06"),
        ),
        (tone(1) + 0.099, ("dc_offset", "notice", "channel 0 has a DC offset of 0.099")),
        (tone(1) + 0.101, ("dc_offset", "warning", "channel 0 has a DC offset of 0.101")),
        (
            square(1) * [1, -0.5],
            ("anti_phase", "warning", "the channels are opposed: a mono mix loses 10.0 dB"),
        ),
        (
            square(0.1, 0.001),
            ("all_silent", "failure", "the audio is silent: its peak is -60.0 dBFS"),
        ),
        (square(0), ("empty_audio", "failure", "the audio has no samples")),
    ],
)
def test_faults_of_the_whole_file(samples, expected):
    assert said("integrity", samples) == [(*expected, None, None)]


def test_a_dead_channel_can_be_played():
    assert said("integrity", square(1) * [1, 0]) == [
        ("dead_channel", "warning", "channel 1 is silent throughout", 0, 1)
    ]


def test_clipping_and_non_finite_samples_have_their_place():
    samples = square(2)
    for size, code, level, words in (
        (2, "above_full_scale", "warning", "up to +6.02 dBFS and will clip as integers"),
        (1.99, "above_full_scale", "notice", "up to +5.98 dBFS and will clip as integers"),
        (1, "clipping_detected", "notice", "the clip threshold, the first at 0.500 s"),
    ):
        samples[[RATE // 2, 3 * RATE // 2 - 1], 0] = size
        words = f"2 samples (0.00104 %) reach {words}"
        assert said("integrity", samples) == [(code, level, words, 0.5, 1.5)]
    samples = square(2)
    for start in (RATE // 2, RATE // 2 + 480, 3 * RATE // 2 - 3):
        samples[start - 1 : start + 4, 0] = [0.3, 0.5, 0.5, 0.5, 0.3]
    words = "3 flat tops below full scale, the first at 0.500 s: clipped, then turned down"
    assert said("integrity", samples) == [("flat_top_clipping", "notice", words, 0.5, 1.5)]
    samples[[3 * RATE // 2, -1], 1] = np.nan
    words = "2 samples are NaN or infinite, the first at 1.500 s (frame 72000)"
    assert said("integrity", samples) == [("non_finite_samples", "failure", words, 1.5, 1.5)]


def test_the_values_of_empty_audio():
    found = measured("integrity", audio=(square(0), RATE))
    expected = {
        "rms_dbfs": -120,
        "peak_dbfs": -120,
        "channel_rms_dbfs": [-120, -120],
        "dc_offset": [],
    }
    expected.update(clipped_sample_ratio=0, silent_window_ratio=1, longest_dropout_seconds=0)
    assert expected.items() <= found.items()


def test_the_largest_click_is_named():
    samples = tone(2, hz=100)
    samples[[RATE // 2, RATE], 0] += 0.1, 0.5
    words = "1 loud click; it is -6.0 dBFS at 1.000 s"
    assert said("production_quality", samples)[0] == ("clicks_detected", "warning", words, 1, 1)


@pytest.mark.parametrize(
    ("metric", "audio", "reference", "reasons"),
    [
        ("integrity", square(1) * [1, 0], None, {"stereo_correlation": "a channel is constant"}),
        ("production_quality", tone(0.3), None, {
            "loudness.integrated_lufs": "the audio is shorter than one 400 ms window",
            "loudness.max_momentary_lufs": "the audio is shorter than one 400 ms window",
            "loudness.loudness_range_lu": "the audio is shorter than one 3 s window",
            "loudness.max_short_term_lufs": "the audio is shorter than one 3 s window",
        }),
        ("production_quality", 0 * tone(3), None, {
            "loudness.integrated_lufs": "every 400 ms window is below the gate of -70 LUFS",
            "loudness.loudness_range_lu": "every 3 s window is below the gate of -70 LUFS",
            "loudness.crest_factor_db": "the audio is digital silence",
        }),
        ("temporal_consistency", 0 * tone(3), None, {
            "transition_summary.spectral_similarity.mean": "there are no two neighbouring windows with sound",  # noqa: E501
            "first_to_last.spectral_similarity": "the first or last window is silent",
            "nonlocal_repetition.similarity.p05": "no two windows with sound start 8 s apart",
        }),
        ("pairwise", noise(1), noise(1), {
            "reference_first_difference_seconds": "no sample differs",
            "reference_first_divergence_seconds": "the waveforms never diverge",
        }),
        ("pairwise", noise(1), noise(2, seed=1), {
            "reference_nrmse": "the audio has 48,000 frames and the reference 96,000",
            "reference_lag_frames": "no lag within 1 s makes the waveforms alike",
        }),
        ("pairwise", noise(1), 0 * noise(1), {
            "reference_rms_delta_db": "one side is digital silence",
            "reference_waveform_correlation": "one side is constant",
        }),
        ("pairwise", 0 * noise(1), 0 * noise(1), {
            "reference_gain_db": "one side is silent or constant",
            "reference_polarity_inverted": "one side is silent or constant",
            "reference_aligned_residual": "one side is silent or constant",
        }),
        ("pairwise", noise(1), noise(1, channels=1), {
            "reference_nrmse": "the audio has 2 channels at 48000 Hz and the reference 1 at 48000 Hz",  # noqa: E501
        }),
        ("pairwise", noise(1), noise(0), {"reference_nrmse": "the reference has no samples"}),
    ],
)  # fmt: skip
def test_each_missing_value_has_its_reason(metric, audio, reference, reasons):
    result = result_of(
        metric, audio=(audio, RATE), reference=None if reference is None else (reference, RATE)
    )
    assert {path: result["missing"].get(f"{metric}.{path}") for path in reasons} == reasons


def test_texts_about_the_method():
    found = measured("production_quality", audio=(tone(0.3, rate=24_000), 24_000))
    assert found["loudness.unavailable_reason"] == "the audio is shorter than one 400 ms window"
    assert found["loudness.loudness_range_note"] == "the range of audio under 60 s is unstable"
    assert found["implementation.scipy_version"] == "not used"
    assert found["spectral.energy_ratio_above_15khz"] is None
    assert found["loudness.channel_true_peaks"] == [
        {"channel": n, "estimated_true_peak_dbtp": pytest.approx(-20, abs=0.1)} for n in (0, 1)
    ]
    found = measured("production_quality", audio=(tone(60, rate=8000, channels=1), 8000))
    assert (found["loudness.loudness_range_stable"], found["loudness.loudness_range_note"]) == (
        True,
        None,
    )
    for samples, words in ((tone(1), "mono mean"), (tone(1) * [1, -1], "mean channel power")):
        found = measured("temporal_consistency", audio=(samples, RATE))
        assert found["preprocessing.channels"] == words
        assert found["ending.tail_rms_dbfs"] == pytest.approx(-23.01, abs=0.01)
        assert found["windows"][0]["spectral_centroid_hz"] == pytest.approx(1000)


@pytest.mark.parametrize(
    ("metric", "title"), [("integrity", "Waveform"), ("pairwise", "Reference waveform")]
)
@pytest.mark.parametrize("size", [0.1, 1.0])
def test_the_outline_of_the_waveform(metric, title, size):
    samples = noise(2, size)
    view = drawn(metric, samples, reference=(samples, RATE))[title]
    (series,), reach = view["series"], max(1, np.abs(samples).max())
    assert (view["timeline"], view["y_range"]) == (True, [-reach, reach])
    assert series["x"] == pytest.approx((np.arange(400) + 0.5) / 200, abs=1e-4)
    assert series["low"] == pytest.approx(samples.reshape(400, -1).min(axis=1), abs=1e-4)
    assert series["high"] == pytest.approx(samples.reshape(400, -1).max(axis=1), abs=1e-4)


def test_the_loudness_curve_and_the_spectrogram_of_a_step():
    views = drawn("production_quality", np.vstack([tone(11, -23), 0 * tone(11)]))
    curve, image = views["Loudness"], views["Spectrogram"]
    assert (curve["timeline"], curve["y_label"], curve["y_range"]) == (True, "LUFS", [-60, 0])
    assert [(s["name"], s["x"][:2], s["y"][0], s["y"][-1]) for s in curve["series"]] == [
        ("momentary", [0.2, 0.4], -23, -60),
        ("short-term", [1.5, 1.6], -23, -60),
    ]
    axes = {
        "x_range": [0, 22],
        "y_range": [40, 24_000],
        "value_range": [-110, -20],
        "y_label": "Hz",
    }
    assert {**axes, "y_log": True, "timeline": True}.items() <= image.items()
    shades = np.frombuffer(base64.b64decode(image["values"]["bytes"]), np.uint8).reshape(128, 160)
    band = int(128 * np.log(1000 / 40) / np.log(24_000 / 40))
    # The tone lies a third of a bin off centre, where a Hann window reads 0.63 dB low.
    assert shades[band, :78] / 255 * 90 - 110 == pytest.approx(-26.63, abs=0.4)
    assert not shades[:, 82:].any()


def test_the_other_meter_names_its_packages_and_gives_scipys_true_peak(monkeypatch):
    pytest.importorskip("pyloudnorm")
    signal, samples = pytest.importorskip("scipy.signal"), noise(0.1)
    metric = ProductionQuality().with_options(meter="pyloudnorm")
    assert metric.identity() == {"pyloudnorm": version("pyloudnorm")}
    assert ProductionQuality().identity() == {}
    result = result_of("production_quality", {"meter": "pyloudnorm"}, audio=(samples, RATE))
    found = result["metrics"]["production_quality"]
    assert found["implementation"]["scipy_version"] == version("scipy")
    assert found["implementation"]["true_peak"] == "scipy.signal.resample_poly, 4x"
    peaks = 20 * np.log10(np.abs(signal.resample_poly(samples, 4, 1)).max(axis=0))
    rows = found["loudness"]["channel_true_peaks"]
    assert [row["estimated_true_peak_dbtp"] for row in rows] == pytest.approx(peaks)
    assert result["missing"]["production_quality.loudness.loudness_range_lu"][:10] == "pyloudnorm"
    monkeypatch.setattr("music_eval.core.extras.is_installed", lambda name: name != "pyloudnorm")
    ProductionQuality().check([])
    words = r"^production_quality.meter=pyloudnorm needs an extra: .*\[production\]"
    with pytest.raises(MissingExtraError, match=words):
        metric.check([])


@pytest.mark.parametrize("metric", ["production_quality", "temporal_consistency"])
def test_digital_silence_is_not_measured(metric):
    expected = ("not_measured", "failure", "the audio is digital silence", None, None)
    assert said(metric, np.zeros(99)) == [expected]


def test_more_texts_about_the_method_and_what_it_cannot_give():
    result = result_of("production_quality", audio=(np.zeros(99), 29_998))
    reasons = {path.partition(".")[2]: why for path, why in result["missing"].items()}
    assert (
        reasons["cutoff_hz"] == reasons["cutoff_change_hz"] == "nearly all of the audio is silent"
    )
    assert reasons["spectral.energy_ratio_above_15khz"] == "15 kHz is above half the sample rate"
    found = measured("production_quality", audio=(tone(0.5), RATE))
    assert found["loudness.unavailable_reason"] is None
    assert found["implementation.loudness_range"] == "EBU Tech 3342, 10 Hz, no padding"
    assert found["impulsive_discontinuities.absolute_delta_floor"] == 0.5
    assert found["impulsive_discontinuities.mad_multiplier"] == 30
    words = "step between samples >= max(floor, median + multiplier * 1.4826 * MAD)"
    assert found["impulsive_discontinuities.method"] == words
    found = measured("temporal_consistency", audio=(tone(0.1), RATE))
    assert {key: found[f"preprocessing.{key}"] for key in SETTINGS} == {
        key: setting[0] for key, setting in SETTINGS.items()
    }
    found = measured("integrity", audio=(tone(0.1), RATE))
    assert found["sample_format"] == "float"
    assert found["container"] == "array"
    assert found["longest_interruption_seconds"] == found["longest_channel_dropout_seconds"] == 0


@pytest.mark.parametrize(
    ("rate", "channels", "severity"),
    [(44_100, 2, "notice"), (96_000, 2, "warning"), (44_100, 1, "warning"), (RATE, 1, "warning")],
)
def test_another_format_than_the_references(rate, channels, severity):
    words = (
        "no samples were compared one by one: the audio has 2 channels at 48000 Hz and the "
        f"reference {channels} at {rate} Hz; fidelity converts the audio"
    )
    found = said("pairwise", noise(0.01), reference=(noise(0.01, channels=channels), rate))
    assert found == [("waveform_not_compared", severity, words, None, None)]


@pytest.mark.parametrize(
    ("lag", "frames", "difference", "divergence"),
    [(0, 900, 900, 900), (0, 1100, 1000, 1000), (1, 1001, 0, None), (50, 1000, 0, None), (-50, 950, 0, None), (-50, 900, 0, 900), (50, 1100, 0, 1050)],  # noqa: E501
)  # fmt: skip
def test_running_out_is_a_divergence_unless_the_lag_explains_it(
    lag, frames, difference, divergence
):
    reference = noise(1, rate=1000)
    samples = np.pad(reference, ((100, 200), (0, 0)))[100 - lag :][:frames]
    found = measured("pairwise", audio=(samples, 1000), reference=(reference, 1000))
    assert found["reference_first_difference_seconds"] == difference / 1000
    assert found["reference_first_divergence_seconds"] == (divergence and divergence / 1000)
    assert found["reference_matching_seconds"] == (divergence or frames) / 1000


def test_the_options_and_channels_of_a_comparison():
    reference = noise(1, rate=1000)
    fields = {"audio": (reference * [0.999, 0], 1000), "reference": (reference, 1000)}
    assert measured("pairwise", {"divergence_dbfs": 0}, **fields)["reference_matching_seconds"] == 1
    assert measured("pairwise", **fields)["reference_per_channel"][1] == {
        "channel": 1,
        "correlation": None,
        "nrmse": 1,
        "gain_db": None,
    }
    one = result_of("pairwise", audio=([0.5], 1000), reference=([0.5], 1000))["missing"]
    assert one["pairwise.reference_nrmse"] == "the audio has 1 frame and the reference 1"


def test_each_outline_is_named_and_the_loudness_axis_reaches_the_loudest_moment():
    views = drawn("integrity,pairwise,production_quality", tone(1, 6.25), reference=(tone(1), RATE))
    assert views["Waveform"]["series"][0]["name"] == "waveform"
    assert views["Reference waveform"]["series"][0]["name"] == "reference"
    assert views["Loudness"]["y_range"] == pytest.approx([-60, 6.25], abs=0.02)
    assert set(views["Loudness"]["series"][0]["y"]) == {6.3}


@pytest.mark.parametrize(("correlation", "opposed"), [(-0.79, False), (-0.81, True)])
def test_channels_are_opposed_from_a_correlation_of_minus_four_fifths(correlation, opposed):
    samples = tone(0.1)
    samples[:, 1] = tone(0.1, phase_degrees=np.degrees(np.arccos(correlation)))[:, 0]
    assert [found[0] for found in said("integrity", samples)] == ["anti_phase"] * opposed


def test_a_duration_is_compared_as_it_is_on_paper():
    found = measured("integrity", audio=(np.ones(4100), 1000), expectations={"duration_seconds": 4})
    assert found["duration_error_seconds"] == 0.1
