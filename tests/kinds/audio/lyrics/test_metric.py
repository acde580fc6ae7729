import subprocess

import numpy as np
import pytest

from music_eval import open_audio
from tests.evidence import measured

LINES = [
    "The morning sun is on the hill",
    "We walk along the river side",
    "And all the birds begin to sing",
    "A song about the coming night",
]
LYRICS = "[Verse 1]\n" + "\n".join(LINES[:2]) + "\n\n(Chorus)\n" + "\n".join(LINES[2:])
TINY = {"checkpoint": "openai/whisper-tiny"}


def against(transcript, lyrics=LYRICS):
    return measured("lyrics_adherence", lyrics=lyrics, transcript=transcript)


@pytest.mark.parametrize("seed", range(10))
def test_rates_equal_jiwer(seed):
    jiwer = pytest.importorskip("jiwer")
    generator = np.random.default_rng(seed)
    lyrics, heard = (
        " ".join(generator.choice(["la", "love", "me", "do", "now"], generator.integers(1, 60)))
        for _ in range(2)
    )
    found = against(heard, lyrics)
    assert (found["wer"], found["cer"]) == pytest.approx(
        (jiwer.wer(lyrics, heard), jiwer.cer(lyrics, heard))
    )


def test_tags_case_and_punctuation_are_no_errors():
    assert against(", ".join(LINES).upper() + "!")["wer"] == 0
    assert against("君の 名前を、よぶ", "【サビ】君の名前を呼ぶ")["wer"] == 1 / 7


def test_skipped_and_repeated_lines_are_listed():
    assert against(" ".join(LINES[n] for n in (0, 2, 3)))["skipped_lines"] == [
        {"line": 3, "text": LINES[1]}
    ]
    assert against(" ".join(LINES[n] for n in (0, 1, 2, 2, 3)))["repeated_lines"] == [
        {"line": 6, "text": LINES[2]}
    ]


@pytest.mark.parametrize(
    ("heard", "outcome"),
    [
        (" ".join(LINES), "sung"),
        (" ".join(LINES[:2]), "cut off"),
        ("baby you can drive my car and maybe the stars will shine", "wrong lyrics"),
        ("♪ [Music]", "no lyrics heard"),
    ],
)
def test_outcomes(heard, outcome):
    assert against(heard)["outcome"] == outcome


VERSE, CHORUS, OUTRO = LINES[:2], ["Carry me over the water"], ["Nobody knows my name"]
SONG = [*VERSE, *CHORUS, *LINES[2:], *CHORUS, *OUTRO]  # lines of 7, 6, 5, 7, 6, 5 and 4 words


@pytest.mark.parametrize(
    ("heard", "reached", "outcome"),
    [
        ([*VERSE, *CHORUS, *OUTRO], 40, "sung"),
        ([*VERSE, *CHORUS, *CHORUS], 36, "sung"),
        ([*VERSE, *CHORUS], 18, "cut off"),
        ([*VERSE, "the birds", *CHORUS], 18, "cut off"),
        ([*VERSE, *CHORUS, "my name"], 20, "cut off"),
        ([VERSE[0], *CHORUS], 18, "cut off"),
    ],
)
def test_a_song_that_skips_a_verse_is_told_from_one_that_stops(heard, reached, outcome):
    found = against(" ".join(heard), "\n".join(SONG))
    assert found["reached_share"] == reached / 40
    assert found["outcome"] == outcome


@pytest.mark.parametrize(
    ("lyrics", "heard"), [("أَنْتَ تعـــال إلى هنا", "انت تعال الى هنا"), ("मेरी ज़िंदगी", "मेरी जिंदगी")]
)
def test_marks_that_writers_leave_out_are_no_errors(lyrics, heard):
    assert against(heard, lyrics)["wer"] == 0


@pytest.fixture
def whisper(weights):
    pytest.importorskip("transformers")
    weights("lyrics_adherence", **TINY)
    return lambda audio, lyrics=LYRICS, **more: measured(
        "lyrics_adherence", TINY, audio=audio, lyrics=lyrics, **more
    )


def test_whisper_hears_speech_past_30_seconds(whisper, program, tmp_path):
    parts = []
    for line in LINES:
        subprocess.run(
            [program("espeak-ng"), "-v", "en-us", "-s", "130", "-w", tmp_path / "line.wav", line],
            check=True,
        )
        spoken = open_audio(tmp_path / "line.wav").samples[:, 0]
        parts.append(np.pad(spoken, (0, 11 * 22_050 - len(spoken))))
    found = whisper((np.concatenate(parts), 22_050), language="en")
    assert (found["outcome"], found["skipped_lines"]) == ("sung", []), found["transcript"]


@pytest.mark.parametrize(
    "name", [None, "solo-trumpet.ogg", "jazz-vibe-ace.ogg", "strings-hungarian-dance-22k.ogg"]
)
def test_silence_and_instrumentals_have_no_lyrics(whisper, data, name):
    found = whisper(data / "music" / name if name else (np.zeros(160_000), 16_000))
    assert (found["outcome"], found["wer"]) == ("no lyrics heard", 1), found["transcript"]


def test_a_real_song_is_heard_and_told_from_other_lyrics(whisper, data):
    found = whisper(data / "music/song-hot-32k.mp3")
    assert found["outcome"] == "wrong lyrics", found["transcript"]
    assert found["heard_words"] > 20, found["transcript"]
