"""The declaration of a manifest field, and the fields that any case may have."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar

from music_eval.core import rules
from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.late import resolve
from music_eval.core.text import is_path

Files = Literal["none", "one", "mapping"]
R = TypeVar("R", bound=Callable[..., Any])


def playable_reader(reader: R) -> R:
    """Mark a reader of files that a report's page can play."""
    vars(reader)["playable"] = True
    return reader


class Inline(tuple[Any, ...]):
    """The value of a file field that was written out in place of a path."""


class Field(str):
    """A manifest field. It is also its own name, so it serves wherever a name does.

    Parameters
    ----------
    name : the key in a manifest line
    files : ``"one"`` if the value is a path, ``"mapping"`` if it is an object of name → path.
        Such files are hashed, checked by ``--dry-run`` and listed in a result's ``inputs``.
    reader : what ``case.load(FIELD)`` calls with a file's path, or with data given from Python.
        Its result must follow from the file's content and extension alone. One that is named as
        ``module:function`` is imported when it is first used.
    rule : takes the value as written and returns it cleaned, or raises `ValueError`
    inline : for a field of one file that may also be written out. It returns the items of such a
        value, or None for a path or data, or raises `InputError`. The reader gets those items.
    or_text : for a field of one file that may hold the text itself. A `Path`, or one line that ends
        in an extension such as ``.txt``, names a file. The reader gets a `Path`, or the text.
    playable : the page offers its files in the player; by default, if `open_audio` reads them
    context : fields that only accompany this one, so that their default metrics do not run
    meaning : one line for the reference

    Examples
    --------
    >>> from music_eval import open_audio
    >>> Field("takes", files="mapping", reader=open_audio).playable
    True
    """

    files: Files
    _reader: Callable[..., Any] | str | None
    rule: Callable[[Any], Any] | None
    inline: Callable[[Any], Sequence[Any] | None] | None
    or_text: bool
    playable: bool
    context: tuple[str, ...]
    meaning: str

    def __new__(
        cls,
        name: str,
        *,
        files: Files = "none",
        reader: Callable[..., Any] | str | None = None,
        rule: Callable[[Any], Any] | None = None,
        inline: Callable[[Any], Sequence[Any] | None] | None = None,
        or_text: bool = False,
        playable: bool | None = None,
        context: Sequence[str] = (),
        meaning: str = "",
    ) -> Field:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise UsageError(f"a field's name must be letters, digits, _ or -: {quoted(name)}")
        if files not in ("none", "one", "mapping"):
            raise UsageError(
                f'field "{name}": files must be "none", "one" or "mapping", found {quoted(files)}'
            )
        self = super().__new__(cls, name)
        self.files, self._reader, self.rule, self.meaning = files, reader, rule, meaning
        self.inline, self.or_text = inline, or_text
        self.playable = getattr(reader, "playable", False) if playable is None else playable
        self.context = tuple(map(str, [context] if isinstance(context, str) else context))
        return self

    @property
    def name(self) -> str:
        return sys.intern(str(self))  # it is a key of every case

    @cached_property
    def reader(self) -> Callable[..., Any] | None:
        return resolve(self._reader) if isinstance(self._reader, str) else self._reader

    def agrees_with(self, other: Field) -> bool:
        """Return whether two declarations of one name read a manifest alike."""
        return (self.files, self.reader, self.rule) == (other.files, other.reader, other.rule)

    def is_written_out(self, value: object) -> bool:
        """Return whether a file field's value stands in place of a path."""
        is_text = self.or_text and isinstance(value, str) and not rules.is_file_name(value)
        return is_text or isinstance(value, Inline)

    def without_code(self) -> Field:
        """Return what a case must know of its field. Unlike a lambda, that can be pickled."""
        return Field(
            self.name,
            files=self.files,
            or_text=self.or_text,
            playable=self.playable,
            context=self.context,
        )

    def parse(self, value: Any, *, allow_data: bool) -> Any:
        """Return a checked value. With `allow_data`, other things may stand in for a path."""

        def is_data(item: Any) -> bool:
            return allow_data and not (item is None or is_path(item))

        if self.or_text and not isinstance(value, os.PathLike):
            return rules.any_text(value)
        if self.or_text and not rules.is_file_name(os.fspath(value)):
            return value  # as text, it would not be known for a path
        if self.inline and (items := self.inline(value)) is not None:
            return Inline(items)
        if self.files == "one" and is_data(value):
            return value
        if self.files == "mapping":
            given = rules.named_entries(value)
            value = {
                name: item if is_data(item) else rules.checked(given, name, rules.file_path)
                for name, item in given.items()
            }
        elif self.files == "one" and not (self.rule and isinstance(value, Mapping)):
            value = rules.file_path(value)
        try:
            return self.rule(value) if self.rule else value
        except InputError:
            raise
        except Exception as error:  # a plugin's rule may be as plain as `float`
            raise InputError(f"cannot be {quoted(value)}: {error}") from None


COMMON_FIELDS = (
    Field("id", rule=rules.non_blank),
    Field("labels", rule=rules.labels),
    Field("expectations", rule=rules.json_object),
    Field("prompt", rule=rules.any_text),
    Field("negative_prompts", rule=rules.texts),
    Field("seed", rule=rules.integer),
    Field("source", rule=rules.name_or_number),
    Field("values", rule=rules.named_numbers),
    Field("extra", rule=rules.json_object),
)
