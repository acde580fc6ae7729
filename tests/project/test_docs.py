"""The docs are true: guides and notebooks run, links lead somewhere, references are current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from music_eval.core import limits
from music_eval.start.doctor import EXTRAS
from tests.conftest import ROOT

GUIDES = [ROOT / "docs/tutorial.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
SHOW_OUTPUT = ("tutorial", "gate-a-pull-request", "score-qa")
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_runs_as_written(guide, tmp_path):
    text = guide.read_text(encoding="utf-8")
    if "init-manifest --task" in text:
        pytest.importorskip("mir_eval")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    script = script.replace("# exits 1", "&& exit 9 || [ $? = 1 ]")
    env = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    snippets = [
        [sys.executable, "-c", code] for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    ]
    printed = []
    for command in (["bash", "-ec", script], *snippets):
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        printed += done.stdout.splitlines()
    if guide.stem == "tutorial":
        text += (ROOT / "README.md").read_text(encoding="utf-8")
    if guide.stem in SHOW_OUTPUT:
        shown = re.findall(r"```(?:text\n|console\n(?=\$))(.*?)```", text, re.DOTALL)
        assert {line for line in "".join(shown).splitlines() if line[0] != "$"} <= set(printed)


@pytest.mark.parametrize("name", ["checkpoints", "stages"])
def test_a_notebook_runs_and_shows_its_table(name, tmp_path):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbformat.read(ROOT / f"examples/notebooks/{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = "".join(
        out.get("data", {}).get("text/html", "")
        for cell in notebook.cells
        for out in cell.get("outputs", ())
    )
    assert ("Standard F1" in shown, "Piano roll" in shown) == (True, name == "checkpoints")
    assert not list(tmp_path.iterdir())


def test_every_extra_is_on_the_page_of_installing_or_of_models():
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("install", "models"))
    assert [extra for extra in EXTRAS if f"`{extra}`" not in text] == []


def test_links_lead_somewhere():
    links = (
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8"))
    )
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_table_of_limits_has_the_real_counts():
    text = (ROOT / "docs/large-runs.md").read_text(encoding="utf-8")
    counts = {
        name: value
        for name, value in vars(limits).items()
        if name.isupper() and not name.endswith(("BYTES", "SECONDS"))
    }
    assert not [name for name, value in counts.items() if f"{value:,}" not in text]
