"""A case: one thing to evaluate, with its fields and a memory of what was read from them."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from music_eval.core.errors import InputError, Unmeasurable
from music_eval.core.evidence import Finding
from music_eval.core.fields import FILE_FIELDS

T = TypeVar("T")

# Beside one of these, `audio` is context: audio metrics run on it only when named.
_AUDIO_IS_CONTEXT = ("chart", "question")


class FieldError(InputError):
    """The input behind one field of a case cannot be read."""

    def __init__(self, field: str, cause: str, path: str | None, line: int | None) -> None:
        super().__init__(cause, path, line)
        self.args = (field, cause, path, line)
        self.field = field


@dataclass(frozen=True, eq=False)
class Case:
    """One line of a manifest. Build one with `make_case` or `load_manifest`.

    Attributes
    ----------
    fields : everything but ``id``, ``labels`` and ``expectations``; absent ones are left out.
        A file field holds the path as written, or data given from Python.
    folder : what relative paths start from
    manifest, line : where the case was written, if in a file
    """

    id: str
    fields: Mapping[str, Any]
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    expectations: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    manifest: str | None = None
    line: int | None = None
    _memory: dict[Hashable, tuple[Any, list[tuple[str, Finding]]]] = field(
        default_factory=dict, init=False, repr=False
    )
    _notices: list[tuple[str, Finding]] = field(default_factory=list, init=False, repr=False)

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Return a field, or `default` when the case lacks it."""
        return self.fields.get(name, default)

    @property
    def prompt(self) -> str | None:
        return self.fields.get("prompt")

    @property
    def negative_prompts(self) -> tuple[str, ...]:
        return tuple(self.fields.get("negative_prompts", ()))

    @property
    def seed(self) -> int | None:
        return self.fields.get("seed")

    @property
    def extra(self) -> Mapping[str, Any]:
        return dict(self.fields.get("extra", {}))

    @property
    def source(self) -> str:
        """The unit that intervals resample: ``source``, else the prompt, else the id."""
        return self.fields.get("source") or (self.prompt or "").strip() or self.id

    def is_context(self, name: str) -> bool:
        """Return whether a field only accompanies the thing under test."""
        return name == "audio" and any(kind in self.fields for kind in _AUDIO_IS_CONTEXT)

    def written_path(self, name: str) -> str | None:
        """Return a file field as the user wrote it; None when absent or given as data."""
        value = self.fields.get(name)
        return value if name in FILE_FIELDS and isinstance(value, str) else None

    def path(self, name: str) -> Path | None:
        """Return where a file field points; None when absent or given as data."""
        written = self.written_path(name)
        if written is None:
            return None
        path = self.folder / written
        if "\\" in written and not os.path.exists(path):  # a manifest written on Windows
            return self.folder / written.replace("\\", "/")
        return path

    def with_fields(self, **changes: Any) -> Case:
        """Return a copy, with an empty memory, in which these fields are replaced."""
        fields = {**self.fields, **changes}
        return Case(
            self.id, fields, self.labels, self.expectations, self.folder, self.manifest, self.line
        )

    def load(self, name: str, reader: Callable[..., T], **options: Hashable) -> T:
        """Return ``reader(path or data, **options)`` for a field, reading it only once.

        An `InputError` from the reader fails the case under the field's name. If what the
        reader returns has `findings` (a cut file, say), the case gets them too.
        """

        def read() -> T:
            if name not in self.fields:
                raise Unmeasurable(f'the case has no "{name}"')
            path = self.path(name)
            try:
                loaded = reader(self.fields[name] if path is None else path, **options)
            except InputError as error:
                is_own_file = error.path is None or error.path == str(path)
                shown = self.written_path(name) if is_own_file else error.path
                raise FieldError(name, error.cause, shown, error.line) from None
            self._notices.extend((name, found) for found in getattr(loaded, "findings", ()))
            return loaded

        return self._remember((name, reader, *sorted(options.items())), read)

    def derive(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return ``function(case, *arguments)``, computed once for all metrics of the case."""
        return self._remember((function, *arguments), lambda: function(self, *arguments))

    def notice(self, name: str, finding: Finding) -> None:
        """Report something about a field's input once, however many metrics come across it."""
        self._notices.append((name, finding))

    def take_input_findings(self) -> list[tuple[str, Finding]]:
        """Return (field, finding) for the inputs used since the last call. For the runner."""
        taken = list(dict.fromkeys(self._notices))
        self._notices.clear()
        return taken

    def _remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key in self._memory:
            outcome, notices = self._memory[key]
            self._notices.extend(notices)
        else:
            before = len(self._notices)
            try:
                outcome = compute()
            except FieldError as error:
                outcome = error.with_traceback(None)
            self._memory[key] = outcome, self._notices[before:]
        if isinstance(outcome, FieldError):
            raise FieldError(*outcome.args)
        result: T = outcome
        return result
