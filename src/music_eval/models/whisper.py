"""OpenAI's Whisper (Radford et al., 2022), for the words of a whole song."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from music_eval.dsp.resample import read_mono
from music_eval.formats.audio import Audio
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.runtime import load_strictly, quiet_transformers
from music_eval.models.windows import is_silent

RATE_HZ = 16_000


@dataclass(frozen=True)
class Segment:
    start_seconds: float
    end_seconds: float
    text: str


class Whisper:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        transformers = quiet_transformers()
        self.model = load_strictly(transformers.WhisperForConditionalGeneration, checkpoint, device)
        with loading(checkpoint.path):
            self.processor = transformers.WhisperProcessor.from_pretrained(checkpoint.path)
        self.device = device

    def transcribe(self, audio: Audio, language: str | None) -> list[Segment]:
        """Decode all of the audio greedily. Words placed on silence are dropped."""
        samples = read_mono(audio, RATE_HZ)
        if is_silent(samples):
            return []
        # By default the extractor would cut at 30 s.
        padding = "longest" if len(samples) > 30 * RATE_HZ else "max_length"
        inputs = self.processor.feature_extractor(
            samples,
            sampling_rate=RATE_HZ,
            truncation=False,
            padding=padding,
            return_attention_mask=True,
            return_tensors="pt",
        )
        multilingual = getattr(self.model.generation_config, "is_multilingual", True)
        found = self.model.generate(
            **inputs.to(self.device),
            **({"language": language, "task": "transcribe"} if multilingual else {}),
            temperature=0.0,
            num_beams=1,
            condition_on_prev_tokens=False,
            no_speech_threshold=0.6,
            logprob_threshold=-1.0,
            return_timestamps=True,
            return_segments=True,
        )
        decode = self.processor.tokenizer.decode
        segments = [
            Segment(
                float(part["start"]),
                float(part["end"]),
                decode(part["tokens"], skip_special_tokens=True).strip(),
            )
            for part in found["segments"][0]
        ]
        return [
            s
            for s in segments
            if not is_silent(samples[int(s.start_seconds * RATE_HZ) : int(s.end_seconds * RATE_HZ)])
        ]


load_whisper = lru_cache(maxsize=1)(Whisper)
