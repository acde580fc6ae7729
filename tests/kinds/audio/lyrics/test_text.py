"""Lyrics against a given transcript: markup, spellings, languages and phonemes."""

import json

import numpy as np
import pytest

from music_eval import MusicEvalError, evaluate
from music_eval.kinds.audio.lyrics import lyrics_adherence, normalisers
from music_eval.kinds.audio.lyrics.comparison import compare_words
from music_eval.kinds.audio.lyrics.drawing import alignment_view
from music_eval.kinds.audio.lyrics.language import language_code
from music_eval.kinds.audio.lyrics.normalisers import Standard
from music_eval.kinds.audio.lyrics.phonemes import pronounce
from music_eval.kinds.audio.lyrics.sheet import read_sheet
from music_eval.kinds.audio.lyrics.words import words_of
from tests.evidence import codes, measured, result_of
from tests.lyrics_cases import AB, ABC, MARKUP, SPELLINGS, A, B, C

NAME = "lyrics_adherence"
FLAWLESS = {**MARKUP, **SPELLINGS}


def against(lyrics, transcript, options=None, **fields):
    return measured(NAME, options, lyrics=lyrics, transcript=transcript, **fields)


def scored(pairs, **arguments):
    cases = [{"id": name, "lyrics": a, "transcript": b} for name, (a, b) in pairs.items()]
    return evaluate(cases, metrics=NAME, jobs=1, **arguments)


@pytest.fixture(scope="module")
def flawless():
    return {result["id"]: result for result in scored(FLAWLESS).results}


@pytest.mark.parametrize("name", FLAWLESS)
def test_a_flawless_take_has_no_error_and_no_finding(flawless, name):
    assert flawless[name]["findings"] == []
    found = flawless[name]["metrics"][NAME]
    assert found["wer"] == found["cer"] == 0
    assert found["per"] == (0 if found["language"] in ("en", "zh") else None)


def test_lyrics_equal_themselves_whatever_their_markup():
    report = scored({name: (lyrics, lyrics) for name, (lyrics, _) in FLAWLESS.items()})
    assert [r["id"] for r in report.results if r["metrics"][NAME]["wer"] != 0] == []


@pytest.mark.parametrize(
    ("lyrics", "heard", "errors", "words"),
    [
        (f"[00:02.00][00:31.50]{A}\n[00:12.00]{B}", AB, 4, 13),
        (f"{A} (x2)", A, 4, 8),
        (f"[Chorus]\n{A}\n[Verse]\n{B}\nRepeat chorus", AB, 4, 13),
        ("open the door (let the music in)", "open the door", 4, 7),
        (f"[Chorus]\n{A}", f"chorus {A}", 1, 4),
        (f"Verse 2\n{A}", f"verse two {A}", 2, 4),
        (f"{A}\nTwice", A, 1, 5),
        ("we were forty two", "we were 43", 2, 4),
        ("the wing and the thing", "the win and the thin", 2, 5),
        ("I can stay", "I can't stay", 1, 3),
        ("雨后的灯", "雨後的風", 1, 4),
        ("雨落在窗前（音乐在我心里）", "雨落在窗前", 6, 11),
        ("雨落在窗前\n男：灯还没有灭", "雨落在窗前", 5, 10),
        ("※また会おう\n\n[Verse]\n雨の窓辺で\n※くりかえし", "また会おう 雨の窓辺で", 5, 15),
        ("die Tür ist schön", "die Tür ist schon", 1, 4),
        ("mañana es otro año", "mañana es otro ano", 1, 4),
        ("this d*** town", "this big town", 1, 3),
        (f"{A} (oh hold me)", A, 3, 7),
        (f"{A}\nWritten by the tide", A, 4, 8),
        (f"({A}\n{B})\n{C}", C, 9, 12),
        ("take it off", "take it of", 1, 3),
        ("다시 만나자", "다시만나요", 1, 5),
        ("má em ở nhà chiều nay", "ma em ở nhà chiều nay", 1, 6),
    ],
)
def test_real_errors_are_not_forgiven(lyrics, heard, errors, words):
    found = against(lyrics, heard)
    assert found["words"] == words
    assert found["wer"] == errors / words


@pytest.mark.parametrize(
    "lyrics",
    [
        f"[intro-short] ; [verse] {A}. {B}. ; [chorus] {C} ; [outro-short]",
        f"[verse] {A}.{B}\n[chorus] {C}",
        f"{A} / {B} / {C}",
        f"{A}! {B}? {C}.",
        f"{A}\\n{B}\\n{C}",
        f"{A}, {B}, {C}, {A}, {C}",
    ],
)
def test_lyrics_on_one_line_are_cut_into_lines(lyrics):
    heard = " ".join(words_of(lyrics.replace(B, "").replace("\\n", " ")))
    heard = " ".join(word for word in heard.split() if word in ABC)
    assert against(lyrics, heard)["skipped_lines"] == [{"line": 1, "text": B}]


def test_chinese_on_one_line_is_cut_and_a_title_is_not():
    found = against("雨落在窗前。灯还没有灭。我们慢慢走", "雨落在窗前我们慢慢走")
    assert found["skipped_lines"] == [{"line": 1, "text": "灯还没有灭"}]
    assert len(Standard("Mr. Moon is 3.5 feet tall", None).lines) == 1


@pytest.mark.parametrize("seed", range(5))
def test_respelling_never_changes_the_errors_of_a_damaged_take(seed):
    jiwer = pytest.importorskip("jiwer")
    random = np.random.default_rng(seed)
    respelled = {
        "colour": "color",
        "7": "seven",
        "dancin'": "dancing",
        "salt": "SALT",
        "kite": "kite",
    }
    asked = random.choice(list(respelled), 40).tolist()
    heard = [word if random.random() < 0.8 else "kite" for word in asked if random.random() < 0.9]
    found = against(" ".join(asked), " ".join(map(respelled.get, heard)), language="en")
    assert found["wer"] == pytest.approx(jiwer.wer(" ".join(asked), " ".join(heard)))


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_marks_is_read_without_a_crash(seed):
    marks = [
        *"[]()<>{}*:;./|\n\n \n'$%&（）",
        "x2",
        "Chorus",
        "repeat",
        "[00:01.5]",
        "-->",
        "00:02.0",
    ]
    pool, random = (
        [*marks, " la ", "21", "雨", "비", "[inst]", "mm", "٣"],
        np.random.default_rng(seed),
    )
    for _ in range(300):
        lyrics, transcript = ("".join(random.choice(pool, 14)) for _ in range(2))
        reader = Standard(lyrics, "en")
        lines, heard = reader.reconcile(read_sheet(transcript))
        asked, got = [line.words for line in lines], [one.word for one in heard]
        drawn = alignment_view(lines, heard, compare_words(asked, got).pairs)
        assert [b for line in drawn.lines for _, b in line.pairs if b] == got
        assert len(pronounce(got, "en").phonemes) >= len(got)


def test_repeats_cannot_blow_up_a_short_text():
    result = result_of(NAME, lyrics=f"{A} " + "(x99)\n" * 200, transcript=A)
    assert "repeats written out" in result["findings"][0]["message"]


def drawn(lyrics, transcript):
    reader = Standard(lyrics, None)
    lines, heard = reader.reconcile(read_sheet(transcript))
    pairs = compare_words([line.words for line in lines], [one.word for one in heard]).pairs
    return alignment_view(lines, heard, pairs).lines


def test_lines_are_drawn_with_the_times_that_are_known():
    lrc = f"[offset:500]\n[00:02.00]{A}\n[00:07.00]{C}\n[01:00.50]"
    first, second = drawn(lrc, "salt on a window")
    assert first.pairs == [("salt", "salt"), ("on", "on"), ("the", "a"), ("window", "window")]
    assert (first.start_seconds, first.end_seconds) == (1.5, 6.5)
    assert (second.start_seconds, second.end_seconds) == (6.5, 60)
    cues = f"[00:10 --> 00:12] {A}\n[00:13 --> 00:14] {B}\n[00:20 --> 00:22] {C}"
    rows = drawn(lrc, cues)
    assert [row.start_seconds for row in rows] == [10, 13, 20]
    assert rows[1].pairs == [("", word) for word in B.split()]


@pytest.mark.parametrize(
    "lyrics",
    [
        "[inst]",
        "[Instrumental]",
        "[intro]\n[inst-long]\n[outro]",
        "(instrumental)",
        "纯音乐，请欣赏",
        "[00:01.00]纯音乐",
        "此歌曲为没有填词的纯音乐，请您欣赏",
    ],
)
def test_words_in_a_declared_instrumental_are_the_finding(lyrics):
    quiet = result_of(NAME, lyrics=lyrics, transcript="♪ [Music] (piano)")
    assert quiet["findings"] == []
    assert quiet["metrics"][NAME]["outcome"] == "instrumental"
    sung = result_of(NAME, lyrics=lyrics, transcript=A)
    assert codes(sung) == ["words_in_instrumental"]
    assert sung["metrics"][NAME]["unwanted_words"] == 4


def test_an_instrumental_passage_or_bare_tags_declare_nothing():
    assert against(f"[inst]\n{A}", A)["outcome"] == "sung"
    assert against("[inst] an instrumental heart", "an instrumental heart")["words"] == 3
    bare = result_of(NAME, lyrics="[Verse]\nChorus", transcript=A)
    assert "write [instrumental]" in bare["findings"][0]["message"]


def test_a_gate_on_unwanted_words_fails_only_the_sung_instrumental():
    cases = {"song": (A, A), "quiet": ("[inst]", ""), "sung": ("[inst]", A)}
    report = scored(cases, gates=f"{NAME}.unwanted_words<=0")
    assert [r["id"] for r in report.results if r["status"] == "fail"] == ["sung"]


@pytest.mark.parametrize(
    ("text", "language", "phonemes"),
    [
        ("the cat's hat", "en", "DH AH K AE T S HH AE T"),
        ("21 dancin'", "en", "T W EH N T IY W AH N D AE N S IH N"),
        ("我有水", "zh", "uo iou sh uei"),
        ("月论六女去", "zh", "ve l uen l iou n v q v"),
        ("音樂 快乐", "zh", "in ve k uai l e"),
        ("爱 you 3", "zh", "ai Y UW s an"),
    ],
)
def test_phonemes_are_those_of_the_dictionaries(text, language, phonemes):
    assert pronounce(words_of(text), language).phonemes == phonemes.split()


def test_phoneme_errors_are_counted_per_song_and_pooled():
    cases = {
        "one sound": ("the cat", "the hat"),
        "stops early": ("the cat sat down", "the cat"),
        "homophones": ("他在这里", "她再这里"),
    }
    report = scored(cases)
    assert [r["metrics"][NAME]["per"] for r in report.results] == [1 / 5, 6 / 11, 0]
    assert report.results[2]["metrics"][NAME]["wer"] == 1 / 2
    assert report.head["measures"][f"{NAME}.per"]["pooled"] == 7 / 24


def test_unknown_words_are_counted_and_still_compared():
    found = against("the zorbly cat", "the zorbly flurp")
    assert found["unknown_words"] == 1
    assert found["unknown_heard_words"] == 2
    assert against("the zorbly cat", "the cat")["per"] == 6 / 11


def test_a_gate_on_phonemes_fails_in_another_language():
    report = scored({"fr": ("je reste avec toi ce soir",) * 2}, gates=f"{NAME}.per<=1")
    assert not report.passed
    assert "English and Mandarin" in json.dumps(report.results[0])


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("en-US", "en"),
        ("EN_gb", "en"),
        ("zh-Hant-TW", "zh"),
        ("English", "en"),
        ("cmn", "zh"),
        ("zh-yue", "yue"),
        ("auto", None),
        ("zh, en", None),
    ],
)
def test_language_tags(tag, code):
    assert language_code(tag) == code


@pytest.mark.parametrize(
    ("lyrics", "code"),
    [
        ("na na na na hey hey goodbye my love", "en"),
        ("[Verse]\n[Chorus]\nquiero bailar contigo esta noche", "es"),
        ("eu não sei viver sem você", "pt"),
        ("non so più dove andare stasera", "it"),
        ("я иду домой по снегу", "ru"),
        ("bu gece yıldızlar çok güzel", "tr"),
        ("oh baby tonight 너를 보면 웃음이 나", "ko"),
        ("東京の空", "ja"),
        ("I wanna go", "en"),
        ("La la la", "en"),
        ("Go go go", "en"),
        ("Hello moon", "en"),
        ("Diamonds, champagne, private jet", "en"),
        ("dame la mano", "es"),
        ("да да да", "ru"),
        ("city lights and you and me all night long 爱", "en"),
    ],
)
def test_the_language_comes_from_the_lyrics(lyrics, code):
    assert Standard(lyrics, None).language == code
    assert Standard(lyrics, "de-AT").language == "de"


def test_skipped_lines_are_a_notice_that_quotes_the_first():
    (result,) = scored({"skips": (f"{A}\n{B}\n{C}", f"{A} {C}")}).results
    assert result["findings"] == []
    assert [notice["message"] for notice in result["notices"]] == [
        f'1 of 3 lines was not heard: "{B}"'
    ]


def signature(report):
    return report.head["metrics"][NAME]["signature"]


def test_without_the_libraries_it_says_what_was_not_normalised(monkeypatch):
    absent = {**normalisers.LIBRARIES, "not_installed": "not-installed"}
    monkeypatch.setattr(lyrics_adherence, "LIBRARIES", absent)
    report = scored(
        {"zh": ("雨后的灯", "雨後的燈"), "en": ("we're ten", "we are 10"), "fine": (A, A)}
    )
    chinese, english, fine = ([n["message"] for n in r.get("notices", ())] for r in report.results)
    assert chinese[0].startswith(
        "not normalised: Chinese script; install music-eval with [lyrics-text]"
    )
    assert english[0].startswith("not normalised: numerals, contractions;")
    assert fine == []
    assert signature(report) == f"{NAME}|normaliser:basic|version:2"
    with pytest.raises(MusicEvalError, match="lyrics-text"):
        scored({"a": (A, A)}, options={f"{NAME}.normaliser": "standard"})
