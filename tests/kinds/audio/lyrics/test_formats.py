import hashlib
import json
import random

import numpy as np
import pytest

from music_eval import InputError, build_manifest, evaluate
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.lyrics.formats import open_words
from music_eval.kinds.audio.lyrics.sheet import read_sheet
from music_eval.stats.edit_distance import align, distance

A, B = "salt on the window", "a kite, in the rain"
CUES = [(1.2, 4.6, A), (5.0, 8.4, B)]
SEGMENTS = [{"id": 0, "start": a, "end": b, "text": f" {text}"} for a, b, text in CUES]


def lines(form, head=""):
    rows = (
        form.format(a=a, b=b, a_ms=round(1000 * a), b_ms=round(1000 * b), text=text)
        for a, b, text in CUES
    )
    return head + "\n".join(rows) + "\n"


def highlighted(cues, form="<u>{}</u>"):
    """Whisper's --highlight_words: a cue for each word, and a plain one for each pause."""
    shown = []
    for start, end, text in cues:
        words = text.split()
        step = (end - start) / len(words)
        for at, word in enumerate(words):
            time = start + at * step
            if at:
                shown.append((time - 0.01, time, text))
            marked = " ".join([*words[:at], form.format(word), *words[at + 1 :]])
            shown.append((time, time + step, marked))
    return "".join(
        f"{n}\n00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}\n\n"
        for n, (a, b, text) in enumerate(shown, 1)
    )


TIMED = {
    "Whisper's JSON": json.dumps({"text": f" {A} {B}", "segments": SEGMENTS, "language": "en"}),
    "WhisperX's JSON": json.dumps(
        {"segments": [{**s, "words": [{"word": "x"}]} for s in SEGMENTS], "word_segments": []},
        indent=1,
    ),
    "a list of segments": json.dumps([{**s, "words": [{"word": "x"}]} for s in SEGMENTS]),
    "JSON Lines": "\n".join(map(json.dumps, SEGMENTS)),
    "named tuples": json.dumps([[1, 0, a, b, text, [50364], 0.0] for a, b, text in CUES]),
    "a printed result": repr({"text": "", "segments": SEGMENTS}).replace("1.2", "np.float64(1.2)"),
    "printed segments": lines("Segment(id=1, seek=0, start={a}, end={b}, text=' {text}', n=[1])"),
    "printed words": lines("Word(start=np.float64({a}), end={b}, word=' {text}', probability=0.5)"),
    "whisper.cpp's speakers": lines("[00:00:0{a}00 --> 00:00:0{b}00]  (speaker ?) {text}"),
    "rows with bars": lines("{a} | {b} | {text}"),
    "rows with blanks": lines("{a}  {b}  {text}"),
    "rows with decimal commas": lines("{a};{b};{text}").replace(".", ","),
    "Transformers": json.dumps({"chunks": [{"timestamp": c[:2], "text": c[2]} for c in CUES]}),
    "whisper.cpp's JSON": json.dumps(
        {
            "transcription": [
                {"offsets": {"from": 1000 * a, "to": 1000 * b}, "text": text} for a, b, text in CUES
            ]
        }
    ),
    "TSV": lines('{a_ms}\t{b_ms}\t"{text}', "start\tend\ttext\n"),
    "CSV": lines('{a_ms},{b_ms},"{text}"', "start,end,text\r\n"),
    "CSV under a title": lines("{a};{b};{text}", "Take 2;;\n\nstart;end;text\ns;s;words\n"),
    "JSON in a fence": f"```json\n{json.dumps(SEGMENTS)}\n```\n",
    "CSV from pandas": lines('7,{a},{b},"{text}"', ",start_time,end_time,lyrics_line\n"),
    "whisper-timestamped's CSV": lines('"{text}",{a},{b}'),
    "Audacity's labels": lines("{a}\t{b}\t[[SPEAKER_00]]{text}"),
    "faster-whisper's printout": lines("[{a:.2f}s -> {b:.2f}s]  {text}"),
    "WhisperX's speakers": lines("00:0{a}00 --> 00:0{b}00\n[SPEAKER_01]: {text}\n", "WEBVTT\n\n"),
    "underlined words": highlighted(CUES),
    "coloured words": highlighted(CUES, '<font color="#00ff00">{}</font>'),
    "rolling captions": (
        "WEBVTT\n\n00:01.200 --> 00:04.600\n \nsalt<00:02.000><c> on the window</c>\n\n"
        f"00:04.600 --> 00:04.610\n{A}\n \n\n"
        f"00:05.000 --> 00:08.400\n{A}\na<00:06.000><c> kite, in the rain</c>\n"
    ),
}


@pytest.mark.parametrize("text", TIMED.values(), ids=TIMED)
def test_what_recognisers_write_gives_its_words_and_times(text):
    found = read_sheet(open_words(text))
    assert [" ".join(line.words) for line in found] == [A, B.replace(",", "")]
    times = [time for line in found for time in (line.start_seconds, line.end_seconds)]
    assert times == pytest.approx([1.2, 4.6, 5.0, 8.4])


def test_a_highlighted_line_that_is_sung_twice_counts_twice():
    generator = random.Random(0)
    for _ in range(30):
        sung = generator.choices(["la", "la la", "over and over"], k=5)
        cues = [(4.0 * n, 4.0 * n + 3, text) for n, text in enumerate(sung)]
        assert [line.text for line in read_sheet(highlighted(cues))] == sung


def test_highlighted_chinese_counts_once_though_its_spaces_come_and_go():
    shown = highlighted([(1.0, 4.0, "雨 后 的 灯")]).replace("雨 后 的 灯", "雨后的灯")
    assert [line.words for line in read_sheet(shown)] == [read_sheet("雨后的灯")[0].words]


@pytest.mark.parametrize(
    "text",
    [
        "1, 100, go\n2, 200, stop",
        "1.5 2.5 go",
        "Start, stop\ngo again",
        "1, 2, 3, go",
        '["Hey" in chorus]\nla',
        "{title: A}\nla",
    ],
)
def test_lyrics_that_look_like_data_stay_text(text):
    assert open_words(text) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"result": {"said": "salt"}}', 'no "text" or "segments"'),
        ('{"segments": [{"start": 1', "invalid JSON"),
        ("word_start,word_end,line_end\n1.0,2.0,nan\n", 'no column "text"'),
        ("salt;0.93;1.2\nwindow;0.81;2.4\n", "head its columns"),
        ("t0=0, t1=800, text=salt, probability=nan", "save it as JSON"),
        ("[Script Info]\nTitle: x\n", "SubStation Alpha"),
    ],
)
def test_data_without_words_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        open_words(text)


def score(**case):
    return evaluate([{"id": "a", **case}], cache=False).results[0]


def test_files_are_read_and_hashed_and_an_edit_is_seen_through_the_cache(tmp_path):
    (tmp_path / "my song.txt").write_text(f"{A}\n{B}", encoding="utf-16")
    case = {"id": "a", "lyrics": "my song.txt", "transcript": "heard.json"}
    (tmp_path / "m.jsonl").write_text(json.dumps(case))
    for segments, wer in ((SEGMENTS, 0), (SEGMENTS[:1], 5 / 9)):
        (tmp_path / "heard.json").write_bytes(data := json.dumps({"segments": segments}).encode())
        (result,) = evaluate(tmp_path / "m.jsonl", cache=tmp_path / "cache").results
        assert result["metrics"]["lyrics_adherence"]["wer"] == pytest.approx(wer)
        assert result["inputs"]["transcript"]["sha256"] == hashlib.sha256(data).hexdigest()


def test_the_name_of_a_file_is_never_scored(tmp_path):
    result = score(lyrics=A, transcript="absent.srt")
    assert "no such file" in result["findings"][0]["message"]
    assert not result["metrics"].get("lyrics_adherence")
    (tmp_path / "heard").write_text(A)
    with pytest.raises(InputError, match="would be scored as words"):
        score(lyrics=A, transcript=str(tmp_path / "heard"))
    assert score(lyrics=A, transcript=tmp_path / "heard")["metrics"]["lyrics_adherence"]["wer"] == 0


LONG = "we carried the lanterns down to the water and waited for morning"


@pytest.mark.parametrize(
    ("lyrics", "transcript", "words", "warns"),
    [
        (f"{A}\n[{LONG}]", f"{A} {LONG}", 16, False),
        (f"{A}\n{LONG}", f"{A} {{{LONG}}}", 16, False),
        (f"{A}\n{{{LONG}}}", A, 4, True),
        (A, f"{A} [{LONG}]", 4, True),
        (f"[Intro: a slow piano alone, and then the whole band comes in]\n{A}", A, 4, False),
    ],
)
def test_a_whole_line_in_brackets_counts_or_is_warned_of(lyrics, transcript, words, warns):
    result = score(lyrics=lyrics, transcript=transcript)
    found = result["metrics"]["lyrics_adherence"]
    assert (found["words"], found["wer"]) == (words, 0)
    assert any(own["code"] == "long_tag" for own in result["findings"]) == warns


def test_the_edit_distance_is_levenshteins():
    generator = random.Random(0)
    for _ in range(100):
        one, other = (generator.choices("abc", k=generator.randrange(70)) for _ in "12")
        row = list(range(len(other) + 1))
        for count, symbol in enumerate(one, 1):
            above, row = row, [count]
            for at, heard in enumerate(other):
                row.append(min(row[-1] + 1, above[at + 1] + 1, above[at] + (symbol != heard)))
        errors = sum(None in (a, b) or one[a] != other[b] for a, b in align(one, other))
        assert distance(one, other) == errors == row[-1]


def test_a_table_of_prompts_names_its_files_from_its_own_folder(tmp_path):
    (tmp_path / "takes").mkdir()
    write_wave(tmp_path / "takes/one.wav", np.zeros(8000), 8000)
    (tmp_path / "asked").mkdir()
    (tmp_path / "asked/one.txt").write_text(A)
    (tmp_path / "asked/table.csv").write_text(f"id,prompt,lyrics,transcript\none,folk,one.txt,{A}")
    manifest = tmp_path / "m.jsonl"
    build_manifest({"a": tmp_path / "takes"}, prompts=tmp_path / "asked/table.csv", output=manifest)
    (result,) = evaluate(manifest, metrics="lyrics_adherence").results
    assert result["metrics"]["lyrics_adherence"]["wer"] == 0
