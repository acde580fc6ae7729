"""Whisper with 8-bit weights on a CPU, through CTranslate2 and faster-whisper."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

from music_eval.core.extras import require
from music_eval.core.files import make_folder
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.downloads import weights_folder
from music_eval.models.transcripts import RATE_HZ, Language, Segment
from music_eval.models.whisper import LEAST_LOG_PROBABILITY, NO_SPEECH, known_language
from music_eval.models.windows import Clip

EXTRA, NEEDED_BY = "lyrics-int8", "precision=int8"
# CTranslate2 ends a window's text at half of Whisper's 448 positions, as OpenAI does.
_MOST_TOKENS = 224


def converted(checkpoint: Checkpoint) -> Path:
    """Return the checkpoint in CTranslate2's format, which is made once for each machine."""
    place = make_folder(weights_folder(EXTRA, NEEDED_BY)) / f"{checkpoint.sha256[:16]}-int8-v1"
    if place.exists():
        return place
    print(f"music-eval: converting Whisper to 8 bits, in {place}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(dir=place.parent) as scratch:
        draft = Path(scratch, "model")
        # A process of its own gives back the memory, which is several times the model's.
        command = [sys.executable, "-m", "ctranslate2.converters.transformers"]
        command += ["--model", str(checkpoint.path), "--output_dir", str(draft)]
        command += ["--quantization", "int8"]
        command += ["--copy_files", "tokenizer.json", "preprocessor_config.json"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise ValueError(f"CTranslate2 cannot convert it: {done.stderr.strip()[-300:]}")
        with contextlib.suppress(OSError):  # another run was quicker
            draft.rename(place)
    return place


class Int8Whisper:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._library = require("faster_whisper", EXTRA, NEEDED_BY)
        with loading(checkpoint.path):
            self._folder = converted(checkpoint)
            settings = json.loads((checkpoint.path / "generation_config.json").read_bytes())
        self._languages = settings.get("lang_to_id", {})

    @cached_property
    def _model(self) -> Any:
        """Loaded at the first song, since its threads would not survive a fork."""
        import torch

        with loading(self._folder):
            return self._library.WhisperModel(
                str(self._folder), "cpu", compute_type="int8", cpu_threads=torch.get_num_threads()
            )

    def segments(self, samples: Clip, language: Language) -> list[Segment]:
        """Decode all of the audio greedily, with the settings of `Whisper`."""
        found, _ = self._model.transcribe(
            samples,
            language=known_language(language, self._languages) if self._languages else "en",
            beam_size=1,
            temperature=0.0,
            condition_on_previous_text=False,
            no_speech_threshold=NO_SPEECH,
            log_prob_threshold=LEAST_LOG_PROBABILITY,
        )
        parts, seconds = list(found), len(samples) / RATE_HZ
        tokens = Counter(part.seek for part in parts for _ in part.tokens)  # of each window
        return [
            Segment(p.start, min(p.end, seconds), p.text.strip(), tokens[p.seek] >= _MOST_TOKENS)
            for p in parts
        ]
