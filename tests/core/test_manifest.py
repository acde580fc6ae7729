import json

import pytest

from music_eval import InputError, MusicEvalError, load_manifest, make_case
from music_eval.core import limits

CASES = [{"id": "a", "audio": "clips/a.wav", "prompt": "café"}, {"id": "b", "audio": "clips/b.wav"}]
LINES = "".join(json.dumps(case, ensure_ascii=False) + "\n" for case in CASES)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "m.jsonl").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return load_manifest(tmp_path / "m.jsonl")

    return load


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + LINES,
        LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        "\n \n" + LINES.replace("\n", "\n\n"),
        LINES.encode("utf-16"),
        LINES.replace("clips/", "clips\\\\"),
        json.dumps(CASES),
        "\n" + json.dumps(CASES, indent=2),
        "".join(json.dumps(case, indent=1) + "\n" for case in CASES),
    ],
)
def test_files_as_people_save_them(load, tmp_path, content):
    cases = load(content)
    assert [(case.id, case.prompt, case.path("audio")) for case in cases] == [
        (c["id"], c.get("prompt"), tmp_path / c["audio"]) for c in CASES
    ]


def test_every_fault_is_listed_with_its_line(load):
    lines = [
        '{"id": "a", "audio": "a.wav", "promt": "x"}',
        '{"id": "a", "audio": "a.wav"}',
        "{oops",
        '{"id": "c", "audio": "c.wav", "expectations": {"max_dropout_secs": 1}}',
        '{"id": "d", "audio": "d.wav", "expectations": {"integrity.peak_db": {"max": 0}}}',
    ]
    with pytest.raises(InputError, match="line 1") as caught:
        load("\n".join(lines))
    wanted = (
        'did you mean "prompt"',
        "duplicate id",
        "invalid JSON",
        'did you mean "max_dropout_seconds"',
        'did you mean "integrity.peak_dbfs"',
    )
    for number, (message, part) in enumerate(
        zip(str(caught.value).split("\n"), wanted, strict=True), 1
    ):
        assert f"line {number}: " in message
        assert part in message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no cases"),
        ('{"id": "a", "audio": "a", "extra": ' + "[" * 100_000, "nested"),
        ('{"id": "' + "a" * limits.JSON_LINE_CHARACTERS + '"}', "the limit is"),
        ('{"id": "a", "id": "b"}', "appears twice"),
        (LINES.encode("latin-1"), "save the file as UTF-8"),
    ],
    ids=["empty", "deep", "long", "duplicate key", "latin-1"],
)
def test_refusals(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ('{"id": "a", "audio": "a.wav",}', "remove the last comma"),
        ("{'id': 'a'}", "double quotes"),
        ('# my clips\n{"id": "a", "audio": "a.wav"}', "no comments"),
    ],
)
def test_json_typed_by_hand_gets_a_remedy(tmp_path, line, remedy):
    (tmp_path / "m.jsonl").write_text(line)
    with pytest.raises(MusicEvalError, match=f"line 1: .*{remedy}"):
        load_manifest(tmp_path / "m.jsonl")


def test_both_spellings_of_an_accent_are_one_label():
    case = make_case({"id": "a", "audio": "a.wav", "labels": {"genre": ["Forró", "forro\u0301"]}})
    assert case.labels == {"genre": ("forró",)}
