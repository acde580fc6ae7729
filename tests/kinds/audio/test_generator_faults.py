"""Each fault of a real generator has a finding and a measure, and its harmless twin has neither."""

import json

import numpy as np
import pytest

from music_eval import evaluate
from music_eval.core.evidence import flatten
from music_eval.dsp.bursts import find_spikes
from music_eval.io.wav import write_wave
from music_eval.kinds.audio import generator_probes as probes
from tests.dsp.planted import opened
from tests.music import RATE, beats, below, hiss, muted, plucks, sine

MUSIC = plucks(12) + hiss(12, 1e-4)
SECONDS = np.arange(len(MUSIC)) / RATE
FAULTS = {
    *("edge_burst", "steady_tone", "tone_comb", "hiss", "splatter", "upsampled"),
    *("lossy_source", "one_pattern", "falls_away"),
}


def judged(audio, rate=RATE, **fields):
    """Return the measures by full path, and the findings by code."""
    audio = (audio, rate) if isinstance(audio, np.ndarray) else audio
    result = evaluate({"id": "case", "audio": audio, **fields}).results[0]
    said = {found["code"]: found for found in (*result["findings"], *result["notices"])}
    assert "plugin_error" not in said, said
    return flatten(result["metrics"]), said


def under(sound, decibels):
    return sound * MUSIC.std() / sound.std() * 10 ** (-decibels / 20)


def bright(seconds, rate):
    """Return noise that swells and falls at uneven times."""
    random = np.random.default_rng(0)
    swell = np.interp(np.arange(seconds * rate), np.arange(41) * rate / 4, random.random(41) ** 2)
    return 0.1 * (0.05 + swell) * random.standard_normal(seconds * rate)


@pytest.mark.parametrize("seed", range(5))
def test_clean_music_has_none_of_them(seed):
    found, said = judged(plucks(12, seed) + hiss(12, 1e-5, seed))
    assert not FAULTS & said.keys()
    for path in ("edge_burst_db", "tones.prominence_db", "tones.comb_db", "splatter_seconds"):
        assert found[f"production_quality.{path}"] == 0
    assert found["production_quality.source_rate_hz"] == RATE


@pytest.mark.parametrize(
    ("hz", "decibels", "severity"),
    [
        (5123.4, 25, "warning"),
        (7000, 60, "notice"),
        (1500, 20, "warning"),
        (110, 15, "notice"),
        (1500, 8, "notice"),
    ],
)
def test_a_steady_tone_warns_if_it_stands_out_and_is_no_note(hz, decibels, severity):
    found, said = judged(MUSIC + under(sine(12, hz), decibels))
    assert said["steady_tone"]["severity"] == severity
    assert said["steady_tone"]["bands_hz"][0] == pytest.approx([hz, hz], abs=0.3)
    assert found["production_quality.tones.peaks"][0]["level_db"] == pytest.approx(
        -decibels, abs=1.5
    )
    assert found["production_quality.tones.audible_count"] == (severity == "warning")


@pytest.mark.parametrize(("hz", "is_fault"), [(4186, False), (4000, True)])
def test_a_peak_that_follows_the_music_is_a_fault_only_where_layers_put_it(hz, is_fault):
    swelling = sine(12, hz) * 10 ** np.sin(SECONDS)
    assert ("steady_tone" in judged(MUSIC + under(swelling, 30))[1]) == is_fault


def test_a_test_tone_is_no_fault_and_a_gate_cannot_pass_on_too_little_audio():
    assert "steady_tone" not in judged(sine(6, 5000) + hiss(6, 1e-4))[1]
    gate = "production_quality.tones.audible_count==0"
    assert evaluate((MUSIC, RATE), gates=gate).passed
    assert not evaluate((MUSIC[:RATE], RATE), gates=gate).passed


@pytest.mark.parametrize(
    ("frame", "decibels", "severity"), [(320, 25, "warning"), (213, 52, "notice")]
)
def test_a_comb_has_the_frame_rate_as_its_spacing(frame, decibels, severity):
    pulses = (np.arange(len(MUSIC)) % frame == 0) - 1 / frame
    found, said = judged(MUSIC + under(pulses, decibels))
    assert said["tone_comb"]["severity"] == severity
    assert found["production_quality.tones.comb_spacing_hz"] == pytest.approx(RATE / frame, 1e-3)


@pytest.mark.parametrize(("decibels", "severity"), [(20, "warning"), (40, "notice")])
def test_hiss_is_measured_against_the_music(decibels, severity):
    found, said = judged(MUSIC + under(hiss(12, seed=1), decibels))
    low, high = said["hiss"]["bands_hz"][0]
    expected = -decibels + 10 * np.log10((high - low) / (RATE / 2))
    assert found["production_quality.hiss_db"] == pytest.approx(expected, abs=2)
    assert said["hiss"]["severity"] == severity
    assert "hiss" not in judged(bright(10, RATE))[1]


def test_clipping_splatters_above_the_edge():
    dull = below(bright(10, RATE), 5000)
    assert "splatter" not in judged(dull)[1]
    found, said = judged(dull.clip(-0.15, 0.15))
    assert said["splatter"]["severity"] == "warning"
    assert said["splatter"]["bands_hz"][0] == pytest.approx([5000, 8000], 0.02)
    first, last = (int(RATE * said["splatter"][f"{end}_seconds"]) for end in ("start", "end"))
    assert np.abs(dull[first:last]).max() > 0.15
    assert 0 < found["production_quality.splatter_seconds"] < 8


@pytest.mark.parametrize(
    ("edge", "code", "rate"),
    [
        *((0.49 * rate, "upsampled", rate) for rate in (16_000, 22_050, 24_000, 32_000)),
        (19_000, "lossy_source", 48_000),
        (13_500, None, 48_000),
    ],
)
def test_the_rate_that_audio_really_has(edge, code, rate):
    found, said = judged(below(bright(4, 48_000), edge, 48_000), 48_000)
    assert found["production_quality.source_rate_hz"] == rate
    assert said.keys() & {"upsampled", "lossy_source"} == {code} - {None}


@pytest.mark.parametrize("at", [0, len(MUSIC) - 240])
def test_a_burst_at_either_end_is_told_once(at):
    sound = MUSIC.copy()
    sound[at : at + 240] = np.random.default_rng(0).uniform(-0.9, 0.9, 240)
    found, said = judged(sound)
    burst = said["edge_burst"]
    assert burst["severity"] == "warning"
    assert burst["start_seconds"] <= at / RATE <= burst["end_seconds"]
    beside = MUSIC[800 : 800 + RATE] if not at else MUSIC[-800 - RATE : -800]
    expected = 20 * np.log10(0.9 / np.abs(beside).max())
    assert found["production_quality.edge_burst_db"] == pytest.approx(expected, abs=0.3)
    assert "clicks_detected" not in said


def test_a_drum_at_an_end_is_no_warning():
    hits = hiss(6.03, 0.2) * np.exp(-12 * (np.arange(round(6.03 * RATE)) / RATE % 1.5))
    found, said = judged(hits)
    assert said["edge_burst"]["severity"] == "notice"
    assert found["production_quality.edge_burst_db"] == 0
    assert "edge_burst" not in judged(hiss(2, 0.2) * np.exp(-25 * SECONDS[: 2 * RATE]))[1]


@pytest.mark.parametrize("seed", range(4))
def test_a_band_limited_spike_is_a_loud_click_and_a_short_drum_is_not(seed):
    at = np.random.default_rng(seed).uniform(1, 11)
    found, said = judged(MUSIC + 0.8 * np.sinc((SECONDS - at) / 0.0003))
    assert said["clicks_detected"]["severity"] == "warning"
    assert said["clicks_detected"]["start_seconds"] == pytest.approx(at, abs=0.001)
    assert found["production_quality.clicks.loud_count"] == 1
    since = np.maximum(SECONDS - at, 0)
    knock = 0.8 * np.sin(2 * np.pi * 900 * since) * np.exp(-since / 0.004)
    tick = 0.8 * np.cos(2 * np.pi * 2500 * (SECONDS - at)) * np.exp(-(((SECONDS - at) / 6e-4) ** 2))
    assert judged(MUSIC + knock)[0]["production_quality.clicks.loud_count"] == 0
    assert not find_spikes(*opened(MUSIC + tick, RATE))


@pytest.mark.parametrize(("period", "loud"), [(2.0, 0), (1.87, 5)])
def test_clicks_that_keep_time_with_the_music_are_part_of_it(period, loud):
    sound = hiss(12, 0.02) * (1 + 3 * np.exp(-20 * (SECONDS % 0.5)))
    sound[np.rint(RATE * (0.8 + period * np.arange(5))).astype(int)] += 0.9
    assert judged(sound)[0]["production_quality.clicks.loud_count"] == loud


def test_one_pattern_that_is_played_anew():
    random = np.random.default_rng(0)
    notes = [
        sine(0.5, hz * random.uniform(0.997, 1.003), random.uniform(0.1, 0.2))
        * np.hanning(RATE // 2)
        for hz in (220, 330, 494, 392) * 6
    ]
    found, said = judged(np.concatenate(notes))
    assert said["one_pattern"]["message"] == "one pattern of about 2.0 s repeats throughout"
    assert found["temporal_consistency.pattern_correlation"] > 0.85


@pytest.mark.parametrize(("end", "words"), [(9, "for 4.0 s"), (12, "and never comes back")])
def test_music_that_falls_away(end, words):
    found, said = judged(MUSIC * np.where((SECONDS >= 5) & (end > SECONDS), 0.03, 1))
    assert said["falls_away"]["message"] == f"at 5.0 s the music falls by 20 dB or more {words}"
    assert found["temporal_consistency.longest_lull_seconds"] == pytest.approx(end - 5)
    assert "falls_away" not in judged(MUSIC * np.where(SECONDS < 5, 0.03, 1))[1]


@pytest.mark.parametrize(
    ("probe", "path", "sign"),
    [
        (probes.EdgeBurst, "production_quality.edge_burst_db", 1),
        (probes.Spikes, "production_quality.clicks.loud_count", 1),
        (probes.SteadyTone, "production_quality.tones.prominence_db", 1),
        (probes.ToneComb, "production_quality.tones.comb_db", 1),
        (probes.Hiss, "production_quality.hiss_db", 1),
        (probes.Splatter, "production_quality.splatter_seconds", 1),
        (probes.Upsampling, "production_quality.source_rate_hz", -1),
        (probes.OnePattern, "temporal_consistency.pattern_correlation", 1),
        (probes.FallAway, "temporal_consistency.longest_lull_seconds", 1),
    ],
)
def test_each_probe_moves_its_measure(probe, path, sign):
    rate = 44_100
    clean = (plucks(10, rate=rate) + 0.02 * bright(10, rate))[:, None]
    changed = [
        probe().change(clean.copy(), rate, dose, np.random.default_rng(0))
        for dose in (probe.doses[0], probe.doses[-1])
    ]
    before, least, most = (sign * judged(own, rate)[0][path] for own in (clean, *changed))
    assert before <= least < most


def test_a_normalised_peak_is_no_clipping_and_a_quiet_stem_is_not_silent():
    assert "clipping_detected" not in judged(MUSIC / np.abs(MUSIC).max())[1]
    stem = MUSIC * np.where(SECONDS < 3, 1, 0.1)
    assert "mostly_silent" not in judged(stem / 5)[1]
    assert "mostly_silent" in judged(stem * (SECONDS < 3) / 5)[1]


def test_a_round_bass_is_not_clipped():
    bass = sine(12, 47, 0.7) + MUSIC + hiss(12, 0.02)
    assert judged(bass)[0]["integrity.audible_clipping_seconds"] == 0
    assert judged(bass.clip(-0.6, 0.6))[0]["integrity.audible_clipping_seconds"] == 12


@pytest.mark.parametrize(("throb", "collapses"), [(0, True), (0.12, False)])
def test_noise_that_throbs_has_a_pulse(throb, collapses):
    sound = hiss(12) * (1 + throb * np.sin(2 * np.pi * 2.7 * SECONDS))
    assert ("collapse" in judged(sound)[1]) == collapses


def test_a_short_break_of_noise_is_a_notice_only_in_a_song():
    for seconds, severity in ((10, "warning"), (50, "notice")):
        sound = np.concatenate([plucks(seconds), hiss(8.5), plucks(seconds, 1)])
        assert judged(sound)[1]["collapse"]["severity"] == severity


@pytest.mark.parametrize(("wrong_by", "codes"), [(0, set()), (1000, {"unread_bytes"})])
def test_a_size_that_was_appended_to_a_wave_file_is_no_fault(tmp_path, wrong_by, codes):
    write_wave(path := tmp_path / "a.wav", MUSIC[:RATE], RATE)
    data = path.read_bytes()
    path.write_bytes(data + (len(data) - 8 + wrong_by).to_bytes(4, "little"))
    assert {found["code"] for found in evaluate(path).results[0]["findings"]} == codes


def test_a_waveform_that_was_made_anew_is_told_from_noise_and_other_music():
    floor = hiss(12, 0.003)
    reference = MUSIC + floor
    turned = np.fft.irfft(
        np.fft.rfft(reference) * np.exp(2j * np.pi * np.cumsum(hiss(12)[: 6 * RATE + 1]) / 10)
    )
    for sound, anew in (
        (turned, True),
        (reference + 0.1 * floor, False),
        (bright(10, RATE), False),
    ):
        assert ("waveform_made_anew" in judged(sound, reference=(reference, RATE))[1]) == anew


def test_real_clips_draw_what_was_seen_in_them(data):
    folder = data / "generated"
    rows = [json.loads(line) for line in (folder / "clips.jsonl").read_text("utf-8").splitlines()]
    clips = [row for row in rows if row.get("file", "").endswith(".wav")]
    assert any("steady tone at" in row.get("seen", "") for row in clips)
    for row in clips:
        found, said = judged(folder / row["file"])
        warned = {code for code, own in said.items() if own["severity"] != "notice"}
        assert warned == ({"steady_tone"} if row["system"] == "noise2music" else set()), row
        if "steady tone at" in row.get("seen", ""):
            # A label names one of several such tones, even one too faint for us to list.
            hz = found["production_quality.tones.peaks"][0]["hz"]
            assert hz == pytest.approx(round(hz / 500) * 500, abs=1), row


@pytest.mark.parametrize(("at", "severity"), [(40.25, "notice"), (40.43, "warning")])
def test_a_stop_in_a_song_is_an_edit_only_if_it_is_in_time(at, severity):
    said = judged(muted(beats(91), at, 0.25))[1]
    assert said["dropout_detected"]["severity"] == severity


def test_audio_of_any_length_rate_and_level_is_measured():
    random = np.random.default_rng(0)
    for _ in range(120):
        rate = int(random.choice([1000, 8000, 22_050, 48_000, 192_000]))
        frames = int(10 ** random.uniform(0, 5.2))
        sound = random.standard_normal(frames) * 10 ** random.uniform(-9, 3)
        sound *= random.choice([0, 1, 1, 1e-3], 1 + frames // 5000).repeat(5000)[:frames]
        sound[random.choice([0, frames // 2, -1])] += random.choice([0, 1])
        assert judged(sound, rate)[0]["integrity.frames"] == frames


@pytest.mark.parametrize("rate", [11_025, 22_050])
def test_times_hold_at_rates_that_ten_milliseconds_do_not_divide(rate):
    samples = np.tile(0.1 * bright(10, rate), 9)
    samples[-200:] = np.random.default_rng(0).uniform(-0.8, 0.8, 200)
    _, said = judged(samples, rate)
    assert 89.9 < said["edge_burst"]["start_seconds"] < said["edge_burst"]["end_seconds"] <= 90
