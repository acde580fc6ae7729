"""The user's say on which findings are warnings: ``--warn`` and ``--ignore``."""

from __future__ import annotations

from dataclasses import dataclass

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.outcome import FindingData
from music_eval.run.catalog import Catalog


@dataclass(frozen=True)
class Levels:
    """Codes, bare or as ``source:code``, of notices to raise and of warnings to lower."""

    warn: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if both := self.warn & self.ignore:
            raise UsageError(f"{quoted(min(both))} is given to both warn and ignore; keep one")

    def check(self, catalog: Catalog) -> None:
        """Refuse a misspelt name, which would match nothing and leave the run green.

        Beside a plugin that declares no codes, only a known code that is written with other
        separators or capitals is sure to be a mistake.
        """
        if not (names := sorted(self.warn | self.ignore)):
            return
        codes = catalog.finding_codes()
        known = {code for own in codes.values() for code in own or ()}
        for name in names:
            source, _, code = name.rpartition(":")
            if source and source not in codes:
                hint = suggestion(source, codes)
                raise UsageError(f"{quoted(name)} names no known metric{hint}")
            is_respelt = code.lower().replace("-", "_").replace(" ", "_") in known
            is_open = codes[source] is None if source else None in codes.values() and not is_respelt
            if code not in known and not is_open:
                longer = [own for own in known if own.startswith(f"{code}_")]
                hint = suggestion(min(longer, default=code), known)
                raise UsageError(
                    f"no finding has the code {quoted(code)}"
                    f"{hint or '; report.json gives the code of each finding'}"
                )

    def applied(self, finding: FindingData) -> FindingData:
        """Return a finding at the level asked for. A failure stays one.

        One that moves keeps its usual level, so that it can be put under other levels later.
        """
        if finding["severity"] == "failure":
            return finding
        moved, usual = finding.copy(), finding.get("usual_severity", finding["severity"])
        moved.pop("usual_severity", None)
        moved["severity"] = usual
        for name in (finding["code"], f"{finding['source']}:{finding['code']}"):
            if name in self.warn or name in self.ignore:
                moved["severity"] = "warning" if name in self.warn else "notice"
        if moved["severity"] != usual:
            moved["usual_severity"] = usual
        return moved
