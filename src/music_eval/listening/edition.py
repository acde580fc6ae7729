"""One build of a study as the server holds it: its page, its files and what raters may post."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from music_eval.core.errors import InputError
from music_eval.listening.answers import clock
from music_eval.listening.page import study_page
from music_eval.listening.store import Store
from music_eval.listening.study import Data, Study

_CLIP = re.compile(r"audio/[\w-]+\.wav")
_RECEIPT = re.compile(r"[\w-]{1,100}", re.ASCII)

Reply = tuple[int, Data]


class Edition:
    """Each action takes a rater's code and their message, and returns a status and a reply."""

    def __init__(self, folder: Path, completion_code: str | None) -> None:
        self.study, self.completion_code = Study(folder / "study.json"), completion_code
        self.store = Store(folder, self.study)
        # Made anew, so that a study from an earlier release is served with today's page.
        self.page = study_page(self.study, folder, served=True).encode(errors="backslashreplace")
        clips = (str(n) for trial in self.study.trials for n in self.study.clips(trial).values())
        names = ["study.json", *filter(_CLIP.fullmatch, clips)]
        self.files = {f"/{name}": folder.resolve() / name for name in names}
        self.actions: dict[str, Callable[[str, Data], Reply]] = {
            "/resume": lambda rater, _: (200, {**self.store.resume(rater), "clock": clock()}),
            "/save": self._save,
            "/finish": self._finish,
        }

    def _save(self, rater: str, message: Data) -> Reply:
        answer, revision = self.study.answer(message, partial=True), message.get("revision")
        if not isinstance(revision, int):
            raise InputError('"revision" must be the number that the server last gave, or 0')
        return 200, self.store.revise(rater, answer, revision)

    def _finish(self, rater: str, message: Data) -> Reply:
        receipt = message.get("receipt")
        if receipt is not None and not (isinstance(receipt, str) and _RECEIPT.fullmatch(receipt)):
            raise InputError('"receipt" must have 1 to 100 letters and digits')
        name, is_finisher = self.store.finish(rater, receipt)
        code = self.completion_code if is_finisher else None
        return 201, {"saved": name, **({"completion_code": code} if code else {})}
