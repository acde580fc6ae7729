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
from music_eval.core.kind import FoundFile, References, Skipped
from music_eval.core.manifest import checked_case, read_manifest
from music_eval.core.text import StrPath, refuse_empty_path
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
    if not isinstance(reference, str | os.PathLike):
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


def _takes(folder: Path, catalog: Catalog, output: StrPath | None) -> Gathered:
    """Read takes through their manifest, without which their requests and seeds go unchecked."""
    cases = _manifest_cases([FoundFile(folder / MANIFEST, MANIFEST)], None, catalog)
    held = (case.holder(address) for case in cases for address in case.files())
    listed = {os.path.realpath(path) for path in held if path}
    return Gathered(
        cases,
        [
            Skipped(folder / name, f"{MANIFEST} does not name it", suspect=True)
            for name in list_files(folder, is_audio_file, output=output, skipped=[])
            if os.path.realpath(folder / name) not in listed and not name.startswith(f"{REPEATS}/")
        ],
    )


def cases_at(
    paths: Sequence[StrPath], reference: Any, catalog: Catalog, output: StrPath | None
) -> Gathered:
    """Offer the files to each kind in turn. Named files that no kind takes are manifests."""
    found = Gathered()
    paths = [own for path in paths for own in (expanded(path) if isinstance(path, str) else [path])]
    if reference is None and all(map(is_take_folder, paths)):
        for folder in (folders := dict.fromkeys(map(Path, paths))):
            takes = _takes(folder, catalog, output)
            prefix = f"{folder.as_posix()}/" * (len(folders) > 1)
            found.cases += [replace(case, id=prefix + case.id) for case in takes.cases]
            found.skipped += takes.skipped
        return found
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
