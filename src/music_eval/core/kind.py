"""The protocol of a kind of case: all that one package brings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from music_eval.core.errors import UsageError
from music_eval.core.records import Fields

if TYPE_CHECKING:  # listing a kind must not load numpy
    from music_eval.core.command import Command
    from music_eval.core.evidence import Finding
    from music_eval.core.fields import Field
    from music_eval.core.gates import Gate


@dataclass(frozen=True)
class FoundFile:
    """A file that `evaluate` was pointed at.

    Attributes
    ----------
    path : where it is
    name : its name below `folder`, with forward slashes
    folder : the folder that was given; None if the file itself was
    """

    path: Path
    name: str
    folder: Path | None = None


@dataclass(frozen=True)
class Skipped:
    """A file or folder that no case holds, and why. `suspect` if it may hide something to test."""

    path: Path
    reason: str
    suspect: bool = False

    def __str__(self) -> str:
        return f"{self.path} was skipped: {self.reason}"


@dataclass(frozen=True)
class References:
    """What was given as the reference: a path or data, and the files there."""

    given: Any
    files: Sequence[FoundFile] = ()
    is_folder: bool = False


def case_ids(files: Sequence[FoundFile]) -> list[str]:
    """Return the files' names; their whole paths if two folders hold the same name."""
    names = [file.name for file in files]
    return names if len(set(names)) == len(names) else [file.path.as_posix() for file in files]


class Kind:
    """Subclass this to bring a kind of case, with its metrics, probes, tables and commands.

    A manifest needs no `Kind`: a `Field` in a metric's `needs` is enough for that. Any
    attribute or method may be declared with `late`, so that listing the kind imports nothing.

    Attributes
    ----------
    name : equals the entry point's name
    fields : what its cases hold; the first is the thing under test
    suffixes : in lower case with the dot. Each such file becomes a case, under the first field.
    reads_remote : `discover` is offered files at remote addresses too
    metrics, probes : name → a class, or ``module:Class`` to import it only when it is chosen
    summaries : a metric's name → its line in ``list-metrics``, which then need not import it
    defaults : a metric's name → the field whose cases get it without ``--metrics``
    brought_by : a metric's name → its option that, once set, makes it run beside all others
    commands : its `Command` classes
    codes : of the findings that its readers, `discover`, `tables` and commands make
    expectations : short names of gates, which `gates` interprets
    group_means : key → the path of a measure whose mean each group holds as ``mean_<key>``
    """

    name: str = ""
    fields: Sequence[Field] = ()
    suffixes: Sequence[str] = ()
    reads_remote = False
    metrics: Fields = MappingProxyType({})
    summaries: Mapping[str, str] = MappingProxyType({})
    defaults: Mapping[str, str] = MappingProxyType({})
    brought_by: Mapping[str, str] = MappingProxyType({})
    probes: Mapping[str, object] = MappingProxyType({})
    commands: Sequence[type[Command]] = ()
    codes: Sequence[str] = ()
    expectations: Sequence[str] = ()
    group_means: Mapping[str, str] = MappingProxyType({})

    @property
    def subjects(self) -> Sequence[str]:
        """The fields of which a case needs one in order to have something to evaluate."""
        return self.fields[:1]

    @property
    def has_files(self) -> bool:
        """Whether it finds cases in folders at all."""
        return bool(self.suffixes) or type(self).discover is not Kind.discover

    def discover(
        self, files: Sequence[FoundFile], references: References | None
    ) -> Iterable[Fields | Skipped | Finding]:
        """Yield a manifest line for each case among the files that no other kind has taken.

        A file that a line names is taken, and so is one yielded as `Skipped`. A `Finding` is
        about the whole run.
        """
        own = [file for file in files if file.path.suffix.lower() in self.suffixes]
        if own and references:
            raise UsageError(f"{self.name} cases take no --reference; name theirs in a manifest")
        for case_id, file in zip(case_ids(own), own, strict=True):
            yield {"id": case_id, self.fields[0]: file.path}

    def tables(self, report: Any, given: Any) -> Iterable[Any]:
        """Yield what a `Report` gains when one of this kind's metrics has run.

        That is any of `Section`, `Attachment`, `ReportKey`, `Heading`, and `Finding` about the
        whole run. `given` is what a command put in `Gathered.given`, and otherwise None.
        """
        return ()

    def adapted(self, plugin: Any) -> Any:
        """Return a `Metric` that runs a plugin of another tool's interface, or None."""
        return None

    def records_of(self, data: Any, reference: Any) -> Sequence[Any] | None:
        """Return the fields of each case in a Python object; None if it is not of this kind."""
        return None

    def plain_data(self, field: Field, value: Any) -> Any:
        """Return data given from Python in place of any field's file, as it is hashed and read."""
        return value

    def hint(self, fields: Mapping[str, object]) -> str:
        """Return the end of the message for a case with these fields that no metric applies to."""
        return ""

    def gates(self, expectations: Fields) -> list[Gate]:
        """Return the gates behind this kind's short names, or raise `UsageError`."""
        return []

    def idle_expectations(self, expectations: Mapping[str, object]) -> list[str]:
        """Return a sentence for each short name that has a value and yet gates nothing."""
        return []

    def decoder(self, field: Field, path: Path) -> str:
        """Return what, besides its content, decides how a file of any field reads here.

        The text up to its first semicolon stands in the report, as the name of the decoder.
        """
        return ""

    def missing_decoder(self, field: Field, path: Path) -> str | None:
        """Return what must be installed before a file of any field can be read, if anything."""
        return None

    def finding_code(self, field: str, code: str) -> str | None:
        """Return the code of a finding about a field's input, if it is not ``<field>_<code>``."""
        return None

    def result_keys(self, paths: Mapping[str, str | None]) -> Fields:
        """Return keys that every result has, given the case's files as they were written."""
        return {}
