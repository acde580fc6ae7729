"""`calibrate_charts`: from a folder of human charts to one calibration file."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from music_eval.core.errors import InputError, UsageError, quoted, suggestion, warn
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath, is_path, refuse_empty_path
from music_eval.core.wording import counted
from music_eval.kinds.charts.calibration import Calibration, fit_calibration
from music_eval.kinds.charts.commands import CalibrateCharts
from music_eval.kinds.charts.readers.chart import Chart
from music_eval.kinds.charts.readers.folders import ChartFile, chart_files
from music_eval.kinds.charts.readers.reading import chart_parts, song_name
from music_eval.run.progress import with_progress

_FEW_SONGS = 20


def _without(files: list[ChartFile], exclude: Iterable[str]) -> list[ChartFile]:
    songs: dict[str, set[str]] = {}  # by their names, with and without their folders
    for file in files:
        for name in (file.song, PurePosixPath(file.song).name):
            songs.setdefault(name, set()).add(file.song)
    left_out: set[str] = set()
    for item in exclude:
        if Path(item).is_dir():
            names = {PurePosixPath(file.song).name for file in chart_files(Path(item))}
        else:
            names = {item.casefold(), song_name(Path(item).name)}
            names.update(name for name in songs if fnmatch.fnmatchcase(name, item.casefold()))
            if names.isdisjoint(songs):
                hint = suggestion(item, (file.song for file in files))
                raise UsageError(f"cannot exclude {quoted(item)}: no song has that name{hint}")
        left_out.update(song for name in names for song in songs.get(name, ()))
    return [file for file in files if file.song not in left_out]


def _usable(file: ChartFile) -> Iterator[Chart]:
    """Yield a file's charts. A fault in one course costs no other."""
    try:
        parts = chart_parts(file.path)
    except InputError as error:
        warn(f"left out: {error}")
        return
    for part in parts:
        try:
            chart = part.chart()
        except InputError as error:
            warn(f"left out the {part.course} course: {error}")
            continue
        if chart.course and chart.bpm and len(chart):
            yield chart
        else:
            warn(f"left out: {file.path}: a chart needs a course, a tempo and hits")


@takes(CalibrateCharts)
def calibrate_charts(
    folders: StrPath | Iterable[StrPath],
    *,
    exclude: Iterable[str] = (),
    output: StrPath | None = None,
    in_sample: bool = False,
    single_tempo: bool = False,
    progress: bool = False,
    config: StrPath | bool | None = None,
) -> Calibration:
    """Fit a calibration to human charts. An unreadable chart is left out, with a warning.

    Parameters
    ----------
    folders : where the charts are; each file and course counts once
    exclude : songs to leave out: names, shell patterns, or folders of charts to be judged
    output : the file to write; by default nothing is written
    in_sample, single_tempo : see `fit_calibration`
    progress : show a bar on stderr
    config : a project file, as for `evaluate`

    Returns
    -------
    The `Calibration`.

    Raises
    ------
    InputError : if a folder is missing, or no chart can be read
    """
    listed = []
    for folder in [folders] if is_path(folders) else folders:
        refuse_empty_path(folder)
        listed += chart_files(Path(folder))
    files = _without(listed, map(os.fspath, [exclude] if is_path(exclude) else exclude))
    shown = with_progress(iter(files), len(files), show=progress)
    charts = ((file.song, chart) for file in shown for chart in _usable(file))
    calibration = fit_calibration(charts, in_sample=in_sample, single_tempo=single_tempo)
    for course, entry in calibration.courses.items():
        if entry["n_songs"] < _FEW_SONGS:
            warn(f"{course} has only {counted(entry['n_songs'], 'song')}, so its bands are rough")
    if output is not None:
        calibration.write(output)
    return calibration
