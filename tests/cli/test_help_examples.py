"""Every example in ``--help`` runs, and none is refused as bad usage or input."""

import glob
import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from generators.command_page import description_and_examples

from music_eval.cli.main import _overview, main
from music_eval.cli.parser import commands
from music_eval.kinds.audio.sets import fadtk_encoders, recipe_check
from tests.cli import example_inputs
from tests.generate.mock_server import serving

# The examples of these commands are steps. The others are alternatives, which write the same files.
IN_SEQUENCE = ("init-gates", "calibrate-charts", "embed", "prepare-fidelity-perturbations")


def answer(call):
    """Reply as a music server or a chat server would."""
    if "audio" in call.path:
        call.reply(Path("take.wav").read_bytes())
        return
    streams = call.body.get("stream")
    choice = {"delta" if streams else "message": {"content": "0:01"}, "finish_reason": "stop"}
    reply = {"choices": [choice]}
    if streams:
        events = f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
        call.reply(events.encode(), Content_Type="text/event-stream")
    else:
        call.reply(reply, Content_Type="application/json")


@pytest.fixture
def own_addresses():
    """What replaces the addresses in the examples, so that only our own mock is reached."""
    with serving(answer) as server:
        own = f"127.0.0.1:{server.server_port}"
        yield {"localhost:8000": own, "localhost:8091": own, "0.0.0.0": "127.0.0.1"}


def words_of(line):
    words = shlex.split(line.partition(" > ")[0])
    assert words[0] == "music-eval"
    return [name for w in words[1:] for name in (glob.glob(w) if "/*" in w else [w])]


@pytest.mark.filterwarnings("ignore::music_eval.MusicEvalWarning")
@pytest.mark.parametrize("command", commands())
def test_the_examples_of(command, tmp_path, monkeypatch, capsys, own_addresses):
    (tmp_path / "inputs").mkdir()
    monkeypatch.chdir(tmp_path / "inputs")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    getattr(example_inputs, command.replace("-", "_"), lambda: None)()
    text = description_and_examples(command)[1].replace("\\\n", " ")
    for address, own in own_addresses.items():
        text = text.replace(address, own)
    if command == "serve-listening-study":  # on any free port, and not for ever
        monkeypatch.setattr(pytest.importorskip("uvicorn").Server, "run", lambda _, s: s[0].close())
        text = text.replace(" study", " study --port 0")
    if command == "check-recipe":
        monkeypatch.setattr(recipe_check, "_fetch_wheel", lambda _: "fadtk")
        monkeypatch.setattr(fadtk_encoders, "FadtkVggish", example_inputs.Levels)
        monkeypatch.setattr(fadtk_encoders, "FadtkClapLaionMusic", example_inputs.MusicLevels)
    if command == "generate":  # each example imports from a folder of its own
        monkeypatch.setattr(sys, "path", list(sys.path))
        text = text.replace("'python ", f"'{sys.executable} ")
    if command == "evaluate":
        text += "\n" + _overview().partition("example: ")[2].partition("\n")[0]
    for number, line in enumerate(text.splitlines()):
        if command not in IN_SEQUENCE:
            monkeypatch.chdir(shutil.copytree(tmp_path / "inputs", tmp_path / str(number)))
        assert main(words_of(line)) in ((0,) if command == "generate" else (0, 1)), (
            line,
            capsys.readouterr().err,
        )
