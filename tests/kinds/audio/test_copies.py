"""Passages that were planted at known places are found there, and nothing else is."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from music_eval import (
    Encoder,
    InputError,
    MusicEvalError,
    UsageError,
    compare_runs,
    evaluate,
    index_audio,
    merge_reports,
    open_audio,
    read_resampled,
)
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.copies import building
from music_eval.kinds.audio.copies.index import Index
from music_eval.kinds.audio.copies.lookup import CODE_WORDS, Lookup, _distances
from music_eval.kinds.audio.copies.search import least_score
from tests.conftest import ROOT
from tests.music import RATE, beats, hiss, plucks, sine

SONGS = {f"song-{n}.wav": plucks(40, seed=n) for n in range(4)}
LOOP = np.tile(plucks(3, seed=20)[RATE:], 12)


def cut(sound, start, seconds):
    return sound[round(start * RATE) :][: round(seconds * RATE)]


def sped(sound, ratio):
    return np.interp(np.arange(0, len(sound) - 1, ratio), np.arange(len(sound)), sound)


def inside_other_music(passage, at=7.0, seed=50):
    """The other music is in another key: a shared note would belong to the passage as well."""
    other = plucks(at + 6, seed=seed, cents=lambda _: 640)
    return np.concatenate([cut(other, 0, at), passage, cut(other, at, 6)])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    plain = {"tone.wav": sine(20), "silence.wav": np.zeros(20 * RATE), "loop.wav": LOOP}
    for name, sound in {**SONGS, **plain}.items():
        write_wave(folder / name, sound, RATE)
    return folder


@pytest.fixture(scope="module")
def index(corpus, tmp_path_factory):
    return index_audio(corpus, output=tmp_path_factory.mktemp("index") / "songs.index")


def copies_in(sound, index, rate=RATE):
    report = evaluate((sound, rate), metrics="copies", options={"copies.corpus": index})
    return report.results[0]["metrics"]["copies"]


@pytest.mark.parametrize("seed", range(8))
def test_a_passage_is_placed_on_both_sides_with_its_speed(index, seed):
    random = np.random.default_rng(seed)
    name, start, at = f"song-{seed % 4}.wav", random.uniform(1, 28), random.uniform(2, 12)
    ratio = random.uniform(0.9, 1.1) if seed else 1
    passage = sped(cut(SONGS[name], start, 10), ratio)
    take = inside_other_music(passage + hiss(12, 0.003)[: len(passage)], at) * random.uniform(
        0.1, 2
    )
    found = copies_in(take, index)

    (match,) = found["matches"]
    assert match["source"] == name
    places = [match[f"{key}_seconds"] for key in ("start", "end", "source_start", "source_end")]
    assert places == pytest.approx([at, at + 10 / ratio, start, start + 10], abs=0.5)
    assert match["tempo_ratio"] == pytest.approx(ratio, abs=0.006)
    assert match["pitch_semitones"] == pytest.approx(12 * np.log2(ratio), abs=0.15)
    assert found["longest_seconds"] == pytest.approx(10 / ratio, abs=0.6)
    assert found["share"] == pytest.approx(len(passage) / len(take), abs=0.03)


def test_a_transposition_keeps_its_tempo(index):
    (match,) = copies_in(plucks(15, seed=2, cents=lambda _: -200), index)["matches"]
    assert (match["source"], match["tempo_ratio"]) == ("song-2.wav", 1)
    assert match["pitch_semitones"] == pytest.approx(-2, abs=0.15)


def test_several_passages_stay_apart_and_a_long_one_stays_whole(index):
    first, second = SONGS["song-0.wav"], SONGS["song-1.wav"]
    broken = np.concatenate([cut(first, 0, 8), cut(sped(second, 1.06), 20, 8), cut(first, 16, 8)])
    found = copies_in(np.concatenate([broken, SONGS["song-3.wav"], plucks(9, seed=70)]), index)

    assert [match["source"] for match in found["matches"]] == [f"song-{n}.wav" for n in "0103"]
    ends = [match[f"{end}_seconds"] for match in found["matches"] for end in ("start", "end")]
    assert ends == pytest.approx([0, 8, 8, 16, 16, 24, 24, 64], abs=0.5)


def test_a_noisy_copy_of_a_song_on_a_riff_is_found(tmp_path):
    song = np.tile(cut(plucks(3, seed=30), 1, 0.5), 40) + plucks(20, seed=31, cents=lambda _: 640)
    index = index_audio((song, RATE), output=tmp_path / "riff.index")
    found = copies_in(cut(song, 5, 10) + hiss(10, song.std() / 4), index)
    assert found["longest_seconds"] == pytest.approx(10, abs=0.5)
    assert found["matches"][0]["score"] > least_score(3600 * 1000, 10)


def test_a_channel_of_opposite_polarity_hides_nothing(index):
    passage = cut(SONGS["song-0.wav"], 5, 10)
    assert copies_in(np.column_stack([passage, -passage]), index)["share"] > 0.95


def test_padding_with_silence_does_not_lower_the_share(index):
    padded = np.pad(cut(SONGS["song-0.wav"], 5, 10), (0, 20 * RATE))
    assert copies_in(padded, index)["share"] > 0.95


@pytest.mark.parametrize(
    "sound",
    [
        sine(20),
        np.zeros(20 * RATE),
        LOOP,
        np.tile(cut(SONGS["song-0.wav"], 5, 1.5), 12),
        beats(20),
        *(plucks(30, seed=seed) for seed in range(100, 104)),
    ],
    ids=["tone", "silence", "loop", "looped bar", "noise", *"abcd"],
)
def test_these_are_no_copies(index, sound):
    found = copies_in(sound, index)
    assert (found["matches"], found["longest_seconds"], found["share"]) == ([], 0, 0)


def sampled_piece(seconds, seed):
    """A random tune over chords, in one key and at one tempo, always from the same samples."""
    random, time = np.random.default_rng(seed), np.arange(2 * RATE) / RATE
    steps = [12 * octave + step for octave in range(4) for step in (0, 2, 4, 5, 7, 9, 11)]
    samples = [
        sum(
            np.sin(2 * np.pi * 131 * 2 ** (s / 12) * n * time) * np.exp(-n * time) / n
            for n in range(1, 7)
        )
        for s in steps
    ]
    sound, at, note = np.zeros((seconds + 3) * RATE), 0.0, 10
    while at < seconds:
        length, note = (
            random.choice([0.25, 0.25, 0.5, 0.5, 1]),
            np.clip(note + random.integers(-3, 4), 5, 22),
        )
        sound[round(at * RATE) :][: round(length * RATE)] += cut(samples[note], 0, length)
        if at % 2 == 0:
            root = random.choice([0, 3, 4, 5])
            sound[round(at * RATE) :][: 2 * RATE] += 0.6 * sum(samples[root : root + 5 : 2])
        at += length
    return 0.1 * cut(sound, 0, seconds)


def test_pieces_on_the_same_samples_match_only_if_one_copies(tmp_path):
    songs = [sampled_piece(200, seed) for seed in range(4)]
    index = index_audio([(song, RATE) for song in songs], output=tmp_path / "a.index")
    takes = [sampled_piece(30, seed) for seed in range(10, 22)]
    takes[0][7 * RATE : 17 * RATE] = cut(songs[2], 50, 10) + hiss(10)[: 10 * RATE]
    report = evaluate([(take, RATE) for take in takes], metrics="copies", corpus=index)

    (match,), *others = (result["metrics"]["copies"]["matches"] for result in report.results)
    assert match["source"] == "audio-2"
    assert match["source_start_seconds"] - match["start_seconds"] == pytest.approx(43, abs=0.1)
    assert others == [[]] * 11


def test_real_music_as_mp3_and_under_other_music(data, program, tmp_path):
    pytest.importorskip("soundfile")
    songs = [data / "music" / n for n in ("jazz-vibe-ace.ogg", "country.mp3", "epic-orchestra.ogg")]
    index = index_audio(songs, output=tmp_path / "real.index")
    options = ["-ss", "20", "-t", "10", "-i", songs[0], "-af", "atempo=1.1", "-b:a", "48k"]
    subprocess.run([program("ffmpeg"), "-v", "error", *options, tmp_path / "a.mp3"], check=True)
    recoded, other = (
        read_resampled(open_audio(path), RATE, mono=True)[0]
        for path in (tmp_path / "a.mp3", data / "music/song-hot-32k.mp3")
    )
    other = other[: len(recoded)]

    (match,) = copies_in(recoded / recoded.std() / 20 + other / other.std() / 20, index)["matches"]
    assert match["source"] == "jazz-vibe-ace.ogg"
    assert match["pitch_semitones"] == 0
    assert match["tempo_ratio"] == pytest.approx(1.1, abs=0.01)
    assert not copies_in(other, index)["matches"]


def test_the_threshold_grows_with_the_corpus():
    assert [round(least_score(3600 * h, 30), 2) for h in (0.1, 20, 10_000)] == [0.5, 0.7, 1.1]


def test_bits_are_counted_as_python_counts_them():
    codes = np.random.default_rng(0).integers(0, 2**64, (CODE_WORDS, 50), np.uint64)
    codes[:, 1] = ~codes[:, 0]
    counted = _distances(Lookup(None, None, codes, None), np.arange(50)[None], codes[:, :1].T)
    expected = [sum(int(word).bit_count() for word in own ^ codes[:, 0]) for own in codes.T]
    assert counted[0].tolist() == expected


def test_the_flag_brings_its_metric_and_the_gate_holds_it(corpus, index, cli, tmp_path):
    write_wave(tmp_path / "takes/new.wav", plucks(10, seed=9), RATE)
    gate = ("--metrics", "integrity", "--gate", "copies.longest_seconds<=4")
    assert cli("evaluate", "takes", "--corpus", index.path, *gate).returncode == 0
    write_wave(tmp_path / "takes/old.wav", cut(SONGS["song-1.wav"], 12, 8), RATE)
    write_wave(tmp_path / "takes/short.wav", cut(SONGS["song-1.wav"], 12, 2), RATE)
    done = cli("evaluate", "takes", "--corpus", corpus, *gate)

    assert done.returncode == 1
    assert "2 of 3" in done.stdout
    assert "matches song-1.wav from 12.0 s" in done.stdout
    assert "a search needs 3 s" in done.stdout
    assert "needs a corpus" in cli("evaluate", "takes", *gate).stderr
    report = evaluate(tmp_path / "takes/old.wav", metrics="integrity", corpus=corpus)
    assert f"corpus:{index.sha256[:16]}" in report.head["metrics"]["copies"]["signature"]
    (switch,) = [view for view in report.views[0] if view["metric"] == "copies"]
    assert switch["takes"][1]["file"]["path"] == os.path.realpath(corpus / "song-1.wav")
    assert switch["takes"][1]["lag_seconds"] == pytest.approx(12, abs=0.05)


def test_the_keyword_overrides_a_project_file_and_keeps_other_options(index, tmp_path):
    (project := tmp_path / "music-eval.toml").write_text('[evaluate]\ncorpus = "absent.index"\n')
    take, options = (cut(SONGS["song-1.wav"], 12, 8), RATE), {"copies.minimum_score": 0.9}
    report = evaluate(take, metrics="integrity", corpus=index, options=options, config=project)

    found = report.results[0]["metrics"]["copies"]
    assert (found["minimum_score"], found["matches"][0]["source"]) == (0.9, "song-1.wav")
    assert "copies" not in evaluate(take, metrics="integrity", corpus=None).head["metrics"]
    with pytest.raises(InputError, match="must be a local file"):
        evaluate(take, corpus="memory://songs.index")


def test_adding_shards_and_workers_give_the_same_file(corpus, index, tmp_path, monkeypatch):
    whole = index_audio(corpus, output=tmp_path / "whole.index", jobs=2)
    parts = [index_audio(corpus, output=tmp_path / f"{n}.index", shard=(n, 2)) for n in (2, 1)]
    joined = index_audio(parts, output=tmp_path / "joined.index")
    decoded, print_of = [], building.print_of
    monkeypatch.setattr(building, "print_of", lambda own: decoded.append(1) or print_of(own))
    grown = index_audio(corpus, output=parts[0].path)

    assert whole.path.read_bytes() == joined.path.read_bytes() == grown.path.read_bytes()
    assert whole.sha256 == index.sha256 != parts[1].sha256
    assert (len(decoded), grown.added, grown.recordings) == (4, 4, 7)


def test_a_killed_build_goes_on(corpus, index, tmp_path, monkeypatch):
    script = (
        "import os, sys, time; from music_eval.kinds.audio.copies import building as b\n"
        "real, calls = b.print_of, []\n"
        "def slow(audio):\n"
        "    calls.append(1)\n"
        "    if len(calls) == 4: print(flush=True); time.sleep(60)\n"
        "    return real(audio)\n"
        "b.print_of = slow; b.index_audio(sys.argv[1], output=sys.argv[2])"
    )
    path = tmp_path / "a.index"
    with subprocess.Popen(
        [sys.executable, "-c", script, corpus, path], stdout=subprocess.PIPE
    ) as build:
        build.stdout.readline()
        with pytest.raises(MusicEvalError, match="another run is building"):
            index_audio(corpus, output=path)
        build.kill()
    decoded, print_of = [], building.print_of
    monkeypatch.setattr(building, "print_of", lambda own: decoded.append(1) or print_of(own))

    assert index_audio(corpus, output=path).sha256 == index.sha256
    assert len(decoded) == 4
    assert os.listdir(tmp_path) == ["a.index"]


def test_bad_corpora_and_indexes_are_refused_in_words(corpus, index, cli, tmp_path):
    folder = shutil.copytree(corpus, tmp_path / "corpus")
    (folder / "bad.wav").write_bytes(b"RIFF")
    done = cli("index-audio", "corpus")
    assert done.returncode == 1
    assert "FAIL bad.wav" in done.stdout
    assert "7 recordings" in done.stdout
    with pytest.raises(InputError, match="1 file of the corpus cannot be read"):
        copies_in(sine(5), folder)
    with pytest.raises(UsageError, match="is not an index"):
        index_audio(corpus, output=folder / "tone.wav")
    stored = index.path.read_bytes()
    newer = stored.replace(b'"schema_version": 1', b'"schema_version": 9')
    refusals = {stored[:-99]: "cut short", b"": "not an index", newer: "has schema_version 9"}
    for content, words in refusals.items():
        (tmp_path / "x.index").write_bytes(content)
        with pytest.raises(InputError, match=words):
            copies_in(sine(5), tmp_path / "x.index")
    with pytest.raises(InputError, match="changed while"):
        Index(index.path, "another hash")


def test_a_stored_index_still_finds_its_recording():
    (match,) = copies_in(cut(plucks(10, seed=1), 2, 6), ROOT / "tests/samples/3/plucks.index")[
        "matches"
    ]
    assert (match["source"], round(match["source_start_seconds"])) == ("plucks-1", 2)


def repeating_cases():
    first, second, third = (cut(song, 0, 16) for song in list(SONGS.values())[:3])
    clips = {
        "first": first,
        "second": second,
        "trimmed": cut(first, 2, 14) / 3 + hiss(14, 0.002),
        "same opening": np.concatenate([cut(first, 0, 5), cut(third, 0, 11)]),
        "faster": sped(second, 1.06),
        "blip": cut(third, 12, 1),
        "blip again": cut(third, 12, 1),
        "other blip": cut(third, 14, 1),
        "loop": LOOP,
        "quiet loop": LOOP / 2,
        "trimmed again": cut(first, 2, 14) / 3 + hiss(14, 0.002),
    }
    return [
        {"id": name, "audio": (clip, RATE), "labels": {"half": "ab"[n > 4]}}
        for n, (name, clip) in enumerate(clips.items())
    ]


def test_each_duplicate_names_the_earliest_case():
    report = evaluate(
        repeating_cases(), gates="duplicates.distinct_share>=0.9", metrics="duplicates"
    )

    assert {row["id"]: row["duplicates.of"] for row in report.rows() if row["duplicates.of"]} == {
        "trimmed": "first",
        "faster": "second",
        "blip again": "blip",
        "quiet loop": "loop",
        "trimmed again": "first",
    }
    path = "duplicates.distinct_share"
    assert report.set_measures[path]["value"] == 6 / 11
    assert not report.passed
    assert [report.groups["half"][h]["set_measures"][path]["value"] for h in "ab"] == [3 / 5, 4 / 6]
    assert report.summary["passed"] == 11
    assert compare_runs(report, report).passed
    with pytest.raises(UsageError, match="cannot be gated"):
        evaluate(repeating_cases(), gates="duplicates.of==first")


def test_duplicates_across_shards_and_as_warnings(tmp_path):
    keywords = {"metrics": "duplicates", "warn": "duplicate"}
    for n in (1, 2, 3):
        evaluate(repeating_cases(), shard=(n, 3), output=tmp_path / str(n), **keywords)
    merged, whole = merge_reports(tmp_path.iterdir()), evaluate(repeating_cases(), **keywords)

    assert merged.results == whole.results
    assert merged.set_measures == whole.set_measures
    assert merged.summary["warnings"] == whole.summary["warnings"] == 5


class FirstSamples(Encoder):
    name, version, rate_hz = "first_samples", "1", RATE

    def embed(self, clips):
        return np.array([clip[:4] for clip in clips])


def diversity_of(vectors, prompts):
    cases = [
        {"id": str(n), "audio": (np.tile(vector, RATE), RATE), "prompt": prompt}
        for n, (vector, prompt) in enumerate(zip(vectors, prompts, strict=True))
    ]
    return evaluate(cases, metrics="diversity", options={"diversity.encoder": FirstSamples})


@pytest.mark.parametrize("seed", range(3))
def test_diversity_equals_the_mean_over_pairs(seed):
    distance = pytest.importorskip("scipy.spatial.distance")
    vectors, prompts = (
        np.random.default_rng(seed).uniform(-0.5, 0.5, (10, 4)),
        np.array(list("aaabbccccd")),
    )
    report = diversity_of(vectors, prompts.tolist())

    within = np.mean([distance.pdist(vectors[prompts == p], "cosine").mean() for p in "abc"])
    between = distance.cdist(vectors, vectors, "cosine")[prompts[:, None] != prompts].mean()
    values = [own["value"] for own in report.set_measures.values()]
    assert values == pytest.approx([within, between, within / between], rel=1e-5)
    assert "1 prompt has only one take" in report.findings[0]["message"]


def test_diversity_of_a_collapsed_model_and_of_single_takes():
    vectors = np.repeat(np.eye(4)[:2] / 2, 2, axis=0)
    assert diversity_of(vectors, "aabb").set_measures["diversity.within_prompt"]["value"] == 0
    single = diversity_of(vectors, "abcd").set_measures["diversity.within_prompt"]
    assert single["value"] is None
    assert "same prompt" in single["reason"]
