import json

import pytest

from music_eval import load_report
from music_eval.core.errors import InputError
from music_eval.core.files import write_records
from music_eval.kinds.questions.asking.collecting import collect_qa_audio
from music_eval.kinds.questions.asking.prompts import prepare_qa
from music_eval.kinds.questions.asking.running import run_qa
from music_eval.kinds.questions.scoring import score_qa


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


@pytest.mark.parametrize(
    "name",
    ["muchomusic-real", "muchomusic-styles", "mustbench_predictions", "mustbench-raw_predictions"],
)
def test_official_results(data, cli, tmp_path, name):
    assert cli("score-qa", data / f"qa/{name}.json", "--output", "out").returncode == 0
    expected = rounded((data / f"qa/{name}.expected.json").read_text())
    summary = rounded((tmp_path / "out/official.json").read_text())
    assert rounded((tmp_path / "out/official_rows.json").read_text()) == expected.pop("rows")
    assert summary == (
        expected.get("summary") or {**expected.pop("printed"), "unrounded": expected}
    )
    assert len(load_report(tmp_path / "out").results) == len(
        json.loads((data / f"qa/{name}.json").read_text())
    )


def test_lacking_rows_lower_our_figure_only(data):
    pytest.importorskip("pyarrow")
    rows = json.loads((data / "qa/mustbench_predictions.json").read_text())[10:]
    report = score_qa(rows, benchmark_table=data / "qa/mustbench-sample.parquet")
    assert report.head["qa"]["states"]["missing"] == 10
    assert report.measures["qa.tsg.hit"]["n"] == 28
    assert json.loads(report.attachments["official.json"])["task_counts"]["TSG"] == 18


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_prompts_equal_the_official_builder(data, tmp_path, seed):
    expected = json.loads((data / "qa/muchomusic-styles.json").read_text())[
        40 * seed : 40 * seed + 40
    ]
    example = expected[0]["prompt"].rpartition("\n Question:")[0]
    prepare_qa(
        data / "qa/muchomusic-sample.csv",
        seed=seed,
        examples=[example],
        official=tmp_path / "in.json",
    )
    written = json.loads((tmp_path / "in.json").read_text())
    # The builder took MusicCaps' clip times from a second table, which the fixture made up.
    for row in (*written, *expected):
        row["audio_path"] = row["audio_path"].partition("]-[")[0]
    assert written == [{**row, "model_output": ""} for row in expected]


def table(count=6):
    answers = {
        "correct_answer": "Cello",
        **{f"distractor_{n}_answer": name for n, name in enumerate(("Drums", "Bass", "Harp"), 1)},
    }
    return [
        {
            "question": f"What plays in clip {n}?",
            "dataset": "sdd",
            "dataset_identifier": 100 + n,
            **answers,
        }
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("reply", "accuracy", "same"), [("A", 0.25, 0), ("the cello", 1, 1), ("Harp", 0, 1)]
)
def test_cyclic_orders_expose_a_letter_habit(reply, accuracy, same):
    report = score_qa(
        [{**record, "response": reply} for record in prepare_qa(table(), orders="cyclic")]
    )
    assert report.measures["qa.mcq.accuracy"]["mean"] == accuracy
    assert report.measures["qa.mcq.answered"]["mean"] == 1
    assert report.head["qa"]["order_consistency"]["same_answer"]["mean"] == same


def test_audio_is_found_or_named(tmp_path):
    (tmp_path / "sdd/audio/00").mkdir(parents=True)
    (tmp_path / "sdd/audio/00/100.2min.mp3").write_bytes(b"x")
    record = prepare_qa(
        table(1), audio_root=tmp_path, distractors=[2], output=tmp_path / "p.jsonl"
    )[0]
    assert (record["audio"], sorted(record["question"]["options"])) == (
        "sdd/audio/00/100.2min.mp3",
        ["Bass", "Cello"],
    )
    with pytest.raises(InputError, match=r"line 2: no audio at .*101\.2min\.mp3"):
        prepare_qa(table(2), audio_root=tmp_path)


def test_collecting_checks_everything_before_it_copies(tmp_path):
    for name in (
        "mtg/raw_30s/34/1234.mp3",
        "mtg/deep/down/77.mp3",
        "slakh/train/Track00001/mix.flac",
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(name)

    def collect(*tracks, **options):
        rows = [{"task": "TSG", "question": "?", "track_id": track} for track in tracks]
        return collect_qa_audio(
            rows,
            tmp_path / "out",
            jamendo_root=tmp_path / "mtg",
            slakh_root=tmp_path / "slakh",
            **options,
        )

    with pytest.raises(InputError, match=r"holds no 5\.mp3"):
        collect(1234, 5)
    assert not (tmp_path / "out").exists()
    assert collect("1234.0", 77, "Track00001").copied == ["1234.mp3", "77.mp3", "Track00001.flac"]
    (tmp_path / "out/77.mp3").write_text("other")
    with pytest.raises(InputError, match=r"unrelated audio(.|\n)*--overwrite"):
        collect(77, 1234)
    assert collect(77, 1234, overwrite=True, allow_extra_audio=True).skipped == ["1234.mp3"]


def test_the_interval_of_a_share_stays_between_0_and_1():
    question = {"options": ["Drums", "Bass"], "answer": "A"}
    rows = [{"id": str(n), "question": question, "response": "AB"[n == 0]} for n in range(6)]
    low, high = score_qa(rows).head["measures"]["qa.mcq.accuracy"]["ci95"]
    assert 0 <= low < 5 / 6 < high == 1


@pytest.mark.parametrize(
    ("key", "value"),
    [("row", "7"), ("order", 2), ("order", [2, 1, 0]), ("max_tokens", "many"), ("system", ["Hi"])],
)
def test_a_bad_detail_of_a_question_is_named_with_its_line(tmp_path, key, value):
    good = {"task": "MCQ", "options": ["Drums", "Bass"], "answer": "A"}
    rows = [
        {"id": name, "prompt": "What plays?", "question": question, "response": "A"}
        for name, question in (("good", good), ("bad", {**good, key: value}))
    ]
    write_records(path := tmp_path / "rows.jsonl", rows)
    message = f'line 2: case "bad": the question\'s "{key}" must be'
    for keywords in ({}, {"benchmark_table": table()}):
        with pytest.raises(InputError, match=message):
            score_qa(path, **keywords)
    with pytest.raises(InputError, match=message):
        run_qa(path, lambda request: "A", tmp_path / "replies.jsonl", control="no-audio")


def test_options_in_the_text_reach_the_official_file(tmp_path):
    question = {"task": "MCQ", "text": "What plays?\nA. Drums\nB. Bass", "answer": "B"}
    rows = [{"id": "q", "prompt": question["text"], "question": question}]
    official = tmp_path / "official.json"
    run_qa(rows, lambda request: "B", tmp_path / "r.jsonl", control="no-audio", official=official)
    assert json.loads(official.read_text())[0]["answers"] == ["Drums", "Bass"]


def test_predictions_may_be_a_data_frame():
    pandas = pytest.importorskip("pandas")
    row = {"question": "What plays?", "choices": ["Drums", "Bass"], "answer": "Bass"}
    replied = [{**row, "model_output": reply} for reply in ("Bass", "Drums")]
    report = score_qa(pandas.DataFrame([*replied, row]))
    assert report.head["qa"]["states"]["missing"] == 1
    assert json.loads(report.attachments["official.json"])["overall"]["accuracy"] == 0.5


def test_rows_and_lists_that_cannot_be_read_are_named():
    with pytest.raises(InputError, match='row 1 needs named columns, found "A"'):
        score_qa(["A", "B"])
    with pytest.raises(InputError, match="line 1: expected a list such as"):
        prepare_qa([{**table()[0], "music_knowledge": "[{['melody']}]"}])
