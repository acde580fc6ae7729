"""``--reference-set``: what each set metric compares with, and the hash that stands for it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, UsageError
from music_eval.core.evidence import Finding
from music_eval.core.manifest import case_error
from music_eval.core.metric import Metric
from music_eval.core.set_metric import Features, SetMetric, overlap_finding
from music_eval.core.text import StrPath, is_path, refuse_empty_path
from music_eval.io.datasets.places import expanded, is_remote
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
    members: frozenset[str] = frozenset()  # the hash of each clip, where that is known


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


def _file_members(stored: Features) -> list[str]:
    """Return what `_case_sha256` gives for each file that stored features name."""
    files = {
        re.sub(r"#\d+$", "", name): own
        for name, own in zip(stored.ids, stored.sha256s, strict=False)
    }
    return sorted(str(data_sha256([[own], []])) for own in files.values() if own)


def stored_sha256(stored: Features) -> str:
    """Return the hash of stored features. If they name their files, it is that of those files."""
    if not stored.sha256s or None in stored.sha256s:
        return str(data_sha256([stored.vectors, stored.statistics]))
    return str(data_sha256(_file_members(stored)))


def _of_metric(
    metric: SetMetric, source: Any, catalog: Catalog, output: StrPath | None
) -> ReferenceSet:
    content = metric.read_reference_set(source)
    if isinstance(content, Features):
        members = frozenset(_file_members(content))
        return ReferenceSet(stored_sha256(content), content, (), content.findings, members)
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
    whole = str(data_sha256(sorted(digests)))
    return ReferenceSet(whole, None, found.cases, found.all_findings(), frozenset(digests))


def _is_member(case: Case, extractor: Metric, members: frozenset[str]) -> bool:
    try:
        return bool(members) and _case_sha256(case, extractor) in members
    except InputError:  # the case itself will fail, and say why
        return False


def overlap_findings(
    cases: Sequence[Case], sets: Mapping[str, ReferenceSet], metrics: Mapping[str, Metric]
) -> Iterator[Finding]:
    """Warn of cases whose content is in the reference set too, whatever their files are called."""
    for name, reference in sets.items():
        metric = metrics[name]
        extractor = metric.extractor() if isinstance(metric, SetMetric) else metric
        if both := [case.id for case in cases if _is_member(case, extractor, reference.members)]:
            yield replace(overlap_finding(both, len(cases)), source=name)


def reference_sets(
    source: Any, metrics: Mapping[str, Metric], catalog: Catalog, output: StrPath | None
) -> dict[str, ReferenceSet]:
    """Return the reference set of each metric that needs one; refuse one that none needs."""
    users = [m for m in metrics.values() if isinstance(m, SetMetric) and m.needs_reference_set]
    if source is None and users:
        raise UsageError(f'metric "{users[0].name}" compares with a set; give --reference-set PATH')
    if source is not None and not users:
        raise UsageError("no metric of this run uses --reference-set; name one with --metrics")
    if is_path(source):
        refuse_empty_path(source)
        if not (is_remote(source) or os.path.exists(expanded(os.fspath(source))[0])):
            raise InputError("no such reference set", source)
    return {metric.name: _of_metric(metric, source, catalog, output) for metric in users}
