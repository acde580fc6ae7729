"""A case: one thing to evaluate, with its fields and a memory of what was read from them."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar, overload

from music_eval.core.declarations import builtin_fields, builtin_file_fields
from music_eval.core.errors import InputError, Unmeasurable
from music_eval.core.evidence import Finding
from music_eval.core.fields import Field
from music_eval.core.packed import Packed
from music_eval.core.text import is_path

T = TypeVar("T")

# A case is asked for each of its paths many times in a row, and pathlib is slow to join.
_joined = lru_cache(maxsize=64)(Path.joinpath)


class FieldError(InputError):
    """The input behind one field of a case cannot be read."""

    def __init__(
        self,
        field: str,
        cause: str,
        path: str | None,
        line: int | None,
        code: str,
    ) -> None:
        super().__init__(cause, path, line, code)
        self.args = (field, cause, path, line, code)
        self.field = field


class LazyMapping(Mapping[str, T], Generic[T]):
    """A mapping with known keys, whose values are fetched when they are asked for."""

    def __init__(self, keys: Mapping[str, Any], fetch: Callable[[str], T]) -> None:
        self._keys, self._fetch = keys, fetch

    def __getitem__(self, key: str) -> T:
        if key not in self._keys:
            raise KeyError(key)
        return self._fetch(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


@dataclass(frozen=True, eq=False)
class Case:
    """One line of a manifest. Build one with `make_case` or `load_manifest`.

    A file is addressed by its field's name, or as ``field.name`` within a mapping of files.

    Attributes
    ----------
    fields : everything but ``id``, ``labels`` and ``expectations``; absent ones are left out.
        A file field holds the path as written, or data given from Python.
    folder : what relative paths start from
    manifest, line : where the case was written, if in a file
    declared : those of its fields that plugins declare
    spellings : label → folded value → as it was written, where that differs
    """

    id: str
    fields: Mapping[str, Any]
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    expectations: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    manifest: str | None = None
    line: int | None = None
    declared: tuple[Field, ...] = ()
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Key → what was computed, and the trail that computing it left.
    _memory: dict[Hashable, tuple[Any, list[Any]]] = field(
        default_factory=dict, init=False, repr=False
    )
    # (file, finding) for findings about inputs, and a string for each read that is being watched.
    _trail: list[Any] = field(default_factory=list, init=False, repr=False)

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

    def declaration(self, name: str) -> Field | None:
        """Return the declaration of a field, or of the field that a file belongs to."""
        name = name.partition(".")[0]
        return builtin_fields().get(name) or next((f for f in self.declared if f == name), None)

    def is_context(self, name: str) -> bool:
        """Return whether a field only accompanies the thing under test."""
        return any(name in own.context for own in map(self.declaration, self.fields) if own)

    def files(self) -> dict[str, Field]:
        """Return the address of each of the case's files, with its field."""
        found = {}
        for own in (*builtin_file_fields(), *self.declared):
            if own not in self.fields:
                continue
            if own.files == "one" and not own.is_written_out(self.fields[own]):
                found[own.name] = own
            elif own.files == "mapping":
                found.update({f"{own}.{entry}": own for entry in self.fields.get(own, ())})
        return found

    def file_value(self, name: str) -> Any:
        """Return what stands at a file's address: a path as written, data, or None."""
        own = self.declaration(name)
        if own is None or own.files == "none":
            return None
        value = self.fields.get(own)
        return (value or {}).get(name.partition(".")[2]) if own.files == "mapping" else value

    def written_path(self, name: str) -> str | None:
        """Return a file as the user wrote it; None when absent or given as data."""
        value, own = self.file_value(name), self.declaration(name)
        if own and own.is_written_out(value):
            return None
        return os.fspath(value) if is_path(value) else None

    def path(self, name: str) -> Path | None:
        """Return where a file is; None when absent or given as data."""
        written = self.written_path(name)
        if written is None:
            return None
        path = _joined(self.folder, written)
        if "\\" in written and not os.path.exists(path):  # a manifest written on Windows
            return self.folder / written.replace("\\", "/")
        return path

    def holder(self, name: str) -> Path | None:
        """Return where a file is, or the archive or table that holds it."""
        value = self.file_value(name)
        return value.container if isinstance(value, Packed) else self.path(name)

    def with_fields(self, **changes: Any) -> Case:
        """Return a copy, with an empty memory, in which these fields are replaced."""
        place = self.folder, self.manifest, self.line, self.declared, self.spellings
        return Case(self.id, {**self.fields, **changes}, self.labels, self.expectations, *place)

    @overload
    def load(self, name: str, reader: Callable[..., T], **options: Hashable) -> T: ...
    @overload
    def load(self, name: str, reader: None = None, **options: Hashable) -> Any: ...
    def load(self, name: str, reader: Callable[..., Any] | None = None, **options: Hashable) -> Any:
        """Return ``reader(path or data, **options)`` for a field, reading it only once.

        `reader` is by default the field's own. A mapping of files gives a mapping, whose files
        are read as they are asked for. An `InputError` from the reader fails the case under the
        field's name. If what the reader returns has `findings`, the case gets them too.
        """
        own = name if isinstance(name, Field) else self.declaration(name)
        reader = reader or (own.reader if own else None)
        if reader is None:
            raise TypeError(f'"{name}" has no reader; pass one, or pass the Field that has it')
        field_name, _, entry = name.partition(".")
        if field_name not in self or (entry and entry not in self.fields[field_name]):
            raise Unmeasurable(f'the case has no "{name}"')
        if own and own.files == "mapping" and not entry:
            return LazyMapping(
                self.fields[name], lambda key: self._read(f"{name}.{key}", own, reader, options)
            )
        return self._read(str(name), own, reader, options)

    def _reader_input(self, name: str, is_own_reader: bool) -> tuple[Any, str | None]:
        """Return what a reader is given, and the path to show in its errors."""
        value = self.file_value(name) if "." in name else self.fields[name]
        return self.path(name) or value, self.written_path(name)

    def _read(
        self, name: str, own: Field | None, reader: Callable[..., T], options: Mapping[str, object]
    ) -> T:
        def read() -> T:
            source, written = self._reader_input(name, own is not None and reader is own.reader)
            try:
                loaded = reader(source, **options)
            except InputError as error:
                is_own_file = error.path is None or (written and error.path == os.fspath(source))
                shown = written if is_own_file else error.path
                raise FieldError(name, error.cause, shown, error.line, error.code) from None
            self._trail.extend((name, found) for found in getattr(loaded, "findings", ()))
            return loaded

        return self._remember((name, reader, *sorted(options.items())), read)

    def derive(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return ``function(case, *arguments)``, computed once for all metrics of the case."""
        return self._remember((function, *arguments), lambda: function(self, *arguments))

    def notice(self, name: str, finding: Finding) -> None:
        """Report something about a field's input once, however many metrics come across it."""
        self._trail.append((str(name), finding))

    def take_input_findings(self) -> list[tuple[str, Finding]]:
        """Return (file, finding) for the inputs used since the last call. For the runner."""
        taken = [step for step in dict.fromkeys(self._trail) if isinstance(step, tuple)]
        self._trail.clear()
        return taken

    def _remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key in self._memory:
            outcome, trail = self._memory[key]
            self._trail.extend(trail)
        else:
            before = len(self._trail)
            try:
                outcome = compute()
            except FieldError as error:
                outcome = error.with_traceback(None)
            self._memory[key] = outcome, list(dict.fromkeys(self._trail[before:]))
        if isinstance(outcome, FieldError):
            raise FieldError(*outcome.args)
        result: T = outcome
        return result


def input_paths(cases: Sequence[Case]) -> Iterator[Path]:
    """Yield the manifests that these cases were written in, and their files."""
    yield from (Path(name) for name in {case.manifest for case in cases} if name)
    yield from (path for case in cases for name in case.files() if (path := case.holder(name)))
