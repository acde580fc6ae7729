"""OpenAI's Whisper (Radford et al., 2022), for the words of a whole song."""

from __future__ import annotations

import copy
import functools
from collections.abc import Collection
from typing import Any

from music_eval.core.errors import Unmeasurable, quoted
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.runtime import quiet_transformers, whole_model
from music_eval.models.transcripts import RATE_HZ, Language, Segment
from music_eval.models.windows import Clip

# Where a checkpoint lacks a language, or has it under another code.
_NEAREST = {"yue": "zh", "jv": "jw"}
# OpenAI's limits, past which a window counts as holding no speech.
NO_SPEECH, LEAST_LOG_PROBABILITY = 0.6, -1.0


def known_language(language: Language, known: Collection[str]) -> str | None:
    """Return Whisper's code for a language, or None if it is to find the language itself."""
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    code = TO_LANGUAGE_CODE.get(language.code, language.code)
    chosen = next((c for c in (code, _NEAREST.get(code)) if f"<|{c}|>" in known), None)
    if language.declared and not chosen:
        raise Unmeasurable(
            f"Whisper knows no language {quoted(language.code)}; give a tag such as en or "
            'zh-CN, or leave "language" out to take it from the lyrics'
        )
    return chosen


def _encode_each_window_once(encoder: Any) -> None:
    """Transformers encodes a window again to ask if it holds speech, which doubles the work."""
    forward, last = encoder.forward, list[Any]()

    @functools.wraps(forward)  # `generate` reads the signature
    def remembering(input_features: Any, *arguments: Any, **options: Any) -> Any:
        if not (last and last[0].equal(input_features)):
            last[:] = input_features.clone(), forward(input_features, *arguments, **options)
        return copy.copy(last[1])

    encoder.forward = remembering


class Whisper:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        transformers = quiet_transformers()
        with loading(checkpoint.path):
            builder = transformers.WhisperForConditionalGeneration
            self.model = whole_model(builder, checkpoint.path, dtype=precision).to(device).eval()
            self.processor = transformers.WhisperProcessor.from_pretrained(checkpoint.path)
        _encode_each_window_once(self.model.get_encoder())
        self.device = device

    def _prompt(self, language: Language) -> dict[str, object]:
        settings = self.model.generation_config
        if not getattr(settings, "is_multilingual", True):
            return {}
        chosen = known_language(language, getattr(settings, "lang_to_id", {}))
        return {"language": chosen, "task": "transcribe"}

    def _hit_limit(self, window: Any) -> bool:
        tokens = window["sequences"] if isinstance(window, dict) else window
        most = min(self.model.generation_config.max_length, self.model.config.max_target_positions)
        return len(tokens) >= most and int(tokens[-1]) != self.processor.tokenizer.eos_token_id

    def segments(self, samples: Clip, language: Language) -> list[Segment]:
        """Decode all of the audio greedily."""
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
        found = self.model.generate(
            **inputs.to(self.device, self.model.dtype),
            **self._prompt(language),
            temperature=0.0,
            num_beams=1,
            condition_on_prev_tokens=False,
            no_speech_threshold=NO_SPEECH,
            logprob_threshold=LEAST_LOG_PROBABILITY,
            return_timestamps=True,
            return_segments=True,
        )
        decode = self.processor.tokenizer.decode
        return [
            Segment(
                float(part["start"]),
                float(part["end"]),
                decode(part["tokens"], skip_special_tokens=True).strip(),
                self._hit_limit(part["result"]),
            )
            for part in found["segments"][0]
        ]
