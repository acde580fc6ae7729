import json
import random
from collections import Counter

import numpy as np
import pytest

from music_eval import (
    InputError,
    MusicEvalWarning,
    UsageError,
    analyze_listening_study,
    evaluate,
    init_listening_study,
    open_audio,
)
from music_eval.core.files import file_sha256, write_records
from music_eval.io.wav import write_wave
from music_eval.listening.building.anchors import _taps, low_passed
from music_eval.listening.building.design import balanced_subsets
from tests.listening.studies import (
    LEVELS,
    RATE,
    build,
    response_of,
    sound,
    write_checks,
    write_manifests,
)

pytestmark = pytest.mark.filterwarnings("error::music_eval.MusicEvalWarning")


def public_trials(folder):
    return json.loads((folder / "study.json").read_text())["trials"]


@pytest.mark.parametrize("method", ["ab", "mos", "mushra"])
def test_nothing_that_a_rater_can_fetch_tells_a_system_or_a_check(method, tmp_path, serve):
    manifests = write_manifests(tmp_path, 6)
    for n in range(6):  # a codec's padding, which nobody hears
        write_wave(tmp_path / f"loudnet/{n}.wav", np.pad(0.5 * sound(n), (0, 1024)), RATE)
    checks = {
        "gold_clips": write_checks(tmp_path, "gold", [1, 5], seconds=1.5),
        "trap_clips": write_checks(tmp_path, "trap", [2], seconds=1.1),
    }
    folder = tmp_path / "study"
    init_listening_study(
        manifests, folder, method=method, seed=3, **(checks if method == "mos" else {})
    )
    server = serve(folder)
    texts = [server.ask(path)[1] for path in ("/", "/study.json")]
    texts.append((folder / "index.html").read_bytes())
    secrets = (*LEVELS, "genre", "case0", "anchor35", "anchor70", '"gold', '"trap', '"expected')
    assert not [word for word in secrets for text in texts if word.encode() in text]
    assert not [word for word in ("seed", "sha256", "role", "gain") if word.encode() in texts[1]]
    replies = [server.request(f"/audio/{path.name}") for path in (folder / "audio").iterdir()]
    assert len({body for _, body, _ in replies}) == len(replies)
    for header in ("content-length", "last-modified", "etag"):
        assert len({headers[header] for _, _, headers in replies}) == 1
    assert len({body[:44] for _, body, _ in replies}) == 1
    levels = evaluate(folder / "audio", metrics="production_quality", jobs=1).measures[
        "production_quality.loudness.integrated_lufs"
    ]
    assert levels["min"] == pytest.approx(-23, abs=0.02)
    assert levels["max"] == pytest.approx(-23, abs=0.02)


def test_ab_sides_are_balanced_and_repeats_spaced(tmp_path):
    key = build(tmp_path, items=6, repeat_fraction=0.3)[1]
    assert Counter(trial["system_a"] for trial in key["trials"]) == dict.fromkeys(LEVELS, 4)
    assert len(set(map(tuple, key["orders"]))) > 100
    for order in key["orders"]:
        sources = [key["trials"][at]["source_id"] for at in order]
        assert all(
            place - sources.index(key["trials"][at]["source_id"]) == 4
            for place, at in enumerate(order)
            if key["trials"][at]["repeat_of"]
        )


@pytest.mark.parametrize("method", ["ab", "mos"])
def test_subsets_cover_evenly_and_telling_lengths_need_a_choice(method, tmp_path):
    manifests = write_manifests(tmp_path, 6)
    for n in range(6):
        write_wave(tmp_path / f"loudnet/{n}.wav", sound(n, 2) / 2, RATE)
    design = {"repeat_fraction": 0} if method == "ab" else {"practice_trials": 0}
    with pytest.raises(UsageError, match=r"gives a system away: loudnet.*--unequal-length"):
        init_listening_study(manifests, tmp_path / "s", method=method)
    assert not list(tmp_path.glob("s*"))
    key = init_listening_study(
        manifests, tmp_path / "s", method=method, trials_per_rater=4, equal_length=False, **design
    )
    assert len({path.stat().st_size for path in (tmp_path / "s/audio").iterdir()}) == 2
    assert set(Counter(at for order in key["orders"][:3] for at in order).values()) == {
        2 if method == "ab" else 1
    }
    init_listening_study(manifests, tmp_path / "cut", method=method, equal_length=True)
    assert len({path.stat().st_size for path in (tmp_path / "cut/audio").iterdir()}) == 1


def test_one_fixed_length_among_varying_ones_is_refused(tmp_path, cli):
    manifests = write_manifests(tmp_path, 4)
    for n, seconds in enumerate([0.5, 0.6, 1.4, 1.5]):
        write_wave(tmp_path / f"loudnet/{n}.wav", sound(n, seconds) / 2, RATE)
    with pytest.raises(UsageError, match=r"quietnet always lasts 1\.0 s, and loudnet does not"):
        init_listening_study(manifests, tmp_path / "fixed")
    done = cli("init-listening-study", *manifests.values(), "--unequal-length")
    assert (done.returncode, done.stderr) == (0, "")
    write_wave(tmp_path / "quietnet/0.wav", sound(0, 1.5) / 2, RATE)
    init_listening_study(manifests, tmp_path / "both vary")


def test_a_check_does_not_stand_out_between_two_fixed_lengths(tmp_path):
    manifests = write_manifests(tmp_path, 2)
    for n in range(2):
        write_wave(tmp_path / f"loudnet/{n}.wav", sound(n, 2) / 2, RATE)
    checks = {f"{r}_clips": write_checks(tmp_path, r, [5], seconds=1.6) for r in ("gold", "trap")}
    with pytest.warns(MusicEvalWarning) as caught:
        key = init_listening_study(
            manifests, tmp_path / "s", method="mos", equal_length=False, **checks
        )
    assert [trial["seconds"] for trial in key["trials"] if trial["role"] == "gold"] == [1]
    assert len(caught) == 1
    assert str(caught[0].message).endswith(
        "lasts 1.60 s, as no test clip does; make it 2.00 s long"
    )


def test_only_a_name_that_means_the_system_draws_a_warning(tmp_path):
    levels = {"new": 0.1, "generated": 0.2}
    manifests = write_manifests(tmp_path, 1, levels=levels, prompt="new age piano")
    init_listening_study(manifests, tmp_path / "a")
    with pytest.warns(MusicEvalWarning, match="the title names the system new"):
        init_listening_study(manifests, tmp_path / "b", title="Is the new build better?")
    manifests = write_manifests(tmp_path, 1, prompt="a LoudNet demo")
    with pytest.warns(MusicEvalWarning, match="a prompt names the system loudnet"):
        init_listening_study(manifests, tmp_path / "c")


def test_rebuilding_keeps_responses_and_their_key(tmp_path):
    folder, key = build(tmp_path)
    manifests = write_manifests(tmp_path)
    write_records(folder / "responses/r.json", [response_of(key, "r")])
    with pytest.raises(UsageError, match="--force"):
        init_listening_study(manifests, folder)
    with pytest.raises(UsageError, match="not a study"):
        init_listening_study(manifests, tmp_path / "loudnet", force=True)
    with pytest.warns(MusicEvalWarning, match="earlier key"):
        assert init_listening_study(manifests, folder, force=True)["study_id"] != key["study_id"]
    earlier_key = next(tmp_path.glob("study.organizer.*.json"))
    for responses in ([folder], []):
        assert analyze_listening_study(earlier_key, responses)["raters"] == 1


def test_a_seed_gives_the_same_study_anywhere(tmp_path):
    hashes = [
        {path.name: file_sha256(path) for path in folder.rglob("*.*")}
        for folder, _ in (build(tmp_path / name, "mos") for name in ("here", "there"))
    ]
    assert hashes[0] == hashes[1]


def test_without_prompts_nobody_is_asked_about_the_description(tmp_path):
    manifests = write_manifests(tmp_path, prompt="")
    assert "prompt_alignment" not in init_listening_study(manifests, tmp_path / "a")["criteria"]
    gold = {"audio": "loudnet/0.wav", "answer": 5, "prompt": "the only prompt"}
    write_records(tmp_path / "gold.jsonl", [gold])
    key = init_listening_study(
        manifests, tmp_path / "b", method="mos", gold_clips=tmp_path / "gold.jsonl"
    )
    assert key["criteria"] == ["overall_quality"]
    assert {trial["prompt"] for trial in public_trials(tmp_path / "b")} == {""}
    with pytest.raises(UsageError, match='no case has a "lyrics" field'):
        init_listening_study(manifests, tmp_path / "c", criteria=["lyrics_alignment"])


@pytest.mark.parametrize("seed", range(25))
def test_subsets_are_balanced_for_any_shape(seed):
    generator = random.Random(seed)
    items, systems = generator.randint(1, 12), generator.randint(1, 5)
    size = generator.randint(1, items * systems)
    clips = [(f"i{item}", f"s{system}") for item in range(items) for system in range(systems)]
    votes = np.zeros(len(clips), int)
    for hand in balanced_subsets(clips, size, generator):
        assert len(set(hand)) == size
        heard = Counter(clips[at][1] for at in hand)
        shares = [heard[f"s{system}"] for system in range(systems)]
        assert max(shares) - min(shares) <= 1
        if size <= items / 2:
            assert len({clips[at][0] for at in hand}) == size
        votes[hand] += 1
        assert votes.max() - votes.min() <= 1


def test_a_mos_session_has_practice_first_and_checks_that_do_not_stand_out(tmp_path):
    folder, key = build(
        tmp_path,
        "mos",
        items=12,
        trials_per_rater=6,
        practice_trials=None,
        gold_clips=write_checks(tmp_path, "gold", [1, 5]),
        trap_clips=write_checks(tmp_path, "trap", [2]),
    )
    trials, places = key["trials"], set()
    for order in key["orders"]:
        roles = [trials[at]["role"] for at in order]
        assert roles[:3] == ["practice"] * 3
        assert {trials[at]["system"] for at in order[:3]} == set(LEVELS)
        assert Counter(roles[3:]) == {"test": 6, "gold": 1, "trap": 1}
        places.add(roles.index("gold"))
    assert places == set(range(3, 11))
    uses = Counter(at for order in key["orders"] for at in order[3:])
    assert len(set(uses.values())) == 1
    systems = [trial["system"] for trial in trials if trial["role"] == "test"]
    assert systems not in (sorted(systems), systems[:2] * 12)
    shown = [trial for trial in public_trials(folder) if "practice" not in trial]
    assert {tuple(trial) for trial in shown} == {("id", "prompt", "audio")}
    assert all(trial["prompt"] for trial in shown)
    # A borrowed prompt has no known rating, but a trap's order holds for every question.
    expected = {trial["role"]: list(trial.get("expected", ())) for trial in trials}
    assert expected["gold"] == ["overall_quality"]
    assert expected["trap"] == ["overall_quality", "prompt_alignment"]


@pytest.mark.parametrize(
    ("method", "design", "message"),
    [
        ("abx", {}, "unknown method"),
        ("ab", {"gold_clips": "g.jsonl"}, "--gold-clips is for --method mos"),
        ("mushra", {"criteria": ["x"]}, "--criteria is for --method ab or mos"),
        ("mos", {"scale_labels": ["only"]}, "2 to 10 labels"),
        ("mos", {"questions": {"groove": "?"}}, '"groove", which is not in --criteria'),
    ],
)
def test_a_design_that_does_not_fit_is_refused(method, design, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        init_listening_study(write_manifests(tmp_path), tmp_path / "s", method=method, **design)
    assert not (tmp_path / "s").exists()


def test_bad_checks_are_named_by_line(tmp_path):
    traps = write_checks(tmp_path, "trap", [2, 6, 2.5, {"overal_quality": 2}])
    with pytest.raises(InputError) as raised:
        build(tmp_path, "mos", trap_clips=traps)
    assert [error.line for error in raised.value.errors] == [2, 3, 4]
    assert 'did you mean "overall_quality"' in str(raised.value)
    with pytest.warns(MusicEvalWarning, match="length gives a gold clip away"):
        build(tmp_path, "mos", gold_clips=write_checks(tmp_path, "gold", [5], seconds=0.5))


@pytest.mark.parametrize("rate", [22_050, 32_000, 44_100, 48_000])
@pytest.mark.parametrize("octave", [1, 2])
def test_an_anchor_meets_the_filter_mask_and_has_no_delay(rate, octave):
    impulse = np.zeros(rate)
    impulse[rate // 2] = 0.5
    response = low_passed(open_audio((impulse, rate)), 3500 * octave).samples[:, 0]
    decibels = 20 * np.log10(np.abs(np.fft.rfft(response)) / 0.5 + 1e-12)  # a bin is 1 Hz
    assert np.abs(decibels[: 3500 * octave + 1]).max() <= 0.1
    assert decibels[4000 * octave :].max() <= -25
    assert decibels[4500 * octave :].max() <= -50
    assert response.argmax() == rate // 2
    assert response[1:] == pytest.approx(response[1:][::-1], abs=1e-7)


def test_mushra_signals_are_what_the_key_says_and_aligned_to_the_sample(tmp_path):
    manifests = write_manifests(tmp_path, 8)
    for n in range(8):
        write_wave(tmp_path / f"loudnet/{n}.wav", np.pad(0.5 * sound(n), (1105, 0)), RATE)
        write_wave(tmp_path / f"quietnet/{n}.wav", 0.02 * sound(n)[40:], RATE)
    folder, places = tmp_path / "study", set()
    key = init_listening_study(manifests, folder, method="mushra", seed=1)
    for trial, shown in zip(key["trials"], public_trials(folder), strict=True):
        reference = open_audio(folder / shown["reference"]).samples[:, 0]
        systems = [signal["system"] for signal in trial["signals"]]
        assert sorted(systems) == ["anchor35", "anchor70", "loudnet", "quietnet", "reference"]
        places.add(systems.index("reference"))
        for system, signal in zip(systems, shown["signals"], strict=True):
            samples = open_audio(folder / signal["audio"]).samples[:, 0]
            # White noise keeps the share of its power that lies below a filter's middle.
            kept = {"anchor35": 3750, "anchor70": 7500}.get(system, RATE / 2) / (RATE / 2)
            assert np.corrcoef(samples, reference)[0, 1] ** 2 == pytest.approx(kept, abs=0.025)
    assert len(places) > 2
    assert all(key["trials"][order[0]]["role"] == "practice" for order in key["orders"])


def test_mushra_warns_of_too_many_or_too_long_signals(tmp_path):
    many = write_manifests(tmp_path, 1, levels={f"s{n}": 0.1 for n in range(10)})
    with pytest.warns(MusicEvalWarning, match="13 signals"):
        init_listening_study(many, tmp_path / "many", method="mushra")
    init_listening_study(dict(list(many.items())[:9]), tmp_path / "twelve", method="mushra")
    long = write_manifests(tmp_path, 1, seconds=12.5, levels={"codec": 0.1})
    design = {"method": "mushra", "practice_trials": 0}
    with pytest.warns(MusicEvalWarning, match="up to 12.5 s"):
        init_listening_study(long, tmp_path / "long", **design)
    init_listening_study(long, tmp_path / "cut", start_seconds=11, max_seconds=1, **design)
    cut = open_audio(tmp_path / "cut" / public_trials(tmp_path / "cut")[0]["reference"])
    assert np.corrcoef(cut.samples[:, 0], sound(0, 12.5)[11 * RATE : 12 * RATE])[0, 1] > 0.999


def test_mushra_says_once_that_items_are_cut_short(tmp_path):
    manifests = write_manifests(tmp_path, 3, seconds=1.5)
    for n, seconds in enumerate([1.1, 1.0, 1.4]):
        write_wave(tmp_path / f"loudnet/{n}.wav", sound(n, seconds) / 2, RATE)
    with pytest.warns(MusicEvalWarning, match=r"2 item.* cut short.*1\.wav ends 0.50 s") as caught:
        init_listening_study(manifests, tmp_path / "s", method="mushra")
    assert len(caught) == 1


def test_mushra_needs_one_true_reference(tmp_path):
    manifests = write_manifests(tmp_path, 1)
    row = {"id": "case0", "audio": "loudnet/0.wav"}
    write_records(manifests["loudnet"], [{**row, "reference": "quietnet/0.wav"}])
    with pytest.raises(InputError, match=r"line 1: .*its reference differs"):
        init_listening_study(manifests, tmp_path / "s", method="mushra")
    write_records(manifests["loudnet"], [row])
    with pytest.raises(InputError, match='MUSHRA needs a "reference"'):
        init_listening_study(manifests["loudnet"], tmp_path / "s", method="mushra")
    write_wave(tmp_path / "loudnet/0.wav", sound(77) / 2, RATE)
    with pytest.warns(MusicEvalWarning, match='too unlike the reference.*"case0" of loudnet'):
        init_listening_study(manifests, tmp_path / "s", method="mushra")


@pytest.mark.parametrize("frames", [9, 3000, 30_001])
def test_an_anchor_is_the_plain_convolution_at_any_length(frames):
    samples = np.random.default_rng(0).uniform(-1, 1, (frames, 2))
    taps = _taps(3500, RATE)
    expected = [np.convolve(own, taps)[len(taps) // 2 :][:frames] for own in samples.T]
    found = low_passed(open_audio((samples, RATE)), 3500).samples.T
    assert np.abs(found - expected).max() < 1e-12
