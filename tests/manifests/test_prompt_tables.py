import json

import pytest

from music_eval import InputError, build_manifest


@pytest.fixture
def build(tmp_path):
    def build(table, names=("11", "12"), **options):
        for name in (*(f"out/{name}.wav" for name in names), "real/07/5.mp3"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(b"")
        (tmp_path / "table").write_text(table)
        return build_manifest({"a": tmp_path / "out"}, prompts=tmp_path / "table", **options)

    return build


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


DESCRIBER = "caption_id,track_id,caption,path\n11,5,calm,07/5.mp3\n12,5,loud,07/5.mp3\n"


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("ytid,start_s,caption\n11,30,calm\n12,0,loud\n", {}),
        (DESCRIBER, {}),
        ("file_name,text\ndata/11.wav,calm\ndata/12.wav,loud\n", {}),
        (
            lines({"file_name": "11.wav", "text": "calm"}, {"file_name": "12.wav", "text": "loud"}),
            {},
        ),
        (
            "Clip,Words,text\n11,calm,x\n12,loud,y\n",
            {"id_column": "Clip", "prompt_column": "words"},
        ),
    ],
)
def test_tables_of_public_data_sets(build, table, options):
    records = build(table, **options)
    assert [(case["id"], case["prompt"]) for case in records] == [("11", "calm"), ("12", "loud")]


def test_rows_that_share_a_path_share_that_reference(build, tmp_path):
    records = build(DESCRIBER, reference=tmp_path / "real")
    assert [case["reference"].endswith("real/07/5.mp3") for case in records] == [True, True]


def test_a_table_without_a_usual_key_names_the_option(build):
    with pytest.raises(InputError, match=r"it has clip, prompt; .*--id-column"):
        build("clip,prompt\n11,calm\n12,loud\n")
