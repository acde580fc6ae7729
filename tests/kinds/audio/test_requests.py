"""Each request against music that was made to follow it, or to depart from it in a known way."""

import itertools
import json

import numpy as np
import pytest

from music_eval import InputError, evaluate, make_case
from music_eval.core.registry import metric_registry
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.requests import probes
from music_eval.kinds.audio.requests.progression import best_walks
from music_eval.testing import check_metric
from tests import band
from tests.band import RATE, audio
from tests.evidence import codes, measured, result_of

CHORDS, TUNE, BEATS = band.timed("Am F C G"), band.tune(8), np.arange(0, 8, 0.5).tolist()
BACKING, LEAD, DRUMS = band.strummed(CHORDS), band.notes(TUNE, 8), band.drums(BEATS, 8)
CURVE = [[0, -30], [3, -10], [5, -25], [8, -20]]


def shaped(sound, curve):
    return sound * 10 ** (np.interp(np.arange(len(sound)) / RATE, *np.array(curve).T) / 20)


SONG = shaped(0.5 * BACKING + LEAD + DRUMS, [[t, db / 2] for t, db in CURVE])
REQUESTS = {
    "chord_adherence": {"chords": CHORDS},
    "melody_adherence": {"melody": TUNE},
    "beat_adherence": {"beats": BEATS},
    "dynamics_adherence": {"dynamics": CURVE},
    "accompaniment_fit": {"accompanies": audio(BACKING)},
    "keep_adherence": {"original": audio(SONG), "keep_seconds": [[0, 3], [5, 8]]},
}
EVERYTHING = {k: v for own in REQUESTS.values() for k, v in own.items()} | {"joins_seconds": [4]}


def judged(metric, sound, **fields):
    result = result_of(metric, audio=audio(sound), **fields)
    return result["metrics"].get(metric, {}), [
        *codes(result),
        *(n["code"] for n in result["notices"] if n["source"] == metric),
    ]


def test_each_field_brings_its_metric_and_music_that_follows_draws_no_warning():
    (result,) = evaluate({"id": "a", "audio": audio(SONG), **EVERYTHING}).results
    assert "joins" in result["metrics"]
    for metric in REQUESTS:
        found = result["metrics"][metric]
        assert found["above_chance"], metric
        assert found["margin"] == pytest.approx(found["fit"] - found["chance"])
    assert [f for f in result["findings"] if f["source"] in REQUESTS] == []


def test_a_guide_that_fields_share_scores_as_copies_of_it_do(tmp_path):
    fields = ["melody", "beats", "dynamics", "accompanies", "original"]
    for field in fields:
        write_wave(tmp_path / f"{field}.wav", LEAD + DRUMS, RATE)
    shared, copies = (
        evaluate({"id": "a", "audio": audio(SONG), **guides}).results[0]["metrics"]
        for guides in (
            dict.fromkeys(fields, tmp_path / "beats.wav"),
            {field: tmp_path / f"{field}.wav" for field in fields},
        )
    )
    assert shared == copies


@pytest.mark.parametrize("metric", [*REQUESTS, "joins"])
def test_each_metric_meets_the_rules_for_metrics(metric):
    check_metric(metric_registry().load(metric), [{"id": "a", "audio": audio(SONG), **EVERYTHING}])


@pytest.mark.parametrize("metric", REQUESTS)
def test_silence_abstains_and_fails_a_gate(metric):
    gate = {f"{metric}.fit": {"min": -1}}
    _, found = judged(metric, 0 * SONG, **REQUESTS[metric], expectations=gate)
    assert found == ["abstained", "gate_unmeasured"]


@pytest.mark.parametrize("metric", REQUESTS)
def test_a_take_that_covers_half_of_its_request_has_no_fit(metric):
    found, findings = judged(metric, SONG[: 4 * RATE], **REQUESTS[metric])
    assert "left_out" in findings
    assert found.get("fit") is None


@pytest.mark.parametrize("metric", [m for m in REQUESTS if m != "dynamics_adherence"])
def test_blanking_half_of_the_take_lowers_the_fit(metric):
    whole, _ = judged(metric, SONG, **REQUESTS[metric])
    half, _ = judged(metric, SONG * (np.arange(len(SONG)) < 4 * RATE), **REQUESTS[metric])
    assert half["fit"] < 0.85 * whole["fit"]


@pytest.mark.parametrize("metric", ["chord_adherence", "melody_adherence"])
def test_drums_alone_cannot_show_notes(metric):
    result = result_of(metric, audio=audio(DRUMS), **REQUESTS[metric])
    assert "as in drums alone" in result["findings"][0]["message"]


@pytest.mark.parametrize("seed", range(6))
def test_no_length_rate_or_level_breaks_a_metric(seed):
    random = np.random.default_rng(seed)
    frames = int(random.choice([1, 500, RATE, RATE + 700, 2 * RATE]))
    sound = SONG[:frames] * random.choice([1e-7, 1, 1e20]), int(random.choice([4000, 11_025, RATE]))
    guides = dict.fromkeys(["melody", "beats", "dynamics", "accompanies", "original"], sound)
    case = {"id": "a", "audio": sound, "chords": "Am F", "joins_seconds": [0.6], **guides}
    (result,) = evaluate(case, metrics=[*REQUESTS, "joins"]).results
    assert "plugin_error" not in codes(result), result["findings"]


class TestChords:
    @pytest.mark.parametrize("asked", [CHORDS, "| Am | F | C | G |", ["C", "G", "N.C.", "Am", "F"]])
    def test_the_right_chords(self, asked):
        found, findings = judged("chord_adherence", BACKING + DRUMS, chords=asked)
        assert (found["triad_share"], found["bass_share"], findings) == (1, 1, [])
        assert found["fit"] > 0.8

    @pytest.mark.parametrize("asked", [band.timed("F C G Am"), "G C F Am", "Ab Bm Eb F#m"])
    def test_wrong_chords_and_a_wrong_order_warn(self, asked):
        found, findings = judged("chord_adherence", BACKING, chords=asked)
        assert (found["above_chance"], findings) == (False, ["request_not_followed"])

    def test_one_chord_throughout_is_not_the_progression(self):
        found, _ = judged("chord_adherence", band.strummed([(0, 8, "C")]), chords="Am F C G")
        assert not found["above_chance"]

    def test_lingering_on_the_one_chord_that_is_played_earns_only_its_share(self):
        found, _ = judged("chord_adherence", band.strummed([(0, 8, "C")]), chords="Am F C G")
        assert [found["triad_share"], found["bass_share"]] == [0.25, 0.25]

    def test_a_repeated_part_is_expected_again(self):
        played = band.strummed(band.timed("Am F Am F C G", 1))
        assert judged("chord_adherence", played, chords="|: Am F :| C G")[0]["triad_share"] == 1

    def test_one_right_round_does_not_make_up_for_a_long_silence(self):
        found, _ = judged("chord_adherence", np.pad(BACKING, (0, 16 * RATE)), chords="Am F C G")
        assert found["fit"] < 0.35

    def test_the_shares_are_of_time_and_the_bass_follows_a_slash(self):
        played = band.strummed([(0, 1, "A"), (1, 4, "F"), (4, 6, "C/G"), (6, 8, "G")])
        asked = [[0, 1, "Am"], [1, 4, "F"], [4, 6, "C"], [6, 8, "G"]]
        found, _ = judged("chord_adherence", played, chords=asked)
        assert [found["triad_share"], found["bass_share"]] == pytest.approx(
            [7 / 8, 6 / 8], abs=0.01
        )
        asked[2][2] = "C/G"
        assert judged("chord_adherence", played, chords=asked)[0]["bass_share"] == 1

    @pytest.mark.parametrize("asked", [CHORDS, "Am F C G"])
    @pytest.mark.parametrize(
        ("up", "words"), [(2, "a whole tone higher"), (-3, "minor third lower")]
    )
    def test_another_key_is_told_with_its_interval(self, asked, up, words):
        result = result_of("chord_adherence", audio=audio(band.strummed(CHORDS, up)), chords=asked)
        found, (finding,) = result["metrics"]["chord_adherence"], result["findings"]
        assert (finding["code"], found["transposition_semitones"]) == ("other_key", up)
        assert finding["message"].endswith(words)
        assert found["transposed_fit"] > 0.75 > 0.4 > found["fit"]

    def test_a_progression_too_long_for_the_audio_has_no_fit(self):
        found, findings = judged("chord_adherence", BACKING, chords="Am F C G " * 5)
        assert (found["fit"], findings[0]) == (None, "left_out")

    @pytest.mark.parametrize("seed", range(10))
    def test_the_walk_is_the_best_of_all_walks(self, seed):
        random = np.random.default_rng(seed)
        steps, shortest = int(random.integers(3, 13)), int(random.integers(2, 4))
        scores, order = random.standard_normal((steps, 3)), random.permutation(3)
        best = max(
            scores[np.arange(steps), order[np.cumsum([first, *moves]) % 3]].sum()
            for first in range(3)
            for moves in itertools.product((0, 1), repeat=steps - 1)
            if np.diff([0, *np.flatnonzero(moves) + 1, steps]).min() >= shortest
        )
        (walk,) = best_walks(scores, order[None], shortest)
        assert scores[np.arange(steps), order[walk]].sum() == pytest.approx(best)


class TestMelody:
    @pytest.mark.parametrize("asked", [TUNE, audio(LEAD)])
    def test_the_melody_is_found_over_a_band_and_in_another_key(self, asked):
        assert judged("melody_adherence", LEAD + BACKING / 2, melody=asked)[1] == []
        found, findings = judged("melody_adherence", band.notes(TUNE, 8, up=5), melody=asked)
        assert (found["transposition_semitones"], findings) == (5, ["other_key"])

    def test_another_tune_in_the_same_key_warns(self):
        found = [judged("melody_adherence", LEAD, melody=band.tune(8, n))[1] for n in range(1, 7)]
        assert found.count(["request_not_followed"]) >= 5

    def test_a_short_take_has_none_of_the_papers_measures_either(self):
        found, _ = judged("melody_adherence", LEAD[: RATE // 2], melody=audio(LEAD))
        assert (found["melody_accuracy"], found["chroma_cosine"]) == (None, None)

    def test_a_strong_third_partial_is_not_the_tune_a_fifth_higher(self):
        seconds, voice = np.arange(len(LEAD)) / RATE, np.zeros(len(LEAD))
        for start, end, pitch in TUNE:
            turns = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * seconds
            held = (seconds >= start) & (seconds < end)
            voice += held * (np.sin(turns) + 1.2 * np.sin(3 * turns)) / 4
        assert judged("melody_adherence", voice, melody=TUNE)[1] == []

    def test_a_bass_line_is_sought_below_middle_c(self):
        low = [[start, end, pitch - 24] for start, end, pitch in TUNE]
        assert judged("melody_adherence", band.notes(low, 8), melody=low)[0]["fit"] > 0.8


class TestBeats:
    @pytest.mark.parametrize("late", [-0.05, 0, 0.04])
    def test_a_small_lag_is_forgiven_and_told(self, late):
        played = band.drums(np.add(BEATS[1:], late), 8)
        found, findings = judged("beat_adherence", played, beats=BEATS[1:])
        assert found["fit"] > 0.9
        assert findings == []
        assert found["lag_seconds"] == pytest.approx(late, abs=0.015)

    @pytest.mark.parametrize("as_guide", [False, True])
    @pytest.mark.parametrize(
        ("asked", "expected"),
        [
            (BEATS, []),
            (np.arange(0.25, 8, 0.5), ["off_the_beat"]),
            (np.arange(0, 8, 0.45), ["request_not_followed"]),
        ],
    )
    def test_another_tempo_and_the_offbeat_warn(self, asked, expected, as_guide):
        beats = audio(band.drums(asked, 8, seed=1)) if as_guide else asked
        found, findings = judged("beat_adherence", DRUMS + BACKING, beats=beats)
        assert (findings, found["above_chance"]) == (expected, not expected)

    def test_the_harmony_tells_the_beats_from_even_eighth_notes(self):
        names = itertools.cycle(["Am", "F", "C", "G"])
        chords = band.strummed([(at, at + 0.5, next(names)) for at in BEATS])
        played = chords / 4 + DRUMS + band.drums(np.add(BEATS, 0.25), 8)
        assert judged("beat_adherence", played, beats=BEATS)[1] == []
        late, findings = judged("beat_adherence", played, beats=np.add(BEATS, 0.25))
        assert late["offbeat_fit"] < 1.5 * late["fit"]
        assert (late["above_chance"], findings) == (False, ["off_the_beat"])


class TestDynamics:
    HISS = np.random.default_rng(0).standard_normal(8 * RATE) / 4

    @pytest.mark.parametrize("asked", [CURVE, audio(shaped(HISS[::-1], CURVE) / 10)])
    def test_the_curve_is_followed_at_any_gain(self, asked):
        found, _ = judged("dynamics_adherence", shaped(self.HISS, CURVE), dynamics=asked)
        assert found["fit"] > 0.99
        assert found["error_db"] < 0.4

    def test_a_fall_is_no_rise(self):
        falling = shaped(self.HISS, [[0, 0], [8, -12]])
        found, findings = judged("dynamics_adherence", falling, dynamics=[[0, -12], [8, 0]])
        assert found["fit"] < -0.99
        assert findings == ["request_not_followed"]
        assert found["error_db"] == pytest.approx(24 / 12**0.5, abs=0.3)

    def test_a_change_too_small_to_hear_earns_little(self):
        faint = shaped(self.HISS, [[0, -0.3], [8, 0]])
        assert judged("dynamics_adherence", faint, dynamics=[[0, -30], [8, 0]])[0]["fit"] < 0.3

    def test_a_steady_request_has_an_error_but_no_fit(self):
        found, findings = judged("dynamics_adherence", self.HISS, dynamics=[[0, -9], [8, -9]])
        assert found["error_db"] < 0.3
        assert (found["fit"], findings) == (None, ["abstained"])


class TestAccompaniment:
    def test_drums_are_judged_by_rhythm_alone(self):
        found, findings = judged("accompaniment_fit", DRUMS, accompanies=audio(BACKING))
        assert (found["fit"], findings) == (found["rhythm_fit"], [])
        assert "harmony_fit" not in found

    @pytest.mark.parametrize(
        "played", [band.strummed(CHORDS, up=1), band.drums(np.arange(0, 8, 0.46), 8)]
    )
    def test_another_key_or_tempo_warns(self, played):
        _, findings = judged("accompaniment_fit", played, accompanies=audio(BACKING))
        assert findings == ["request_not_followed"]


class TestKeep:
    OTHER = band.notes(band.tune(8, seed=5), 8)

    def test_a_new_waveform_a_gain_and_a_delay_still_keep_it(self):
        remade = np.pad(-0.3 * (LEAD + band.drums(BEATS, 8, seed=9)), (RATE // 25, 0))
        found, findings = judged("keep_adherence", remade, original=audio(LEAD + DRUMS))
        assert (found["kept"], findings) == (True, [])

    def test_only_the_named_spans_count_and_a_lost_one_is_placed(self):
        played = np.concatenate([LEAD[: 4 * RATE], self.OTHER[4 * RATE :]])
        kept, _ = judged("keep_adherence", played, original=audio(LEAD), keep_seconds=[0, 4])
        assert kept["fit"] > 0.99
        result = result_of("keep_adherence", audio=audio(played), original=audio(LEAD))
        (lost,) = result["findings"]
        assert (lost["code"], result["metrics"]["keep_adherence"]["kept"]) == ("not_kept", False)
        assert [lost["start_seconds"], lost["end_seconds"]] == pytest.approx([4, 8], abs=0.1)

    def test_a_sustained_sound_is_kept_although_its_fine_texture_is_new(self):
        swells = list(
            zip(np.arange(65) / 8, np.random.default_rng(1).uniform(-8, 0, 65), strict=True)
        )
        original, remade = shaped(TestDynamics.HISS, swells), TestDynamics.HISS[::-1]
        found, findings = judged("keep_adherence", shaped(remade, swells), original=audio(original))
        assert found["worst_fit"] < 0.7
        assert (found["kept"], findings) == (True, [])
        assert not judged("keep_adherence", remade, original=audio(original))[0]["kept"]

    def test_a_continuation_keeps_its_shorter_prompt(self):
        assert judged("keep_adherence", LEAD, original=audio(LEAD[: 3 * RATE]))[1] == []


class TestJoins:
    def test_a_splice_stands_out_and_an_ordinary_moment_does_not(self):
        spliced = np.concatenate([BACKING, (LEAD + DRUMS) / 4])
        found, findings = judged("joins", spliced, joins_seconds=[3, 8])
        ordinary, splice = found["each"]
        assert (splice["percentile"], found["worst_percentile"]) == (100, 100)
        assert ordinary["percentile"] < 95
        assert findings == ["abrupt_join"]

    def test_the_step_in_level(self):
        hiss = shaped(TestDynamics.HISS, [[3.999, 0], [4, -9]])
        found, _ = judged("joins", hiss, joins_seconds=[4])
        assert found["largest_level_step_db"] == pytest.approx(9, abs=0.3)
        assert found["each"][0]["most_changed"] == "level"

    def test_a_join_beyond_the_end_is_not_passed_over(self):
        found, findings = judged("joins", BACKING, joins_seconds=[4, 12])
        assert (found["worst_percentile"], findings[0]) == (None, "left_out")


class TestFields:
    @pytest.mark.parametrize(
        ("field", "value", "words"),
        [
            ("chords", "Am F Hm G", 'unreadable chord "Hm"'),
            ("chords", "N.C.", "has no chord"),
            ("chords", [[2, 1, "C"]], "does not end after it starts"),
            ("chords", [[0, 1]], "rows of start, end and chord"),
            ("chords", "C G " * 200, "may have 256"),
            ("chords", 7, "must be a progression"),
            ("melody", [], "rows of start, end and MIDI pitch"),
            ("beats", [0.5, "1"], 'has "1" where a time'),
            ("beats", [1e300], "where a time"),
            ("dynamics", [[0, float("nan")], [1, 0]], "where a number"),
            ("dynamics", [[0, -3]], "two times or more"),
            ("keep_seconds", [[-1, 2]], "has -1 where a time"),
            ("joins_seconds", True, "has true where a time"),
        ],
    )
    def test_a_bad_request_is_refused_by_name(self, field, value, words):
        with pytest.raises(InputError, match=f'"{field}".*{words}'):
            make_case({"id": "a", "audio": "a.wav", field: value})

    @pytest.mark.parametrize(
        ("metric", "name", "text"),
        [
            ("chord_adherence", "c.lab", "".join(f"{a}\t{b}\t{c}\n" for a, b, c in CHORDS)),
            ("beat_adherence", "b.beats", "".join(f"{at}\n" for at in BEATS)),
            (
                "melody_adherence",
                "m.csv",
                "onset,offset,midi\n" + "".join(f"{a},{b},{p}\n" for a, b, p in TUNE),
            ),
            (
                "dynamics_adherence",
                "d.csv",
                "Time (s);dB\n" + "".join(f"{a};{b}\n" for a, b in CURVE),
            ),
        ],
        ids=["chords", "beats", "notes", "curve"],
    )
    def test_a_file_scores_as_the_rows_in_it_do(self, tmp_path, metric, name, text):
        (field,) = REQUESTS[metric]
        (tmp_path / name).write_text(text)
        from_file = measured(metric, audio=audio(SONG), **{field: str(tmp_path / name)})
        assert from_file == measured(metric, audio=audio(SONG), **REQUESTS[metric])

    def test_an_unreadable_chord_in_a_file_fails_its_case_at_its_line(self, tmp_path):
        (path := tmp_path / "c.lab").write_text("0.0 2.0 Am\n2.0 4.0 Hm\n")
        (finding,) = result_of("chord_adherence", audio=audio(BACKING), chords=path)["findings"]
        assert finding["severity"] == "failure"
        assert 'line 2: has the unreadable chord "Hm"' in finding["message"]

    def test_a_text_file_may_hold_a_progression(self, tmp_path):
        (path := tmp_path / "sheet.txt").write_text("[Verse 1]\n| Am7 | F |\n| C | G7 |\n")
        assert judged("chord_adherence", BACKING, chords=path)[0]["triad_share"] == 1

    def test_the_cache_tells_two_written_requests_apart(self, tmp_path):
        write_wave(tmp_path / "a.wav", BACKING, RATE)
        fits = []
        for chords in ("Am F C G", "Ab Bm Eb F#m"):
            line = {"id": "a", "audio": "a.wav", "chords": chords}
            (manifest := tmp_path / "m.jsonl").write_text(json.dumps(line))
            report = evaluate(manifest, metrics="chord_adherence", cache=tmp_path / "cache")
            fits.append(report.results[0]["metrics"]["chord_adherence"]["fit"])
            assert list(report.results[0]["inputs"]) == ["audio"]
        assert fits[0] > fits[1] + 0.4


@pytest.mark.parametrize(
    ("probe", "metric", "measure"),
    [
        ("wrong_key", "chord_adherence", "fit"),
        ("wrong_key", "melody_adherence", "fit"),
        ("wrong_key", "accompaniment_fit", "fit"),
        ("dragging", "beat_adherence", "fit"),
        ("swell", "dynamics_adherence", "fit"),
        ("repaint", "keep_adherence", "fit"),
        ("rough_join", "joins", "largest_level_step_db"),
    ],
)
def test_each_metric_notices_its_probe(probe, metric, measure):
    damage, case = (
        getattr(probes, probe.title().replace("_", ""))(),
        make_case({"id": "a", "audio": audio(SONG), **EVERYTHING}),
    )
    assert damage.covers(case)
    assert not damage.covers(make_case({"id": "a", "audio": audio(SONG)}))
    sounds = (damage.damage(damage.load(case, {}), dose, None) for dose in damage.doses)
    found = [measured(metric, audio=(s.samples, s.rate), **EVERYTHING)[measure] for s in sounds]
    assert (np.diff(found) * (1 if metric == "joins" else -1) > 0).all(), found
