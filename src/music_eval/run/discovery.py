"""Files and folders as cases. Every file ends up in a case, or skipped with a reason."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, UsageError
from music_eval.core.evidence import Finding
from music_eval.core.files import relative_path
from music_eval.core.kind import FoundFile, References, Skipped
from music_eval.core.manifest import checked_case, read_manifest
from music_eval.core.text import StrPath, is_path, refuse_empty_path
from music_eval.io.datasets.places import RemoteFile, expanded, is_remote, remote_files
from music_eval.io.folders import is_audio_file, list_files, list_folder
from music_eval.io.take_folders import MANIFEST, REPEATS, is_take_folder
from music_eval.run.catalog import Catalog


@dataclass
class Gathered:
    """Cases, and what else a command knows of them. `evaluate` takes one as its source.

    Attributes
    ----------
    cases : as `Case` objects, or as dicts with a manifest line's fields
    skipped : the files that were passed over; each one that is `suspect` draws a warning
    findings : about the whole run
    apart_by : a label whose values, such as different systems, no summary pools
    unscored : how many rows could not even become cases, and why. They count as missing.
    given : a kind's name → what its `tables` are to be given
    """

    cases: list[Any] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    apart_by: str | None = None
    unscored: tuple[int, str] = (0, "")
    given: Mapping[str, Any] = field(default_factory=dict)

    def all_findings(self) -> list[Finding]:
        suspects = (item for item in self.skipped if item.suspect)
        return [*self.findings, *(Finding("skipped", "warning", str(item)) for item in suspects)]


def _files_at(given: StrPath, output: StrPath | None, found: Gathered) -> list[FoundFile]:
    refuse_empty_path(given)
    if is_remote(given):
        return list(remote_files(str(given)))
    path = Path(given)
    if not path.is_dir():
        return [FoundFile(path, path.name)]
    names, skipped = list_folder(path, output)
    found.skipped += skipped
    return [FoundFile(path / name, name, path) for name in names]


def _references(reference: Any, output: StrPath | None, found: Gathered) -> References | None:
    if not is_path(reference):
        return None if reference is None else References(reference)
    if is_remote(reference):
        raise UsageError("--reference must be a local file or folder")
    files = _files_at(reference, output, found)
    if not os.path.exists(reference):
        raise InputError("no such reference file or folder", reference)
    return References(reference, files, os.path.isdir(reference))


def _case(record: Any, catalog: Catalog) -> Case:
    written = {k: v.as_posix() if isinstance(v, Path) else v for k, v in record.items()}
    case = checked_case(written, catalog.declarations)
    # A file's name keeps the blanks that an id would lose.
    return case if case.id == record["id"] else replace(case, id=record["id"])


def _manifest_cases(files: Sequence[FoundFile], reference: Any, catalog: Catalog) -> list[Case]:
    if remote := [file.path.name for file in files if isinstance(file, RemoteFile)]:
        raise InputError("is remote, and is not named as audio, Parquet or a tar shard", remote[0])
    if absent := [file.path for file in files if not os.path.exists(file.path)]:
        raise InputError("no such file or folder", absent[0])
    if reference is not None:
        raise UsageError("a manifest names its own references; drop --reference")
    known, check = catalog.declarations, catalog.expectation_faults
    return [case for file in files for case in read_manifest(file.path, known, check)]


def _offered_to_kinds(
    paths: Sequence[StrPath], reference: Any, catalog: Catalog, output: StrPath | None
) -> Gathered:
    """Offer the files to each kind in turn. Named files that no kind takes are manifests."""
    found = Gathered()
    listed = [file for path in paths for file in _files_at(path, output, found)]
    files = list({file.path: file for file in listed}.values())
    references = _references(reference, output, found)
    taken: set[Path | None] = set()
    for kind in catalog.declarations.kinds:
        offered = [f for f in files if kind.reads_remote or not isinstance(f, RemoteFile)]
        for item in kind.discover(offered, references):
            if isinstance(item, Finding):
                found.findings.append(item)
            elif isinstance(item, Skipped):
                found.skipped.append(item)
                taken.add(item.path)
            else:
                found.cases.append(case := _case(item, catalog))
                taken.update(map(case.holder, case.files()))
        files = [file for file in files if file.path not in taken]
        if references and references.is_folder:
            rest = [file for file in references.files if file.path not in taken]
            references = replace(references, files=rest)

    used = {file.folder for file in listed if file.path in taken}
    for folder in (Path(path) for path in paths if os.path.isdir(path)):
        if folder not in used and not any(folder in Path(p or "").parents for p in taken):
            kinds = " or ".join(k.name for k in catalog.declarations.kinds[::-1] if k.has_files)
            raise InputError(f"holds no {kinds} files", folder)
    named = [file for file in files if file.folder is None]
    if not (found.cases or named) and (why := [s for s in found.skipped if s.path in taken]):
        raise InputError(f"there is nothing to evaluate: {why[0].reason}", why[0].path)
    if not found.cases:
        return Gathered(_manifest_cases(named, reference, catalog))
    if named:
        raise InputError("is of no kind that can be evaluated beside the others", named[0].path)
    found.skipped += [Skipped(file.path, "this type of file is not evaluated") for file in files]
    if references and references.is_folder:
        found.skipped += [Skipped(file.path, "no case pairs with it") for file in references.files]
    return found


def _subject_file(case: Case) -> Path:
    return case.holder(next(iter(case.files()), "")) or Path()


def _paired_as(take: Case, bare: Case | None) -> Case:
    """Return a take with the files, such as a reference, that its bare audio was paired with."""
    if bare is None:
        return take
    paths = {name: bare.path(name) for name in list(bare.files())[1:]}
    return take.with_fields(
        **{name: relative_path(p, take.folder) if p else bare[name] for name, p in paths.items()}
    )


def _add_takes(
    found: Gathered, folder: Path, prefix: str, catalog: Catalog, output: StrPath | None
) -> None:
    """Read takes through their manifest, without which their requests and seeds go unchecked."""
    takes = _manifest_cases([FoundFile(folder / MANIFEST, MANIFEST)], None, catalog)
    held = (take.holder(address) for take in takes for address in take.files())
    listed = {os.path.realpath(path) for path in held if path}
    bare, others = {}, []
    for case in found.cases:
        file = _subject_file(case)
        # A reference that no take answers to stays, as a case that fails.
        is_known = file.exists() or os.path.realpath(file) in listed
        if not case.manifest and (folder if is_known else folder / REPEATS) in file.parents:
            bare[os.path.realpath(file)] = case
        else:
            others.append(case)
    paired = (_paired_as(own, bare.get(os.path.realpath(_subject_file(own)))) for own in takes)
    found.cases = others + [replace(take, id=prefix + take.id) for take in paired]
    found.skipped = [item for item in found.skipped if folder not in item.path.parents] + [
        Skipped(folder / name, f"{MANIFEST} does not name it", suspect=True)
        for name in list_files(folder, is_audio_file, output=output, skipped=[])
        if os.path.realpath(folder / name) not in listed and not name.startswith(f"{REPEATS}/")
    ]


def cases_at(
    paths: Sequence[StrPath], reference: Any, catalog: Catalog, output: StrPath | None
) -> Gathered:
    """Return the cases in manifests, files and folders."""
    paths = [own for path in paths for own in (expanded(path) if isinstance(path, str) else [path])]
    folders = dict.fromkeys(Path(path) for path in paths if is_take_folder(path))
    rest = [path for path in paths if reference is not None or Path(path) not in folders]
    found = _offered_to_kinds(rest, reference, catalog, output) if rest else Gathered()
    for folder in folders:
        prefix = f"{folder.as_posix()}/" * (len(set(map(Path, paths))) > 1)
        _add_takes(found, folder, prefix, catalog, output)
    return found
