"""A model that is run as a command, once for each take, and never through a shell."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from music_eval.core.errors import UsageError, os_cause, quoted
from music_eval.generate.model import (
    Model,
    Request,
    Take,
    TakeFailed,
    content_mark,
    timed_out,
)
from music_eval.generate.placeholders import PLACEHOLDER, filled_text, names_in
from music_eval.generate.streamed_waves import fill_in_sizes
from music_eval.io.audio_formats import looks_like_audio
from music_eval.run.processes import cause_of_death, kill_with_children

_PLACES = {"audio", "folder"}
_OPERATORS = {"|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&"}
_SHELL = re.compile(r"(ba|da|z|k|c|tc|fi|a)?sh")
# These hand all of their arguments to a shell.
_ALL_TO_SHELL = re.compile(r"(ssh|cmd|powershell|pwsh)(\.exe)?|.*\.(bat|cmd)")
# What may stand before the program itself: a launcher, with its flags, numbers and variables.
_LAUNCHERS = "env|nice|nohup|srun|stdbuf|sudo|taskset|time|timeout"
_LAUNCHING = re.compile(rf"(.*/)?({_LAUNCHERS})|[-0-9].*|\w+=.*", re.DOTALL)
_LAST_BYTES = 500


def _words(command: str | Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return list(map(str, command))
    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise UsageError(f"--command cannot be split into words: {str(error).lower()}") from None


def _first_operand(words: Sequence[str]) -> list[str]:
    """Return the words up to a shell's script. Further options may stand between -c and that."""
    for at, (before, word) in enumerate(zip(["", *words], words, strict=False)):
        if not re.fullmatch(r"[-+][\w-]*", word) and not re.fullmatch(r"[-+]\w*[oO]", before):
            return list(words[: at + 1])
    return []


def _read_by_a_shell(words: Sequence[str]) -> list[str]:
    """Return the words that a shell in the command would take for code."""
    start = next((at for at, word in enumerate(words) if not _LAUNCHING.fullmatch(word)), 0)
    for at, word in enumerate(words):
        name, rest = os.path.basename(word).lower(), words[at + 1 :]
        if at == start and _ALL_TO_SHELL.fullmatch(name):
            return list(rest)
        if _SHELL.fullmatch(name):
            flags = (n for n, flag in enumerate(rest) if re.fullmatch(r"-[a-z]*c[a-z]*", flag))
            if (flag := next(flags, None)) is not None:
                return _first_operand(rest[flag + 1 :])
    return []


def _refuse_shells(words: Sequence[str]) -> None:
    if operators := _OPERATORS.intersection(words):
        raise UsageError(
            f"--command is not run by a shell, so {quoted(min(operators))} has no meaning in it; "
            "put the steps in a script"
        )
    for word in _read_by_a_shell(words):
        for match in PLACEHOLDER.finditer(word):
            if match[1] not in _PLACES and match[2] != "file":
                raise UsageError(
                    f"a shell would run the text of {match[0]} as code; pass it as an argument, "
                    f"as in: sh -c 'infer \"$1\"' sh {match[0]}"
                )


def _last_words(*logs: Path) -> str:
    for log in logs:
        with open(log, "rb") as file:
            start = file.seek(max(0, log.stat().st_size - _LAST_BYTES))
            lines = file.read().decode(errors="replace").strip().splitlines()
        if lines:
            return ": " + " ".join(lines[1:] if start and lines[1:] else lines)
    return ""


class Program(Model):
    """A command that writes audio to ``{audio}``, into ``{folder}``, or else to its output."""

    def __init__(self, command: str | Sequence[str]) -> None:
        self._words = _words(command)
        if not self._words:
            raise UsageError("--command is empty")
        _refuse_shells(self._words)
        if shutil.which(self._words[0]) is None:
            is_variable = re.match(r"\w+=", self._words[0])
            hint = "; to set a variable, start it with env" if is_variable else ""
            raise UsageError(
                f"--command starts with {quoted(self._words[0])}, which is no program{hint}"
            )
        names = set(names_in(self._words))
        self.needs, self._writes_a_file = names - _PLACES, bool(names & _PLACES)
        files = (content_mark(word.rpartition("=")[2]) for word in self._words)
        self.identity = [self._words, list(files)]
        self._running: set[subprocess.Popen[bytes]] = set()

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        kill_with_children(process.pid)
        process.kill()

    def _run(self, words: list[str], out: Path, err: Path, timeout_seconds: float) -> float:
        with open(out, "wb") as stdout, open(err, "wb") as stderr:
            start = time.perf_counter()
            try:
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                cause = os_cause(error) if isinstance(error, OSError) else error
                raise TakeFailed(f"the command cannot start: {cause}") from None
        self._running.add(process)
        # Waiting with a timeout would poll, and be up to 50 ms late.
        alarm = threading.Timer(timeout_seconds, self._end, [process])
        alarm.daemon = True
        alarm.start()
        code, seconds = process.wait(), time.perf_counter() - start
        alarm.cancel()
        self._running.discard(process)
        if code and seconds >= timeout_seconds:
            raise timed_out(timeout_seconds)
        if code:
            said = _last_words(err, *([out] if self._writes_a_file else []))
            raise TakeFailed(f"the command {cause_of_death(code)}{said}", may_pass=True)
        return seconds

    def make(self, request: Request, folder: Path, timeout_seconds: float) -> Take:
        place, out, err = folder / "made", folder / "stdout", folder / "stderr"
        place.mkdir()
        asked = place / "take.wav"
        given = {**request, "audio": asked, "folder": place}
        words = [filled_text(word, given, folder) for word in self._words]
        seconds = self._run(words, out, err, timeout_seconds)
        if not self._writes_a_file:
            if not looks_like_audio(out):
                raise TakeFailed("the command printed no audio; give it {audio} to write to")
            fill_in_sizes(out)
            return Take(out, seconds)
        # Programs add an extension, or choose a name of their own.
        made = [asked] if asked.is_file() else sorted(filter(looks_like_audio, place.rglob("*")))
        if len(made) > 1:
            names = ", ".join(path.name for path in made)
            raise TakeFailed(f"the command wrote several audio files ({names}); make it write one")
        if not made:
            raise TakeFailed(f"the command wrote no audio{_last_words(err, out)}", may_pass=True)
        return Take(made[0], seconds)

    def close(self) -> None:
        for process in list(self._running):
            self._end(process)
