"""An output that is one file is current, or plainly is not."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from music_eval import MusicEvalError, UsageError, calibrate_charts, embed, evaluate
from music_eval.cli.main import main
from music_eval.cli.parser import commands
from music_eval.core.ledger import LEDGER
from music_eval.io.wav import write_wave
from tests.invariants.samples import RATE, TIMES, music
from tests.toy_encoder import Samples

pytestmark = pytest.mark.filterwarnings("ignore::music_eval.MusicEvalWarning")
LINES = {
    "embed": ["embed", "a=in", "--encoder", "tests.toy_encoder:Samples", "--jobs", "1"],
    "calibrate-charts": ["calibrate-charts", "charts"],
}
OUT, STALE = Path("o/out.json"), Path("o/stale-out.json")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wave("in/a.wav", music(0)[4000:4004], RATE)
    Path("charts").mkdir()
    for n in range(3):
        rows = "\n".join(["1020" if n else "1122"] * len(TIMES)).replace("\n", ",\n")
        text = f"TITLE:s{n}\nBPM:{120 + n}\nCOURSE:Oni\n#START\n{rows},\n#END\n"
        Path(f"charts/s{n}.tja").write_text(text)


@pytest.fixture(params=[name for name, own in commands().items() if own.output_file()])
def line(request):
    return [*LINES[request.param], "--output", str(OUT)]


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_run_that_fails_leaves_only_a_stale_file(line, is_listed):
    assert main(line) == 0
    before = OUT.read_bytes()
    if not is_listed:  # as an earlier release left it
        Path("o", LEDGER).unlink()
    assert main([*line, "--no-such-flag"]) == 2
    assert (OUT.exists(), STALE.read_bytes()) == (False, before)
    assert main(line) == 0
    assert (OUT.read_bytes(), STALE.exists()) == (before, False)


@pytest.mark.parametrize(("is_edit", "why"), [(True, "was edited"), (False, "is not a file of")])
def test_a_file_of_the_users_is_replaced_only_by_force(line, is_edit, why, capsys):
    OUT.parent.mkdir()
    assert not is_edit or main(line) == 0
    with OUT.open("a") as file:
        file.write("mine")
    assert main(line) == 2
    assert why in capsys.readouterr().err
    assert OUT.read_text().endswith("mine")
    assert (main([*line, "--force"]), main(line)) == (0, 0)


def test_a_report_in_the_same_folder_and_the_file_leave_each_other_alone(line):
    assert main(line) == 0
    for _ in range(2):
        evaluate("in", metrics="integrity", output="o")
    assert (OUT.exists(), main(line), Path("o/report.json").exists()) == (True, 0, True)
    assert list(json.loads(Path("o", LEDGER).read_text())["singles"]) == [OUT.name]


def test_python_sets_it_aside_too():
    calibrate_charts("charts", output=OUT)
    with pytest.raises(MusicEvalError, match="holds no charts"):
        calibrate_charts("in", output=OUT)
    assert (OUT.exists(), STALE.exists()) == (False, True)


def test_embeddings_of_audio_that_has_gone_bad_do_not_stay():
    Path("o").mkdir()
    assert embed({"a": "in"}, Samples(), output="o")
    Path("in/a.wav").write_text("no audio")
    assert not embed({"a": "in"}, Samples(), output="o")
    assert [path.name for path in Path("o").glob("*.jsonl")] == ["stale-embeddings.jsonl"]


def test_force_does_not_replace_an_input():
    Path("m.jsonl").write_text('{"id": "a", "audio": "in/a.wav"}\n')
    with pytest.raises(UsageError, match="would replace an input"):
        embed("m.jsonl", Samples(), output="m.jsonl", force=True)


@pytest.mark.parametrize("fault", [["--no-such-flag"], ["--function", "absent:model"]])
def test_a_generate_that_cannot_start_leaves_no_manifest_to_pass_on(fault):
    Path("prompts.txt").write_text("a\n")
    line = ["generate", "prompts.txt", "--warm-up", "0", "--function", f"{__name__}:model"]
    assert (main(line), main([*line, *fault])) == (0, 2)
    assert [path.name for path in Path("takes").glob("[!.]*.jsonl")] == ["stale-manifest.jsonl"]
    assert evaluate("takes/stale-manifest.jsonl", metrics="generation")
    assert main(line) == 0
    assert [path.name for path in Path("takes").glob("[!.]*.jsonl")] == ["manifest.jsonl"]


def model(prompt):
    return music(0)[:RATE], RATE
