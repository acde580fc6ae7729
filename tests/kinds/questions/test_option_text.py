import pytest

from tests.evidence import measured

CHORDS = ["E:min", "D:maj", "A:7", "C:maj(*3)"]
NOTES = ["E", "G", "A", "D"]
COUNTS = ["2", "4", "12", "5"]


def scored(options, reply, answer="A"):
    question = {"text": "What opens the piece?", "options": options, "answer": answer}
    return measured("qa", question=question, response=reply)


@pytest.mark.parametrize(
    ("options", "reply", "letter"),
    [
        (CHORDS, "A:7", "C"),
        (CHORDS, "C:maj(*3)", "D"),
        (CHORDS, "The answer is D:maj.", "B"),
        (CHORDS, "A:7 is what I hear", "C"),
        (CHORDS, "A", "A"),
        (CHORDS, "B: D:maj", "B"),
        (CHORDS, "A:7 or D:maj", None),
        (["CM7", "Cm7"], "Cm7", "B"),
        (["C", "C#", "Db7"], "C♯", "B"),
        (["C", "C#", "Db7"], "It is D♭7, I think.", "C"),
        (NOTES, "G", "B"),
        (NOTES, "g.", "B"),
        (NOTES, "Answer: E", "A"),
        (NOTES, "D", "D"),
        (NOTES, "C", "C"),
        (NOTES, "(A)", "A"),
        (NOTES, "A. E", "A"),
        (NOTES, "The first note is A.", "C"),
        (NOTES, "I hear G at first", "B"),
        (COUNTS, "4", "B"),
        (COUNTS, "The gong sounds 12 times.", "C"),
        (COUNTS, "It sounds five times.", "D"),
        (COUNTS, "About 2.5 times.", None),
        (COUNTS, "Not 2, but 4.", "B"),
        (["Oboe", "Viola", "Tuba"], "<THINK>low brass</THINK><RESPONSE>C</RESPONSE>", "C"),
    ],
)
def test_an_options_own_text_is_that_option(options, reply, letter):
    found = scored(options, reply)
    assert found["reading"] == letter
    assert not found["ambiguous"]


@pytest.mark.parametrize("reply", ["A", "The answer is A.", "**A**"])
def test_a_letter_that_is_also_another_option_is_ambiguous(reply):
    found = scored(NOTES, reply)
    assert found["ambiguous"]
    assert found["reading"] is None
    assert not found["mcq.accuracy"]


@pytest.mark.parametrize("reply", ["Harp", "It is a harp, I think.", "A", "C"])
def test_either_copy_of_a_repeated_option_is_right(reply):
    found = scored(["Harp", "Lute", "Harp", "Oud"], reply, answer="C")
    assert found["mcq.accuracy"]
    assert found["mcq.chance"] == 0.5


@pytest.mark.parametrize(
    ("options", "reply"),
    [
        (("B", "F#m7", "Dm"), "(b) F#m7"),
        (("B", "F#m7", "Dm"), "option b"),
        (("A hymn", "The theme of <<Ferry>>"), "<answer>The theme of <<Ferry>></answer>"),
        (("tempo > 90", "tempo < 90"), "<think>slow</think><answer>tempo < 90</answer>"),
    ],
)
def test_small_letters_and_angle_brackets(options, reply):
    assert scored(list(options), reply)["reading"] == "B"
