import json
import random
import re

import numpy as np
import pytest

from music_eval import InputError, prepare_qa, run_qa, score_qa
from music_eval.io.wav import write_wave
from music_eval.kinds.questions.qa import Qa

CHOICES = ["Electric guitar", "Bass guitar", "None", "B"]


def mmau(number, answer="Bass guitar", **more):
    return {
        "id": f"m{number}",
        "audio_id": f"./audios/{number}.wav",
        "question": "Which instrument leads?",
        "choices": CHOICES,
        "answer": answer,
        "task": "music" if number % 2 else "sound",
        "difficulty": "easy",
        "sub-category": "Instrumentation",
        **more,
    }


def mmar(number):
    row = {k: v for k, v in mmau(number).items() if k not in ("task", "audio_id", "difficulty")}
    return {**row, "audio_path": f"./audios/{number}.wav", "modality": "music"}


def verdicts(report, *, official):
    rows = (result["metrics"]["qa"] for result in report.results)
    return [(row["official"] if official else row)["mmau"]["accuracy"] for row in rows]


@pytest.mark.parametrize(
    ("answer", "reply", "official", "ours"),
    [
        ("Bass guitar", "bass guitar", True, True),
        ("Bass guitar", "Guitar, a bass", True, False),
        ("Bass guitar", "(B) Bass guitar", False, True),
        ("Bass guitar", "Bass guitar, not electric", False, True),
        ("Electric guitar", "A", False, True),
        ("None", "None", True, True),
        ("B", "D", False, True),
        ("Bass guitar", "", False, False),
    ],
)
def test_both_scores(answer, reply, official, ours):
    report = score_qa([mmau(0, answer, model_output=reply)])
    assert verdicts(report, official=True) == [official]
    assert verdicts(report, official=False) == [ours]


def test_the_official_score_follows_its_rule_on_random_words():
    def words(text):
        return set(re.findall(r"\w+", text.lower()))

    def phrase():
        return " ".join(
            generator.sample(["a", "C", "low", "Horn", "3/4", "-"], generator.randint(1, 3))
        )

    generator, rows, expected = random.Random(0), [], []
    for number in range(300):
        choices, reply = [phrase() for _ in range(3)], phrase()
        said, right = words(reply), words(choices[1])
        wrong = set().union(*map(words, choices)) - right
        expected.append(bool(said) and right <= said and not said & wrong)
        rows.append(mmau(number, choices[1], choices=choices, model_output=reply))
    assert verdicts(score_qa(rows), official=True) == expected
    assert 20 < sum(expected) < 280


def test_a_row_without_a_reply_leaves_only_the_official_denominator():
    report = score_qa(
        [mmau(0, model_output="Bass guitar"), mmau(1)], gates="mean(qa.official.mmau.accuracy)>=0.9"
    )
    official = json.loads(report.attachments["official.json"])
    assert official["overall"]["accuracy"] == 1
    assert official["rows_without_reply"] == 1
    assert report.measures["qa.mmau.accuracy"]["mean"] == 0.5
    assert not report.passed


@pytest.mark.parametrize(
    ("build", "name", "key", "count"),
    [(mmau, "mmau.json", "model_output", 2), (mmar, "mmar.jsonl", "answer_prediction", 4)],
)
def test_from_the_table_to_the_official_file(tmp_path, build, name, key, count):
    (tmp_path / "audios").mkdir()
    for number in range(4):
        write_wave(tmp_path / f"audios/{number}.wav", np.zeros(800), 8000)
    rows = [build(number) for number in range(4)]
    (tmp_path / "table").write_text(json.dumps(rows))
    prompts, official = tmp_path / "prompts.jsonl", tmp_path / name
    prepare_qa(tmp_path / "table", audio_root=tmp_path, tasks=["music"], output=prompts)

    def second_choice(request):
        assert request.audio().frames == 800
        return request.prompt.splitlines()[-3]

    run_qa(prompts, second_choice, tmp_path / "replies.jsonl", official=official)
    text = official.read_text()
    written = json.loads(text) if build is mmau else list(map(json.loads, text.splitlines()))
    assert len(written) == count
    assert written[-1] == {**rows[-1], key: "- Bass guitar"}
    for path in (official, tmp_path / "replies.jsonl"):
        report = score_qa(path, benchmark_table=tmp_path / "table")
        assert json.loads(report.attachments["official.json"])["overall"]["correct"] == count
        assert report.measures[f"qa.{name[:4]}.accuracy"]["mean"] == count / 4


def test_faulty_rows_are_named():
    with pytest.raises(InputError, match='line 2: "choices" must list 2 to 8'):
        prepare_qa([mmau(0), mmau(1, choices=["one"])])
    result = score_qa([mmau(0, "Tuba", model_output="Tuba")]).results[0]
    assert [found["code"] for found in result["findings"]] == ["answer_not_offered"]


def test_a_csv_table_keeps_its_sub_categories(tmp_path):
    pytest.importorskip("pandas").DataFrame([mmau(1)]).to_csv(tmp_path / "a.csv")
    report = score_qa([{**row, "response": "None"} for row in prepare_qa(tmp_path / "a.csv")])
    assert list(json.loads(report.attachments["official.json"])["by_sub-category"]) == [
        "Instrumentation"
    ]


def test_only_the_official_scores_compare_with_those_of_release_1_0():
    unmoved = {measure.path for measure in Qa.measures if measure.same_since == "1"}
    assert "official.mcq.accuracy" in unmoved
    assert all(path.startswith("official.") for path in unmoved)


def test_replies_are_also_read_from_model_prediction():
    rows = [mmau(0, model_prediction="Bass guitar"), mmau(1, model_prediction=CHOICES[-1])]
    report = score_qa(rows)
    assert verdicts(report, official=True) == verdicts(report, official=False) == [1, 0]


@pytest.mark.parametrize("rows", [[mmau(0, reply="Bass guitar")], prepare_qa([mmau(0)])])
def test_a_file_without_any_reply_is_refused(rows):
    with pytest.raises(InputError, match='holds no replies that we know: expected "model_output"'):
        score_qa(rows)
