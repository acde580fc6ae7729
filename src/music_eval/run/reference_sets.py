"""``--reference-set``: what each set metric compares with, and the hash that stands for it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, UsageError
from music_eval.core.evidence import Finding
from music_eval.core.manifest import case_error
from music_eval.core.metric import Metric
from music_eval.core.set_metric import Features, SetMetric
from music_eval.core.text import StrPath, refuse_empty_path
from music_eval.run.catalog import Catalog
from music_eval.run.inputs import data_sha256, fields_read, identify_inputs
from music_eval.run.sources import gather_cases


@dataclass(frozen=True)
class ReferenceSet:
    """Either features that were `stored`, or `cases` that have yet to be measured."""

    sha256: str
    stored: Features | None = None
    cases: Sequence[Case] = ()
    findings: Sequence[Finding] = ()


def _case_sha256(case: Case, extractor: Metric) -> str:
    """Return a hash of what is read of a case, whatever its files are called."""
    inputs, read = identify_inputs(case, [extractor]), fields_read(extractor, case)
    if absent := extractor.absent_needs(case):
        raise case_error(case, f'has no "{absent[0]}", which a reference set needs')
    for address, fault in inputs.faults.items():
        if address.partition(".")[0] in read:
            raise case_error(case, f"{fault}, in the reference set")
    files = [f["sha256"] for name, f in inputs.files.items() if name.partition(".")[0] in read]
    with_files = set(case.files().values())
    digest = data_sha256([files, [(n, case[n]) for n in sorted(read) if n not in with_files]])
    if digest is None or None in files:
        raise case_error(case, "cannot be hashed, as a reference set must; give files or arrays")
    return digest


def stored_sha256(stored: Features) -> str:
    """Return the hash of stored features. If they name their files, it is that of those files."""
    if not stored.sha256s or None in stored.sha256s:
        return str(data_sha256([stored.vectors, stored.statistics]))
    files = {
        re.sub(r"#\d+$", "", name): own
        for name, own in zip(stored.ids, stored.sha256s, strict=True)
    }
    return str(data_sha256(sorted(str(data_sha256([[own], []])) for own in files.values())))


def _of_metric(
    metric: SetMetric, source: Any, catalog: Catalog, output: StrPath | None
) -> ReferenceSet:
    content = metric.read_reference_set(source)
    if isinstance(content, Features):
        return ReferenceSet(stored_sha256(content), content, findings=content.findings)
    found, extractor = gather_cases(content, None, catalog, output), metric.extractor()
    if not found.cases:
        raise InputError("the reference set is empty")
    digests, errors = [], []
    for case in found.cases:
        try:
            digests.append(_case_sha256(case, extractor))
        except InputError as error:
            errors.append(error)
    if errors:
        raise InputErrors(errors)
    return ReferenceSet(str(data_sha256(sorted(digests))), None, found.cases, found.all_findings())


def _real_paths(case: Case, extractor: Metric) -> tuple[str, ...]:
    paths = (case.path(name) for name in case.files() if name.partition(".")[0] in extractor.needs)
    return tuple(os.path.realpath(path) for path in paths if path)


def overlap_findings(
    cases: Sequence[Case], sets: Mapping[str, ReferenceSet], metrics: Mapping[str, Metric]
) -> Iterator[Finding]:
    """Warn of files that are in the reference set too, as when its folder lies in the run's."""
    for name, reference in sets.items():
        theirs = {_real_paths(case, metrics[name]) for case in reference.cases} - {()}
        if theirs and (both := [c.id for c in cases if _real_paths(c, metrics[name]) in theirs]):
            message = (
                f"{len(both)} of {len(cases)} case(s) are files of the reference set, such as "
                f"{both[0]}, and so bring the run nearer to it; keep the two apart"
            )
            yield Finding("in_reference_set", "warning", message, name)


def reference_sets(
    source: Any, metrics: Mapping[str, Metric], catalog: Catalog, output: StrPath | None
) -> dict[str, ReferenceSet]:
    """Return the reference set of each metric that needs one; refuse one that none needs."""
    users = [m for m in metrics.values() if isinstance(m, SetMetric) and m.needs_reference_set]
    if source is None and users:
        raise UsageError(f'metric "{users[0].name}" compares with a set; give --reference-set PATH')
    if source is not None and not users:
        raise UsageError("no metric of this run uses --reference-set; name one with --metrics")
    if isinstance(source, str | os.PathLike):
        refuse_empty_path(source)
        if not os.path.exists(source):
            raise InputError("no such reference set", source)
    return {metric.name: _of_metric(metric, source, catalog, output) for metric in users}
