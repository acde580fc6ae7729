"""The user's say on which findings are warnings: ``--warn`` and ``--ignore``."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from music_eval.builtin import BUILTIN_METRICS
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.outcome import FindingData
from music_eval.run.finding_codes import BUILTIN_CODES


@dataclass(frozen=True)
class Levels:
    """Codes, bare or as ``source:code``, of notices to raise and of warnings to lower."""

    warn: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if both := self.warn & self.ignore:
            raise UsageError(f"{quoted(min(both))} is given to both warn and ignore; keep one")

    def check(self, plugins: Collection[str]) -> None:
        """Refuse a misspelt name, which would match nothing and leave the run green.

        Plugins do not declare their codes, so beside one only a known code that is written with
        other separators or capitals is sure to be a mistake.
        """
        sources = {"core", *BUILTIN_METRICS, *plugins}
        for name in sorted(self.warn | self.ignore):
            source, _, code = name.rpartition(":")
            if source in plugins:
                continue
            if source and source not in sources:
                hint = suggestion(source, sources)
                raise UsageError(f"{quoted(name)} names no known metric{hint}")
            is_respelt = code.lower().replace("-", "_").replace(" ", "_") in BUILTIN_CODES
            if code not in BUILTIN_CODES and (source or is_respelt or not plugins):
                longer = [known for known in BUILTIN_CODES if known.startswith(f"{code}_")]
                hint = suggestion(min(longer, default=code), BUILTIN_CODES)
                raise UsageError(
                    f"no finding has the code {quoted(code)}"
                    f"{hint or '; report.json gives the code of each finding'}"
                )

    def applied(self, finding: FindingData) -> FindingData:
        """Return a finding at the level asked for. A failure stays one."""
        if finding["severity"] == "failure":
            return finding
        moved = finding.copy()
        for name in (finding["code"], f"{finding['source']}:{finding['code']}"):
            if name in self.warn or name in self.ignore:
                moved["severity"] = "warning" if name in self.warn else "notice"
        return moved
