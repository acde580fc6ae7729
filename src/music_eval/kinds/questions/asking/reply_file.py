"""The file of replies: a manifest that grows by one durable line per reply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.files import write_records
from music_eval.core.journal import append_line, saved_lines
from music_eval.core.records import Fields, Record
from music_eval.kinds.questions.failures import failure_of

SCHEMA_VERSION = 1


def _saved_records(path: Path) -> list[Record]:
    records = []
    for number, record in saved_lines(path):
        try:
            known = record["extra"]["reply"]["schema_version"] == SCHEMA_VERSION and record["id"]
        except (KeyError, TypeError):
            known = False
        if not known:
            cause = "is not a file of replies from run-qa; choose another --output"
            raise InputError(cause, path, number)
        records.append(record)
    return records


class ReplyFile:
    """Replies by id. Each record's ``extra.reply`` says which model and prompt gave it."""

    def __init__(self, path: Path, settings: Fields, prompt_hashes: Mapping[str, str]) -> None:
        self.path, self.settings, self.hashes = path, dict(settings), prompt_hashes
        self.records = {r["id"]: r for r in _saved_records(path)} if path.exists() else {}
        for name in filter(self.is_answered, self.records):
            self._refuse_other_run(name, self.records[name]["extra"]["reply"])

    def _refuse_other_run(self, name: str, saved: Fields) -> None:
        for key in {**saved["settings"], **self.settings}:
            was, now = saved["settings"].get(key), self.settings.get(key)
            # A reply that ended by itself would be the same under a higher limit.
            is_raised = key == "max_tokens" and isinstance(was, int) and was < self.settings[key]
            if was != now and not is_raised:
                raise UsageError(
                    f"{self.path} holds replies with {key} {quoted(was)}, not {quoted(now)}; "
                    "choose another --output"
                )
        if saved["prompt_sha256"] != self.hashes.get(name):
            raise UsageError(
                f"{self.path} holds a reply to another prompt for {quoted(name)}; choose "
                "another --output"
            )

    def is_answered(self, name: str) -> bool:
        if (record := self.records.get(name)) is None or "error" in record["extra"]["reply"]:
            return False
        failure = failure_of(str(record.get("response") or ""), record["extra"])
        return failure not in ("empty", "cut")

    def rewrite(self, without: Iterable[str] = ()) -> None:
        """Write the file afresh in the prompts' order, leaving out rows about to be asked again."""
        for name in without:
            self.records.pop(name, None)
        write_records(
            self.path, (self.records[name] for name in self.hashes if name in self.records)
        )

    def add(self, record: Fields, response: str, **facts: str | None) -> None:
        """Append a reply; it is on disk when this returns."""
        reply = {
            "schema_version": SCHEMA_VERSION,
            "settings": self.settings,
            "prompt_sha256": self.hashes[record["id"]],
        }
        reply.update({key: value for key, value in facts.items() if value})
        saved = {
            **record,
            "response": response,
            "extra": {**record.get("extra", {}), "reply": reply},
        }
        append_line(self.path, saved)
        self.records[record["id"]] = saved
