"""The text and audio half of Qwen-Omni's processor, whose other half needs torchvision."""

from __future__ import annotations

import math
from typing import Any

_QWEN3_CHUNK_FRAMES = 100


def _halved(frames: int, times: int) -> int:
    """Return the length after convolutions of stride 2, which round up."""
    return math.ceil(frames / (1 << times))


class OmniAudioProcessor:
    """Turns prompts and clips into the inputs of Qwen2.5-Omni's or Qwen3-Omni's Thinker."""

    def __init__(self, transformers: Any, checkpoint: str, revision: str | None, kind: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint, revision=revision)
        self.feature_extractor = transformers.WhisperFeatureExtractor.from_pretrained(
            checkpoint, revision=revision
        )
        if not self.tokenizer.chat_template:
            stored = transformers.ProcessorMixin.get_processor_dict(checkpoint, revision=revision)
            self.tokenizer.chat_template = {**stored[0], **stored[1]}.get("chat_template")
        self.apply_chat_template = self.tokenizer.apply_chat_template
        self._is_qwen3 = kind.startswith("qwen3")
        usual_token = "<|audio_pad|>" if self._is_qwen3 else "<|AUDIO|>"
        self._audio_token = getattr(self.tokenizer, "audio_token", None) or usual_token
        self.max_audio_len = math.inf if self._is_qwen3 else None

    def audio_tokens(self, frames: int) -> int:
        """Return how many tokens the audio encoder makes of so many mel frames."""
        if not self._is_qwen3:
            return _halved(frames, 1) // 2  # a strided convolution, then pooling
        chunks, rest = divmod(frames, _QWEN3_CHUNK_FRAMES)
        return chunks * _halved(_QWEN3_CHUNK_FRAMES, 3) + _halved(rest, 3)

    def _features(self, audio: Any, sampling_rate: int) -> dict[str, Any]:
        fitting = (
            {"padding": True, "truncation": False} if self._is_qwen3 else {"padding": "max_length"}
        )
        found = self.feature_extractor(
            audio,
            sampling_rate=sampling_rate,
            return_attention_mask=True,
            return_tensors="pt",
            **fitting,
        )
        return {
            "input_features": found["input_features"],
            "feature_attention_mask": found["attention_mask"],
        }

    def __call__(
        self,
        text: list[str],
        text_kwargs: dict[str, Any],
        return_tensors: str,
        audio: Any = None,
        sampling_rate: int = 0,
    ) -> dict[str, Any]:
        features = self._features(audio, sampling_rate) if audio else {}
        if features:
            token = self._audio_token
            frames = iter(features["feature_attention_mask"].sum(-1).tolist())
            text = [
                t.replace(token, token * self.audio_tokens(next(frames)), 1) if token in t else t
                for t in text
            ]
        return {**self.tokenizer(text, return_tensors=return_tensors, **text_kwargs), **features}
