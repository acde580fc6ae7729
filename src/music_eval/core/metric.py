"""The protocol that every metric follows, built in or not."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from music_eval.core.case import Case
from music_eval.core.declarations import builtin_fields
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import Evidence
from music_eval.core.extras import check_installed
from music_eval.core.fields import Field
from music_eval.core.measure import OPEN_PART, TYPE_NAMES, Measure, open_declaration
from music_eval.core.options import Option
from music_eval.core.watching import NAME

M = TypeVar("M", bound="Metric")


@lru_cache(maxsize=256)  # they are asked for with every case
def _options_of(classes: tuple[type, ...]) -> dict[str, Option[Any]]:
    found = {name: item for base in classes[::-1] for name, item in vars(base).items()}
    return {name: item for name, item in found.items() if isinstance(item, Option)}


class Metric:
    """Subclass this, declare the measures and write `measure`.

    Attributes
    ----------
    name : equals the entry point's name
    version : change it whenever a number can move; without one, results are never cached
    revision_of_findings : raise it when findings or drawings change but no number does. That
        refreshes the cache, and leaves the signature alone so that older runs still compare.
    needs : fields without which it does not apply; the first is the thing under test. Each is
        a built-in field's name, or a `Field` of its own.
    reads : what else it uses: fields, ``id``, ``labels``, ``expectations.KEY``, or ``FIELD:name``
        for a file's name. Left as None, anything of the case may matter to the cache.
    measures : everything it can report
    codes : of the findings that it can make, so that ``--warn`` can refuse a misspelt one
    misleading_codes : of its warnings that say that a value means nothing; a `Scorer` gives NaN
    extra, modules : the extra that it needs, and the top-level modules that show it installed
    memory_bytes : what each job needs for it, so that the job count fits memory. A model that
        the metric loads itself counts; of a `SharedModel`, only the working memory does.
    open_ended : it reports keys that it cannot declare; their numbers become measures
    empty_when_absent : a case of its kind that lacks a need gets ``{}`` instead of nothing
    """

    name: str = ""
    version: str | None = None
    revision_of_findings: int = 0
    needs: Sequence[str] = ("audio",)
    reads: Sequence[str] | None = None
    measures: Sequence[Measure] = ()
    codes: Sequence[str] | None = None
    misleading_codes: Sequence[str] = ()
    extra: str = ""
    modules: Sequence[str] = ()
    memory_bytes: int = 0
    open_ended: bool = False
    empty_when_absent: bool = False

    def measure(self, case: Case) -> Iterable[Evidence] | Mapping[str, Any]:
        """Yield evidence for one case, or return ``{path: value}``.

        A declared measure that is left out is inapplicable to the case. One that applies but
        cannot be measured must be `Missing`, so that a gate on it fails.
        """
        raise NotImplementedError

    def covers(self, case: Case) -> bool:
        """Return whether a case is of this metric's kind, whatever else it lacks."""
        return not self.needs or self.needs[0] in case

    def absent_needs(self, case: Case) -> list[str]:
        """Return the needed fields that a case lacks."""
        return [name for name in self.needs if name not in case]

    def why_absent(self, case: Case, path: str) -> str | None:
        """Return why a gate fails on a case that has no such measure; None if it does not apply."""
        return None

    def named_instances(self, case: Case) -> Iterable[str]:
        """Return the measures that a case names itself, which a ``*`` asks of every other too."""
        return ()

    def runs_by_default(self, case: Case) -> bool:
        """For a default metric: return False where this case should need it to be named."""
        return True

    def reads_sides_apart(self) -> bool:
        """Return True if its options take the candidate and its reference from one file's parts."""
        return False

    def check(self, cases: Sequence[Case]) -> None:
        """Raise a `MusicEvalError` if the run cannot work. Called first; keep it light."""
        for module in self.modules:
            check_installed(module, self.extra, f'metric "{self.name}"')

    def identity(self) -> Mapping[str, str]:
        """Return what moves a number besides the options: a checkpoint or calibration hash."""
        return {}

    def provenance(self) -> Mapping[str, Any]:
        """Return facts for the report that are no part of the signature: licences, packages."""
        return {}

    @classmethod
    def declared_options(cls) -> dict[str, Option[Any]]:
        """Return the options by name, in the order written."""
        return dict(_options_of(cls.__mro__))

    @property
    def option_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared_options()}

    def with_options(self: M, **options: object) -> M:
        """Return a copy with these options checked and set."""
        declared = self.declared_options()
        configured = copy.copy(self)
        for name in list(vars(configured)):  # what was derived under the old options is stale
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(configured)[name]
        for name, value in options.items():
            if name not in declared:
                hint = suggestion(name, declared) or f"; it has {', '.join(declared) or 'none'}"
                raise UsageError(f'metric "{self.name}" has no option {quoted(name)}{hint}')
            setattr(configured, name, declared[name].parse(value, f"{self.name}.{name}"))
        return configured

    @cached_property
    def measures_by_path(self) -> dict[str, Measure]:
        return {measure.path: measure for measure in self.measures}

    def declaration(self, path: str) -> Measure | None:
        """Return the measure that declares a path, itself or through its open part."""
        if path in self.measures_by_path and not self.measures_by_path[path].is_open:
            return self.measures_by_path[path]
        return open_declaration(path, self.measures)

    @property
    def declared_reads(self) -> tuple[str, ...] | None:
        """`needs` and `reads` together; None if anything may matter."""
        return None if self.reads is None else tuple(map(str, (*self.needs, *self.reads)))

    @cached_property
    def signature(self) -> str:
        """``name|option:value|…|version:V``: all that can move a number."""
        declared = self.declared_options()
        parts = {
            **{k: v for k, v in sorted(self.option_values.items()) if declared[k].in_signature},
            **self.identity(),
            "version": self.version,
        }
        return "|".join([self.name, *(f"{k}:{_signature_text(v)}" for k, v in parts.items())])


def _signature_text(value: object) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    text = repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return text.replace("%", "%25").replace("|", "%7C")


def _signature_parts(signature: str) -> dict[str, str]:
    """Return a signature's settings by name, so that two can be told apart in words."""
    return dict(part.partition(":")[::2] for part in signature.split("|")[1:])


def signature_differences(first: str, second: str) -> str:
    """Return the settings in which two signatures differ, in words."""
    one, other = _signature_parts(first), _signature_parts(second)
    return "; ".join(
        f"{key} is {one.get(key, 'unset')} against {other.get(key, 'unset')}"
        for key in {**one, **other}
        if one.get(key) != other.get(key)
    )


def _is_declared(name: object, metric: Metric, *, in_reads: bool) -> bool:
    if isinstance(name, Field) or not isinstance(name, str):
        return isinstance(name, Field)
    if in_reads and name.startswith("expectations."):
        return True
    own = {item for item in (*metric.needs, *(metric.reads or ())) if isinstance(item, Field)}
    return (name.removesuffix(NAME) if in_reads else name) in own.union(builtin_fields())


def declaration_faults(metric: Metric) -> list[str]:
    """Return what is wrong with a metric's declarations; empty when it may be run."""
    faults = []
    if not isinstance(metric.name, str) or not re.fullmatch(r"[\w/-]+", metric.name):
        faults.append("its name must be letters, digits, _, - or /")
    if type(metric).measure is Metric.measure:
        faults.append("it has no measure(case) method")
    for attribute in ("needs", "reads"):
        names = getattr(metric, attribute) or ()
        if isinstance(names, str):
            faults.append(f'{attribute} must be a tuple, such as ("{names}",)')
        else:
            faults += [
                f"{attribute} names no built-in field: {quoted(name)}; declare a Field for it"
                for name in names
                if not _is_declared(name, metric, in_reads=attribute == "reads")
            ]
    declared: object = metric.measures
    if not isinstance(declared, Sequence) or not all(isinstance(m, Measure) for m in declared):
        return [*faults, "measures must be a tuple of Measure"]
    paths = [measure.path for measure in metric.measures]
    parents = {path[:at] for path in paths for at, mark in enumerate(path) if mark == "."}
    if len(set(paths)) < len(paths):
        faults += [
            f"{quoted(p)} is declared twice" for p in sorted(set(paths)) if paths.count(p) > 1
        ]
    faults += [f"{quoted(p)} is both a measure and a group" for p in paths if p in parents]
    for measure in metric.measures:
        if set(OPEN_PART.sub("", measure.path, count=1)) & set("{}"):
            faults.append(f"{quoted(measure.path)} may have one open part, such as {{stem}}")
        if measure.type not in TYPE_NAMES:
            faults.append(f"{quoted(measure.path)} must be float, int, bool, str, list or object")
        if measure.direction not in ("higher", "lower", "neither"):
            faults.append(f"{quoted(measure.path)} must have direction higher, lower or neither")
    return faults
