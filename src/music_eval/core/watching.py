"""A case that notes what a metric reads of it, so that the cache can be held to that.

A read is written as it would be declared: ``prompt``, ``id``, ``labels``, ``expectations.KEY``,
or ``audio:name`` for a file's name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from music_eval.core.case import Case, LazyMapping

NAME = ":name"
# Reads that cannot be declared. A path that is only opened ties the result to that path.
OPENED = "(opened)"
NEIGHBOUR = "(neighbour)"
FOLDER = "(folder)"
EVERYTHING = "(everything)"

_ATTRIBUTE_READS = {
    "id": "id",
    "labels": "labels",
    "spellings": EVERYTHING,
    "folder": FOLDER,
    "manifest": EVERYTHING,
    "line": EVERYTHING,
}
_CONTENT = frozenset({"open", "read_bytes", "read_text", "stat", "exists", "is_file", "suffix"})
_TO_NEIGHBOURS = frozenset({"parent", "parents", "with_name", "with_stem", "with_suffix"})

_Note = Callable[[str], None]


class _WatchedPath(type(Path())):  # type: ignore[misc]
    """A path that tells being opened from being looked at."""

    def __getattribute__(self, attribute: str) -> Any:
        if attribute.startswith("_") or "_plain" not in vars(self):
            return super().__getattribute__(attribute)
        if attribute not in _CONTENT:
            self._note(NEIGHBOUR if attribute in _TO_NEIGHBOURS else self._name_read)
        return getattr(self._plain, attribute)

    def __fspath__(self) -> str:
        return str(self._plain) if "_plain" in vars(self) else super().__str__()

    def __str__(self) -> str:
        if "_plain" in vars(self):
            self._note(self._name_read)
        return self.__fspath__()

    # From Python 3.12 on, pathlib hashes and compares through str(), which would count as a look.
    def __hash__(self) -> int:
        return hash(Path(self.__fspath__()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PurePath) and Path(self.__fspath__()) == Path(other.__fspath__())

    def __reduce__(self) -> tuple[Any, ...]:
        return Path, (str(self),)


class _WatchedMapping(Mapping[str, object]):
    def __init__(
        self, plain: Mapping[str, object], note: _Note, prefix: str, fetch: Callable[[str], Any]
    ) -> None:
        self._plain, self._note, self._prefix, self._fetch = plain, note, prefix, fetch

    def __getitem__(self, key: str) -> Any:
        self._note(f"{self._prefix}{key}")
        return self._fetch(key)

    def __contains__(self, key: object) -> bool:
        self._note(f"{self._prefix}{key}")
        return key in self._plain

    def __iter__(self) -> Iterator[str]:
        self._note(self._prefix.removesuffix(".") or EVERYTHING)
        return iter(self._plain)

    def __len__(self) -> int:
        return len(list(iter(self)))


class _WatchedCase(Case):
    _plain: Case

    def __getattribute__(self, attribute: str) -> Any:
        if attribute in _ATTRIBUTE_READS:
            self._trail.append(_ATTRIBUTE_READS[attribute])
        return object.__getattribute__(self, attribute)

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        # dataclasses.replace has read every attribute by now, so its copy needs no watching.
        return Case(*arguments, **keywords)

    def _field(self, name: str) -> Any:
        value, own = self._plain[name], self.declaration(name)
        if own and own.files == "mapping":
            return LazyMapping(value, lambda entry: self._file(f"{name}.{entry}"))
        return self._file(name) if own and own.files == "one" else value

    def _file(self, name: str) -> Any:
        if self._plain.written_path(name) is not None:
            self._trail.append(name.partition(".")[0] + NAME)
        return self._plain.file_value(name)

    @property
    def source(self) -> str:
        self._trail.append("source")
        return self._plain.source

    def path(self, name: str) -> Path | None:
        field = name.partition(".")[0]
        self._trail.append(field)
        if (plain := self._plain.path(name)) is None:
            return None
        self._trail.append(OPENED)
        path: Path = _WatchedPath(plain)
        vars(path).update(_plain=plain, _note=self._trail.append, _name_read=field + NAME)
        return path

    def with_fields(self, **changes: Any) -> Case:
        return watched(self._plain.with_fields(**changes), self._trail)

    def _reader_input(self, name: str, is_own_reader: bool) -> tuple[Any, str | None]:
        source, written = self._plain._reader_input(name, is_own_reader)
        return source if is_own_reader else self.path(name) or source, written


def watched(case: Case, trail: list[Any] | None = None) -> Case:
    """Return a copy of a case, with an empty memory, on which `reads_of` works."""
    copy = object.__new__(_WatchedCase)
    trail = [] if trail is None else trail
    expected = case.expectations
    vars(copy).update(
        vars(case),
        _plain=case,
        _memory={},
        _trail=trail,
        fields=_WatchedMapping(case.fields, trail.append, "", copy._field),
        expectations=_WatchedMapping(expected, trail.append, "expectations.", expected.__getitem__),
    )
    return copy


def forget(case: Case) -> None:
    """Free what a watched case has loaded, and end its watching, which is a reference cycle."""
    case._memory.clear()
    vars(case)["fields"] = vars(case)["_plain"].fields


def reads_of(case: Case) -> set[str]:
    """Return what was read of a watched case since its input findings were last taken."""
    return {step for step in case._trail if isinstance(step, str)}


def undeclared_reads(reads: Iterable[str], declared: Iterable[str] | None) -> list[str]:
    """Return the reads that a cache key made from `declared` would not cover."""
    if declared is None:
        return []
    covered = {OPENED, *declared, *(name.removesuffix(NAME) for name in declared)}
    if "extra" in covered:  # its paths start from the folder, and their files are hashed
        covered.add(FOLDER)
    return sorted(read for read in reads if not {read, read.partition(".")[0]} & covered)


def remedy(read: str) -> str:
    """Return an undeclared read and its fix, in words that follow "it"."""
    if read in (NEIGHBOUR, FOLDER):
        return 'looks for a file of its own; declare a Field for it, or name it in "extra"'
    if read == EVERYTHING:
        return "reads the whole case; set reads = None"
    what = f'the file name of "{read.removesuffix(NAME)}"' if read.endswith(NAME) else f'"{read}"'
    return f'reads {what} without declaring it; add "{read}" to its reads'
