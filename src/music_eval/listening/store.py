"""Answers in SQLite. A method returns only once its change is on disk."""

from __future__ import annotations

import contextlib
import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from music_eval.core.errors import InputError, MusicEvalError
from music_eval.core.files import make_folder, write_json
from music_eval.listening.study import Data, Study, now

STORE_VERSION = 1
MOST_RATERS = 100_000
_TABLES = """
CREATE TABLE IF NOT EXISTS raters (
    study TEXT, rater TEXT, number INTEGER, finished_at TEXT, PRIMARY KEY (study, rater));
CREATE TABLE IF NOT EXISTS answers (
    study TEXT, rater TEXT, trial TEXT, answer TEXT, PRIMARY KEY (study, rater, trial));
"""


class Conflict(MusicEvalError):
    """A request that would overwrite finished work, or that the study has no room for."""


def database_path(folder: Path) -> Path:
    return folder / "responses" / "answers.sqlite"


class Store:
    """One study's answers. Those to an earlier build stay in the file, untouched."""

    def __init__(self, folder: Path, study: Study) -> None:
        self.study, self.path = study, database_path(folder)
        self._lock = threading.Lock()
        make_folder(self.path.parent)
        try:
            self._database = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            version = self._database.execute("PRAGMA user_version").fetchone()[0]
            if version > STORE_VERSION:
                raise sqlite3.DatabaseError(
                    f"its version is {version}; this release reads {STORE_VERSION}"
                )
            if not version:
                self._database.executescript(
                    f"PRAGMA journal_mode = WAL; {_TABLES} PRAGMA user_version = {STORE_VERSION};"
                )
            self._database.execute("PRAGMA synchronous = FULL")
        except sqlite3.Error as error:
            raise InputError(
                f"cannot be opened ({error}); it was left as it is", self.path
            ) from None

    def close(self) -> None:
        self._database.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def _enrol(self, rater: str) -> tuple[int, str | None]:
        """Return a rater's order and when they finished. Newcomers get the orders in turn."""
        names = (self.study.id, rater)
        row = self._database.execute(
            "SELECT number, finished_at FROM raters WHERE study = ? AND rater = ?", names
        ).fetchone()
        if row is None:
            row = (
                self._database.execute(
                    "SELECT count(*) FROM raters WHERE study = ?", names[:1]
                ).fetchone()[0],
                None,
            )
            if row[0] >= MOST_RATERS:
                raise Conflict("the study is full")
            self._database.execute("INSERT INTO raters VALUES (?, ?, ?, NULL)", (*names, row[0]))
        return row[0] % len(self.study.orders), row[1]

    def _answers(self, rater: str) -> dict[str, Data]:
        query = "SELECT trial, answer FROM answers WHERE study = ? AND rater = ? ORDER BY rowid"
        return {
            trial: json.loads(text)
            for trial, text in self._database.execute(query, (self.study.id, rater))
        }

    def _put(self, rater: str, answers: list[Data]) -> None:
        if self._enrol(rater)[1]:
            stored = self._answers(rater)
            if any(stored.get(answer["trial_id"]) != answer for answer in answers):
                raise Conflict(
                    "this rater code has finished already, with other answers; use another"
                )
            return
        self._database.executemany(
            "INSERT INTO answers VALUES (?, ?, ?, ?) ON CONFLICT (study, rater, trial) DO "
            "UPDATE SET answer = excluded.answer",
            [(self.study.id, rater, answer["trial_id"], json.dumps(answer)) for answer in answers],
        )

    def _response(self, rater: str, finished_at: str | None) -> Data:
        answers = list(self._answers(rater).values())
        head = {"study_id": self.study.id, "rater_id": rater, "submitted_at": finished_at}
        return self.study.response({**head, "finished": False, "answers": answers})

    def _export(self, response: Data) -> str:
        digest = hashlib.sha256(f"{self.study.id}|{response['rater_id']}".encode()).hexdigest()
        path = self.path.with_name(f"response-{digest[:24]}.json")
        if not path.exists():
            write_json(path, response)
        return path.name

    def session(self, rater: str) -> Data:
        """Return where a rater stands. It names trials, never ratings."""
        with self._transaction():
            order, finished_at = self._enrol(rater)
            return {
                "order": order,
                "answered": list(self._answers(rater)),
                "finished": bool(finished_at),
            }

    def save(self, rater: str, answer: Data) -> None:
        """Store an answer; the same trial again replaces it, so a retry never doubles it."""
        with self._transaction():
            self._put(rater, [answer])

    def finish(self, rater: str, answers: list[Data], submitted_at: str | None = None) -> str:
        """Store any last answers, close the rater's response, and return its file's name."""
        with self._transaction():
            self._put(rater, answers)
            response = self._response(rater, self._enrol(rater)[1] or submitted_at or now())
            if not response["finished"]:
                raise InputError("some trials have no answer yet")
            change = "UPDATE raters SET finished_at = ? WHERE study = ? AND rater = ?"
            self._database.execute(change, (response["submitted_at"], self.study.id, rater))
        return self._export(response)

    def responses(self, *, export: bool = False) -> list[Data]:
        """Return everyone's answers so far. `export` writes any file that a crash left out."""
        with self._lock:
            raters = self._database.execute(
                "SELECT rater, finished_at FROM raters WHERE study = ? ORDER BY number",
                (self.study.id,),
            ).fetchall()
            responses = [(self._response(rater, when), when) for rater, when in raters]
        for response, when in responses:
            if export and when:
                self._export(response)
        return [response for response, _ in responses if response["answers"]]
