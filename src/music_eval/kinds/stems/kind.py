"""Separated songs. `score-separation` pairs their folders by song and stem."""

from __future__ import annotations

from music_eval.core.kind import Kind
from music_eval.core.late import classes_in, late
from music_eval.kinds.stems.commands import ScoreSeparation


class StemCases(Kind):
    name = "stems"
    metrics = classes_in(".{}", "separation")
    summaries = {"separation": "separated stems against the true ones: SDR, SIR, SAR and SI-SDR"}
    defaults = {"separation": "stems"}
    probes = classes_in(".probes", "bleed missing_bands")
    codes = ("counted_as_other", "song_tag", "stem_absent")
    commands = (ScoreSeparation,)
    fields = late(".cases:FIELDS")
    missing_decoder = late(".cases:missing_decoder")
    tables = late(".tables:tables")
