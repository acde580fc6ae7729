import json
import re

import pytest

from music_eval.kinds.annotations.kind import TASKS
from tests.evidence import codes, result_of

pytest.importorskip("mir_eval")


@pytest.mark.parametrize("task", [task for task in TASKS if task != "downbeat"])
def test_fixtures(data, task):
    outputs = sorted((data / "mir" / task).glob("output*.json"))
    assert outputs
    for output in outputs:
        estimate, reference = (
            next(output.parent.glob(f"{side}{output.stem[6:]}.*")) for side in ("est", "ref")
        )
        result = result_of(
            f"mir_{task}", task=task, annotation=estimate, reference_annotation=reference
        )
        # Some of these estimates outlast their references.
        assert {found["code"] for found in result["findings"]} <= {"left_out"}
        found = {
            k: v
            for k, v in result["metrics"][f"mir_{task}"].items()
            if k[:3] != "acc" or task != "tempo"
        }
        expected = json.loads(output.read_text())
        assert found == pytest.approx(
            {re.sub("[^a-z0-9]+", "_", k.lower()): v for k, v in expected.items()}, abs=1e-9
        )


def onsets(tmp_path, text, task="onset", reference="0.5\n1.25\n"):
    (tmp_path / "est.txt").write_text(text, encoding="utf-8")
    (tmp_path / "ref.txt").write_text(reference)
    return result_of(
        f"mir_{task}",
        task=task,
        annotation=tmp_path / "est.txt",
        reference_annotation=tmp_path / "ref.txt",
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufefftime\r\n0.5\r\n\r\n1.25",
        "0,5\n1,25\n",
        "0.5,1\n1.25,2\n",
        "1.25\t2\n0.5\t1\n",
        "Zeit;Takt\n0,5;1\n1,25;2\n",
    ],
)
def test_saved_variants_read_alike(tmp_path, text):
    assert onsets(tmp_path, text)["metrics"]["mir_onset"]["f_measure"] == 1


def test_warnings_become_findings(tmp_path):
    assert codes(onsets(tmp_path, "")) == ["mir_eval_warning"]


def test_a_bad_row_names_its_line(tmp_path):
    result = onsets(tmp_path, "0.5\noops\n")
    assert result["status"] == "fail"
    assert "est.txt: line 2: expected a time" in result["findings"][0]["message"]


def test_a_label_that_mir_eval_refuses_fails_the_case(tmp_path):
    result = onsets(tmp_path, "0 1 H:maj\n", "chord", "0 1 C:maj\n")
    assert codes(result) == ["not_measured"]
