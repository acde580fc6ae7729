"""Whether two runs decoded their audio with the same programs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import PurePath

from music_eval.reports.record import ReportRecord

# One run has few kinds of file, and one decoder for each.
_CASES_READ = 500


def _by_extension(report: ReportRecord) -> dict[str, str]:
    return {
        PurePath(file["path"] or "").suffix.lower(): file["decoder"]
        for result in itertools.islice(report.results, _CASES_READ)
        for file in result.get("inputs", {}).values()
        if "decoder" in file
    }


def decoder_warnings(baseline: ReportRecord, candidate: ReportRecord) -> Iterator[str]:
    """Yield a sentence for each kind of file that the two runs decoded with other programs."""
    new = _by_extension(candidate)
    for extension, decoder in _by_extension(baseline).items():
        if new.get(extension, decoder) != decoder:
            yield (
                f"the baseline decoded {extension} files with {decoder} and the candidate with "
                f"{new[extension]}, so their lengths and edges may differ though the audio does not"
            )
