import json

import pytest

from music_eval.kinds.questions.benchmark_rows import muchomusic_record, mustbench_record
from music_eval.kinds.questions.official import mustbench_parsed_fields, official_reading
from music_eval.kinds.questions.question import TASKS, Question, parse_question
from music_eval.kinds.questions.reading import read_reply
from music_eval.kinds.questions.scores import meteor

OPTIONS = ("Acoustic guitar", "Drums", "Bass", "Cello")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def labelled_replies(folder):
    for name, to_record in (
        ("muchomusic-real", muchomusic_record),
        ("muchomusic-styles", muchomusic_record),
        ("mustbench", mustbench_record),
    ):
        rows = json.loads(
            (folder / (name.replace("mustbench", "mustbench_predictions") + ".json")).read_text()
        )
        for row, label in zip(rows, lines(folder / f"{name}.labels.jsonl"), strict=True):
            record = to_record(row)
            yield parse_question(record["question"]), record["response"], label
    for row in lines(folder / "hard-responses.jsonl"):
        yield Question(row["task"], "", tuple(row["options"] or ()), ()), row["response"], row


def test_both_readings_against_the_labels(data):
    total, misread, unanswered = 0, [], []
    for question, reply, label in labelled_replies(data / "qa"):
        assert official_reading(question, reply) == label["official"], reply
        if label.get("kind") != "debatable":
            total += 1
            reading = read_reply(question, reply)
            if reading[0] != label["right"]:
                (unanswered if reading[0] is None else misread).append(
                    (reply, question.options, reading, label["right"])
                )
    assert not misread
    assert len(unanswered) <= 0.03 * total


def test_the_first_official_stage(data):
    for row in json.loads((data / "qa/mustbench_predictions.json").read_text()):
        found = mustbench_parsed_fields(row["task"], row["generated_text"])
        keys = (
            "generated_answer",
            "model_prediction",
            "generated_timepoints",
            "generated_intervals",
            "parse_error",
        )
        assert found == {key: row[key] for key in keys if key in row}, row["generated_text"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("[B]", "B"),
        ("d) cello", "D"),
        ("Option C", "C"),
        ("B - Drums", "B"),
        ("B\n\nExplanation: a snare is heard, not the bass.", "B"),
        ("**Answer**: _B_", "B"),
        ("Final answer: $\\boxed{\\text{D}}$", "D"),
        ("```json\n{'answer': 'b'}\n```", "B"),
        ("The answer is A because it is strummed.", "A"),
        ("The answer is a cello.", "D"),
        ("The answer is not B. It's C.", "C"),
        ("(B) is wrong, and so is (C). (D) is correct.", "D"),
        ("My choice would be option (a).", "A"),
        ("I hear a bass rather than a cello.", "C"),
        ("There are no drums; a cello leads.", "D"),
        ("Answer:\n\nC. Bass", "C"),
        ("答案是B", "B"),
        ("A) Acoustic guitar\nB) Drums\nC) Bass\nD) Cello\n\nB", "B"),
        ("Prediction: D", "D"),
        ("I think it's option b", "B"),
        ("The answer is A, no wait, B.", "B"),
        ("It is not (A), (B) or (C). It's (D).", "D"),
        ("(C) seems most plausible, since (A) and (D) are higher.", "C"),
        ("The key is C.", None),
        ("The piece is in B minor.", None),
        ("It is played in the key of C.", None),
        ("A lovely tune.", None),
        ("A/B", None),
        ("The answer is (A) or (B).", None),
        ("It could be the bass or the cello.", None),
        ("I can't tell whether there are drums.", None),
        ("A bassoon plays.", None),
        ("<think>It must be B", None),
        ("The answer is not B.", None),
    ],
)
def test_choices_in_other_styles(reply, letter):
    assert read_reply(Question("MCQ", "Which instrument leads?", OPTIONS, ()), reply)[0] == letter


@pytest.mark.parametrize(
    ("task", "reply", "reading"),
    [
        ("TSG", "It enters around the 45-second mark.", 45),
        ("TSG", "1m30s", 90),
        ("TSG", "2 minutes and 5 seconds", 125),
        ("TSG", "A sound of the 80s, or the 1990s, at 120 BPM, in 4/4.", None),
        ("TSG", '{"answer": "0:00"}', 0),
        ("TSG", "0:40 or 1:10", None),
        ("TSG", "In this 30-second clip, they enter not at 0:10 but at 0:12.", 12),
        ("TSG", "ANSWER: 1'23\"", 83),
        ("MTR", "It starts at 1:00 and ends at 1:30.", [[60, 90]]),
        ("MTR", '[{"start": "0:10", "end": "0:20"}]', [[10, 20]]),
        ("MTR", "From 10 to 30 seconds, and between 1:00 and 1:20.", [[10, 30], [60, 80]]),
        ("MTR", "ANSWER: 0:10-0:30, 0:25-0:40, 1:00-", [[10, 40]]),
        ("MTR", "ANSWER: 0:10-0:30\n\nUnlike 1:00-1:20, it is loud.", [[10, 30]]),
        ("MTR", "Bars 4-8 and verses 1 and 2.", None),
        ("TAD", "I'm sorry, I cannot listen to audio.", None),
        ("TAD", "**ANSWER:** All of the drums stop.", "All of the drums stop."),
    ],
)
def test_times_and_descriptions(task, reply, reading):
    assert read_reply(Question(task, "", (), ()), reply)[0] == reading


@pytest.mark.parametrize(
    "unit",
    [
        " ",
        "\n",
        "1",
        "1:",
        "ANSWER ",
        "answer is ",
        "(A) ",
        "bass ",
        "<think>",
        "\\boxed{",
        "*",
        "0:10-",
        "_",
    ],
)
def test_long_repetitive_replies_end(unit):
    """Any pattern that backtracks would take hours here."""
    reply = "ANSWER" + unit * (150_000 // len(unit))
    for task in TASKS:
        question = Question(task, "", OPTIONS, OPTIONS[:1])
        assert read_reply(question, reply)[1]
        assert official_reading(question, reply) != ""


def test_meteor_never_reuses_a_word():
    assert meteor("bass", "bass") == 0.5
    assert meteor("bass bass bass", "bass") < 0.5
