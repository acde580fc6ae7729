"""Audio encoders for `embed`. Each is a metric, so it shares the runner and its cache."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Value
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.registry import Registry, ours
from music_eval.kinds.audio.learned.audiobox_aesthetics import AudioboxModel
from music_eval.kinds.audio.learned.base import LearnedMetric
from music_eval.kinds.audio.learned.clap_alignment import ClapModel
from music_eval.kinds.audio.learned.muq_mulan_alignment import MuqModel
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.models.windows import Clip, Windows, run_on_windows


class Encoder(Metric):
    """Subclass this, set `name`, `version` and `rate_hz`, and write `embed`."""

    reads: Sequence[str] | None = ()
    rate_hz = 16_000
    measures = (
        Measure("vectors", "one for the clip, or one a window", type=list, title="Vectors"),
    )

    pooling = Option(
        "mean",
        "one vector a clip, weighted by duration, or one per 10 s window",
        choices=("mean", "window"),
    )

    def embed(self, clips: Sequence[Clip]) -> Any:
        """Return an array of shape (clips, dimensions) for mono clips of up to 10 s."""
        raise NotImplementedError

    def embedded_windows(self, case: Case) -> Windows:
        return run_on_windows(measurable_audio(case), self.embed, self.rate_hz)

    def measure(self, case: Case) -> Iterator[Evidence]:
        windows = self.embedded_windows(case)
        kept = windows.outputs[windows.counted]
        yield Value("vectors", [windows.mean(windows.outputs)] if self.pooling == "mean" else kept)


class _LearnedEncoder(LearnedMetric, Encoder):
    model: Any

    def embed(self, clips: Sequence[Clip]) -> Any:
        return np.array(self.model().run("audio", clips))

    def embedded_windows(self, case: Case) -> Windows:
        return self.shared_windows(case, self.model(), "audio")


class ClapEncoder(ClapModel, _LearnedEncoder):
    name = "clap"


class MuqEncoder(MuqModel, _LearnedEncoder):
    name = "muq"


class AudioboxEncoder(AudioboxModel, _LearnedEncoder):
    name = "audiobox"


def encoder_registry() -> Registry:
    fadtk = "music_eval.kinds.audio.sets.fadtk_encoders"
    builtins = {
        "audiobox": f"{__name__}:AudioboxEncoder",
        "clap": f"{__name__}:ClapEncoder",
        "muq": f"{__name__}:MuqEncoder",
        "fadtk-vggish": f"{fadtk}:FadtkVggish",
        "fadtk-clap-laion-music": f"{fadtk}:FadtkClapLaionMusic",
        "fadtk-clap-laion-audio": f"{fadtk}:FadtkClapLaionAudio",
    }
    return Registry("encoder", ours(builtins), "music_eval.encoders")
