"""Answers in SQLite. A method returns only once its change is on disk."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from music_eval.core.errors import InputError, MusicEvalError
from music_eval.core.files import make_folder, write_json
from music_eval.core.rules import folded
from music_eval.listening.answers import is_timed, latest, say_the_same, timed_now
from music_eval.listening.study import Data, Study, now

MOST_RATERS = 100_000
# Each step takes the database from the version that is its position to the next.
_MIGRATIONS = (
    (
        "CREATE TABLE IF NOT EXISTS raters (study TEXT, rater TEXT, number INTEGER, "
        "finished_at TEXT, PRIMARY KEY (study, rater))",
        "CREATE TABLE IF NOT EXISTS answers (study TEXT, rater TEXT, trial TEXT, answer TEXT, "
        "PRIMARY KEY (study, rater, trial))",
    ),
    (
        "ALTER TABLE raters ADD COLUMN receipt TEXT",
        "ALTER TABLE answers ADD COLUMN revision INTEGER NOT NULL DEFAULT 1",
    ),
    (
        "ALTER TABLE raters ADD COLUMN folded TEXT",
        "UPDATE raters SET folded = fold(rater)",
        "CREATE INDEX raters_by_folded ON raters (study, folded)",
    ),
)
STORE_VERSION = len(_MIGRATIONS)


class Conflict(MusicEvalError):
    """A request that would overwrite finished work, or that the study has no room for."""


class AlreadyFinished(Conflict):
    def __init__(self) -> None:
        super().__init__("this rater code has finished already, so its answers cannot change")


class Displaced(MusicEvalError):
    """The database was removed or replaced while it was open."""


class _Rater(NamedTuple):
    code: str  # as it was first typed
    order: int
    finished_at: str | None
    receipt: str | None


def database_path(folder: Path) -> Path:
    return folder / "responses" / "answers.sqlite"


@contextlib.contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, json.JSONDecodeError) as error:
        raise InputError(f"cannot be opened ({error}); it was left as it is", path) from None


def _version(database: sqlite3.Connection) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > STORE_VERSION:
        raise sqlite3.DatabaseError(f"its version is {version}; this release reads {STORE_VERSION}")
    return version


def _responses(database: sqlite3.Connection, study: Study) -> list[Data]:
    """Return the response of each rater who has entered anything."""
    query = (
        "SELECT rater, finished_at, answer FROM raters JOIN answers USING (study, rater) "
        "WHERE study = ? ORDER BY number, answers.rowid"
    )
    raters: dict[tuple[str, str | None], list[Data]] = {}
    for rater, finished_at, answer in database.execute(query, (study.id,)):
        raters.setdefault((rater, finished_at), []).append(json.loads(answer))
    return [
        study.response_of(rater, finished_at, answers)
        for (rater, finished_at), answers in raters.items()
    ]


def stored_responses(path: Path, study: Study) -> list[Data]:
    """Return the responses in a database of any version, and change nothing in its folder."""
    # Without a log no server has the file open, and a plain reader would leave a log behind.
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    with (
        _opening(path),
        contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as file,
    ):
        _version(file)
        return _responses(file, study)


class Store:
    """One study's answers. Those to an earlier build stay in the file, untouched."""

    def __init__(self, folder: Path, study: Study) -> None:
        self.study, self.path = study, database_path(folder)
        self._lock = threading.Lock()
        make_folder(self.path.parent)
        with _opening(self.path):
            self._database = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            _version(self._database)
            self._opened = self.path.stat()
            self._database.create_function("fold", 1, folded)
            # A checkpoint after each change keeps the one file whole, so it can be copied alone.
            for setting in ("journal_mode = WAL", "synchronous = FULL", "wal_autocheckpoint = 1"):
                self._database.execute(f"PRAGMA {setting}")
            with self._transaction():
                for statements in _MIGRATIONS[_version(self._database) :]:
                    for statement in statements:
                        self._database.execute(statement)
                self._database.execute(f"PRAGMA user_version = {STORE_VERSION}")
            responses = _responses(self._database, study)
        # A crash may have come between closing a response and writing its file.
        for response in responses:
            if response["finished"]:
                self._export(response)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _check_in_place(self) -> None:
        """SQLite goes on writing to a file that was deleted, and that would be called saved."""
        with contextlib.suppress(OSError):
            if os.path.samestat(self._opened, self.path.stat()):
                return
        raise Displaced(
            f"{self.path} was removed or replaced, so no answer can be saved; restart the server. "
            "Open pages keep their answers, and send them then"
        )

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._database:
            self._check_in_place()
            self._database.execute("BEGIN IMMEDIATE")
            yield
        self._check_in_place()

    def _enrol(self, rater: str) -> _Rater:
        """Return a rater's record, in whatever letter case. Newcomers get the orders in turn."""
        query = (
            "SELECT rater, number, finished_at, receipt FROM raters WHERE study = ? AND folded = ? "
            "ORDER BY rater != ?, number"
        )
        names = (self.study.id, folded(rater), rater)
        row = self._database.execute(query, names).fetchone()
        if row is None:
            count = "SELECT count(*) FROM raters WHERE study = ?"
            number = self._database.execute(count, names[:1]).fetchone()[0]
            if number >= MOST_RATERS:
                raise Conflict("the study is full")
            self._database.execute(
                "INSERT INTO raters (study, folded, rater, number) VALUES (?, ?, ?, ?)",
                (*names, number),
            )
            row = (rater, number, None, None)
        return _Rater(row[0], row[1] % len(self.study.orders), row[2], row[3])

    def _stored(self, rater: str) -> dict[str, Data]:
        """Return trial → its ``answer``, which may be partial, and that answer's ``revision``."""
        query = (
            "SELECT trial, revision, answer FROM answers WHERE study = ? AND rater = ? "
            "ORDER BY rowid"
        )
        return {
            trial: {"revision": revision, "answer": json.loads(text)}
            for trial, revision, text in self._database.execute(query, (self.study.id, rater))
        }

    def _stored_trial(self, rater: str, trial: str) -> Data:
        query = "SELECT revision, answer FROM answers WHERE study = ? AND rater = ? AND trial = ?"
        row = self._database.execute(query, (self.study.id, rater, trial)).fetchone()
        return {"revision": row[0] if row else 0, "answer": json.loads(row[1]) if row else None}

    def _put(self, rater: str, answer: Data) -> None:
        self._database.execute(
            "INSERT INTO answers VALUES (?, ?, ?, ?, 1) ON CONFLICT (study, rater, trial) DO "
            "UPDATE SET answer = excluded.answer, revision = revision + 1",
            (self.study.id, rater, answer["trial_id"], json.dumps(answer)),
        )

    def _export(self, response: Data) -> str:
        digest = hashlib.sha256(f"{self.study.id}|{response['rater_id']}".encode()).hexdigest()
        path = self.path.with_name(f"response-{digest[:24]}.json")
        if not path.exists():
            write_json(path, response)
        return path.name

    def resume(self, rater: str) -> Data:
        """Return what a page needs to go on. A finished rater's answers are not given out."""
        with self._transaction():
            record = self._enrol(rater)
            stored = {} if record.finished_at else self._stored(record.code)
        return {
            "rater_id": record.code,
            "order": record.order,
            "stored": stored,
            "finished": bool(record.finished_at),
        }

    def revise(self, rater: str, answer: Data, revision: int) -> Data:
        """Store an answer, so that neither a second browser nor a late request undoes a later one.

        Of an answer that states its times, the parts that are later than the stored ones count.
        One that does not is refused, unless it was made from the `revision` that is stored.
        Returns whether it was ``accepted``, with the ``answer`` and ``revision`` that now stand.
        ``revisions`` is their sum over the rater's trials, by which a page notices lost answers.
        """
        total = "SELECT coalesce(sum(revision), 0) FROM answers WHERE study = ? AND rater = ?"
        with self._transaction():
            record = self._enrol(rater)
            stored = self._stored_trial(record.code, answer["trial_id"])
            earlier = stored["answer"]
            accepted = is_timed(answer) or stored["revision"] == revision
            answer = latest(earlier, answer) if is_timed(answer) else timed_now(answer, earlier)
            if record.finished_at:
                if not say_the_same(earlier, answer):
                    raise AlreadyFinished
                accepted = True
            elif accepted:
                self._put(record.code, answer)
                stored = {"revision": stored["revision"] + 1, "answer": answer}
            (revisions,) = self._database.execute(total, (self.study.id, record.code)).fetchone()
        return {"accepted": accepted, **stored, "revisions": revisions}

    def finish(self, rater: str, receipt: str | None) -> tuple[str, bool]:
        """Close the rater's response.

        Returns its file's name, and whether the caller is the one who finished: a later call
        shows that by the same `receipt`.
        """
        with self._transaction():
            record = self._enrol(rater)
            stored = (own["answer"] for own in self._stored(record.code).values())
            when = record.finished_at or now()
            response = self.study.response_of(record.code, when, stored)
            if not self.study.is_whole(response["answers"]):
                raise InputError("some trials have no answer yet")
            if not record.finished_at:
                self._database.execute(
                    "UPDATE raters SET finished_at = ?, receipt = ? WHERE study = ? AND rater = ?",
                    (when, receipt, self.study.id, record.code),
                )
        return self._export(response), not record.finished_at or record.receipt == receipt
