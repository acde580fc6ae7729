"""OpenAI's Whisper (Radford et al., 2022), for the words of a whole song."""

from __future__ import annotations

from typing import Any

from music_eval.core.errors import Unmeasurable, quoted
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.runtime import load_strictly, quiet_transformers
from music_eval.models.transcripts import RATE_HZ, Language, Segment
from music_eval.models.windows import Clip

# Where a checkpoint lacks a language, or has it under another code.
_NEAREST = {"yue": "zh", "jv": "jw"}


class Whisper:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        transformers = quiet_transformers()
        self.model = load_strictly(transformers.WhisperForConditionalGeneration, checkpoint, device)
        with loading(checkpoint.path):
            self.processor = transformers.WhisperProcessor.from_pretrained(checkpoint.path)
        self.device = device

    def _prompt(self, language: Language) -> dict[str, object]:
        from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

        settings = self.model.generation_config
        if not getattr(settings, "is_multilingual", True):
            return {}
        code = TO_LANGUAGE_CODE.get(language.code, language.code)
        known = getattr(settings, "lang_to_id", {})
        chosen = next((c for c in (code, _NEAREST.get(code)) if f"<|{c}|>" in known), None)
        if language.declared and not chosen:
            raise Unmeasurable(
                f"Whisper knows no language {quoted(language.code)}; give a tag such as en or "
                'zh-CN, or leave "language" out to take it from the lyrics'
            )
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
            **inputs.to(self.device),
            **self._prompt(language),
            temperature=0.0,
            num_beams=1,
            condition_on_prev_tokens=False,
            no_speech_threshold=0.6,
            logprob_threshold=-1.0,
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
