"""The user's say on which findings are warnings: ``--warn`` and ``--ignore``."""

from __future__ import annotations

from dataclasses import dataclass

from music_eval.core.errors import UsageError, quoted
from music_eval.core.outcome import FindingData


@dataclass(frozen=True)
class Levels:
    """Codes, bare or as ``source:code``, of notices to raise and of warnings to lower."""

    warn: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if both := self.warn & self.ignore:
            raise UsageError(f"{quoted(min(both))} is given to both warn and ignore; keep one")

    def applied(self, finding: FindingData) -> FindingData:
        """Return a finding at the level asked for. A failure stays one."""
        if finding["severity"] == "failure":
            return finding
        moved = finding.copy()
        for name in (finding["code"], f"{finding['source']}:{finding['code']}"):
            if name in self.warn or name in self.ignore:
                moved["severity"] = "warning" if name in self.warn else "notice"
        return moved
