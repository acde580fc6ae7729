"""A command, and the one declaration behind its flags, project-file keys and Python keywords."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from music_eval.core.text import StrPath

# A command's arguments, by the names of its Python keywords.
Keywords = dict[str, Any]
OPTIONS = "options"


@dataclass(frozen=True)
class Parameter:
    """One argument of a command.

    Attributes
    ----------
    name : the flag, such as ``--gate-by``, whose key in a project file is ``gate-by``; or the
        keyword of an argument that is given by position
    metavar : what stands for the value in ``--help``; empty for a switch
    meaning : one line of help
    type : turns one word into a value, or raises `ValueError`
    keyword : its name in Python, where that is not the flag's with underscores
    default : what the command line passes when it is not given, or a function that returns
        that; None leaves it to the Python function
    choices : the values that are allowed
    nargs : how many words it takes, as in argparse
    repeats : it may be given several times, which makes a list
    adds_up : what a project file lists stays when more is given
    collect : turns what was given into the keyword's value
    value : what a switch stands for. One with a `default` has a ``--no-`` form too.
    is_path : a project file's value starts from that file's folder.
    required : it must be given, as a flag or in the project file
    in_python : False if it only steers the command line, so that Python passes over its key
    group : its heading in ``--help``
    """

    name: str
    metavar: str
    meaning: str
    type: Callable[[str], Any] = str
    keyword: str = ""
    default: Any = None
    choices: Sequence[str] = ()
    nargs: str | int | None = None
    repeats: bool = False
    adds_up: bool = False
    collect: Callable[[Any], Any] | None = None
    value: Any = True
    is_path: bool = False
    required: bool = False
    in_python: bool = True
    group: str = ""

    @property
    def key(self) -> str:
        return self.name.removeprefix("--")

    @property
    def is_flag(self) -> bool:
        return self.name != self.key

    @property
    def is_switch(self) -> bool:
        return not (self.metavar or self.choices)

    @property
    def is_negatable(self) -> bool:
        return self.is_switch and self.default is not None

    @property
    def is_list(self) -> bool:
        return self.repeats or self.nargs not in (None, "?")

    @property
    def python_name(self) -> str:
        return self.keyword or self.key.replace("-", "_")


class OutputFolder(Parameter):
    """The folder of a command's reports. It brings `FORCE`, and its old verdict is set aside."""


@dataclass(frozen=True)
class OutputFile(Parameter):
    """A command's one file, which is guarded as an `OutputFolder` is.

    `opening` is a regular expression for the start of such a file, whichever release wrote it.
    """

    opening: bytes = b"(?!)"

    def place(self, given: StrPath) -> str:
        """Return the file that a value stands for. In a folder, it has its default name."""
        is_folder = self.default and os.path.isdir(given)
        return os.path.join(given, self.default) if is_folder else os.fspath(given)


FORCE = Parameter(
    "--force",
    "",
    "replace files that music-eval did not write, or that were edited",
    group="output",
)


class Command:
    """Subclass this to add a command. The docstring is its ``--help``, and ends with examples.

    Attributes
    ----------
    name : the word after ``music-eval``
    summary, group : its line in ``music-eval --help``, and the heading above that
    parameters : its `Parameter` declarations
    function : the Python function behind it; declare it with `late`
    """

    name = ""
    summary = ""
    group = "Plugins"
    parameters: Sequence[Parameter] = ()
    function: Any = None

    def __init_subclass__(cls) -> None:
        is_guarded = any(isinstance(own, OutputFolder | OutputFile) for own in cls.parameters)
        if is_guarded and all(own.name != FORCE.name for own in cls.parameters):
            cls.parameters = (*cls.parameters, FORCE)

    @classmethod
    def output_file(cls) -> OutputFile | None:
        return next((own for own in cls.parameters if isinstance(own, OutputFile)), None)

    @classmethod
    def set_aside(cls, output: StrPath, inputs: Iterable[StrPath]) -> None:
        """Before anything can fail, make plain that what `output` holds is not this run's."""
        from music_eval.core.ledger import Ledger, set_aside_file  # --help does without it

        if single := cls.output_file():
            set_aside_file(single.place(output), single.opening, inputs)
        elif any(isinstance(own, OutputFolder) for own in cls.parameters):
            Ledger(output).set_aside(inputs)

    @classmethod
    def displaced_by(cls, given: Keywords) -> Iterable[str]:
        """Return the keywords of a project file that cannot stand beside those that were given."""
        return ()

    def __init__(self, line: Sequence[str] = ()) -> None:
        self.line = line  # the words that were typed, for a report's ``run``

    def run(self, given: Keywords) -> Any:
        """Do the work, given the arguments by keyword; by default, call `function` with them.

        Return a `Report` or `Document`, whose outcome is then printed and decides the exit code;
        or False for a failure.
        """
        return self.function(**given)


def keywords_of(values: Iterable[tuple[Parameter, Any]]) -> Keywords:
    """Return the parsed values of parameters as Python keywords."""
    keywords: Keywords = {}
    for own, value in values:
        value = own.collect(value) if own.collect else value
        is_more = own.python_name == OPTIONS
        keywords[own.python_name] = {**keywords.get(OPTIONS, {}), **value} if is_more else value
    return keywords


def overridden(command: type[Command], stored: Keywords, given: Keywords) -> Keywords:
    """Return a project file's keywords under those that were given. Its checks all stay."""
    displaced = set(command.displaced_by(given))
    merged = {**{name: own for name, own in stored.items() if name not in displaced}, **given}
    for name in {own.python_name for own in command.parameters if own.adds_up} & set(stored):
        more = given.get(name, ())
        merged[name] = [*stored[name], *([more] if isinstance(more, str) else more)]
    if OPTIONS in stored:
        from music_eval.core.evidence import flatten  # it loads numpy, which --help does without

        own: Mapping[str, Any] = flatten(given.get(OPTIONS) or {})
        kept = (k for k in stored[OPTIONS] if f"*.{k.partition('.')[2]}" not in own)
        merged[OPTIONS] = {**{key: stored[OPTIONS][key] for key in kept}, **own}
    return merged
