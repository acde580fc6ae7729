"""Replies from an audio-language model that Transformers runs on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from music_eval.core.extras import check_installed, require
from music_eval.dsp.resample import read_mono
from music_eval.models.checkpoints import loading
from music_eval.models.runtime import whole_model
from music_eval.qa.asking import Reply, Request, Responder

_EXTRA, _NEEDED_BY = "local-llm", "a local model"
_AUDIO_TOKEN = "<|AUDIO|>"


class _OmniAudioProcessor:
    """The text and audio half of Qwen2.5-Omni's processor, whose other half needs torchvision."""

    def __init__(self, transformers: Any, checkpoint: str, revision: str | None) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint, revision=revision)
        self.feature_extractor = transformers.WhisperFeatureExtractor.from_pretrained(
            checkpoint, revision=revision
        )
        if not self.tokenizer.chat_template:
            stored = transformers.ProcessorMixin.get_processor_dict(checkpoint, revision=revision)
            self.tokenizer.chat_template = {**stored[0], **stored[1]}.get("chat_template")
        self.apply_chat_template = self.tokenizer.apply_chat_template

    def __call__(
        self, text: list[str], audio: Any = None, sampling_rate: int = 0, **options: Any
    ) -> Any:
        features = {}
        if audio:
            found = self.feature_extractor(
                audio,
                sampling_rate=sampling_rate,
                padding="max_length",
                return_attention_mask=True,
                return_tensors="pt",
            )
            features = {
                "input_features": found["input_features"],
                "feature_attention_mask": found["attention_mask"],
            }
            # The encoder halves the frames twice: by a strided convolution, then by pooling.
            counts = iter((((found["attention_mask"].sum(-1) - 1) // 2 + 1) // 2).tolist())
            text = [
                t.replace(_AUDIO_TOKEN, _AUDIO_TOKEN * next(counts), 1) if _AUDIO_TOKEN in t else t
                for t in text
            ]
        return {**self.tokenizer(text, **options), **features}


class LocalModel(Responder):
    """Greedy decoding with Qwen2-Audio, Qwen2.5-Omni's Thinker, or a model that loads alike."""

    def __init__(
        self,
        checkpoint: str,
        *,
        revision: str | None = None,
        device_map: str = "auto",
        dtype: str = "auto",
        batch_size: int = 1,
    ) -> None:
        for module in ("torch", "transformers", "accelerate"):
            check_installed(module, _EXTRA, _NEEDED_BY)
        self.checkpoint, self.revision, self.device_map, self.dtype = (
            checkpoint,
            revision,
            device_map,
            dtype,
        )
        self.batch_size = batch_size
        self.settings = {"model": checkpoint, "revision": revision, "dtype": dtype}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        transformers = require("transformers", _EXTRA, _NEEDED_BY)
        with loading(self.checkpoint):
            kind = transformers.AutoConfig.from_pretrained(
                self.checkpoint, revision=self.revision
            ).model_type
            if kind.startswith("qwen2_5_omni"):
                builder = transformers.Qwen2_5OmniThinkerForConditionalGeneration
                processor = _OmniAudioProcessor(transformers, self.checkpoint, self.revision)
            else:
                builder = transformers.AutoModelForSeq2SeqLM
                processor = transformers.AutoProcessor.from_pretrained(
                    self.checkpoint, revision=self.revision
                )
            model = whole_model(
                builder,
                self.checkpoint,
                revision=self.revision,
                device_map=self.device_map,
                dtype=self.dtype,
            )
        processor.tokenizer.padding_side = "left"
        return model.eval(), processor

    def check(self) -> None:
        self._loaded  # noqa: B018

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        model, processor = self._loaded
        extractor, texts, clips, notes = processor.feature_extractor, [], [], []
        for request in requests:
            parts: list[dict[str, str]] = [{"type": "text", "text": request.prompt}]
            note = None
            if (audio := request.audio()) is not None:
                clips.append(read_mono(audio, extractor.sampling_rate))
                parts.insert(0, {"type": "audio", "audio": "clip"})
                if len(clips[-1]) > getattr(extractor, "n_samples", np.inf):
                    note = (
                        "the model heard only the first "
                        f"{extractor.n_samples / extractor.sampling_rate:g} s"
                    )
            system = [{"role": "system", "content": request.system}] if request.system else []
            messages = [*system, {"role": "user", "content": parts}]
            texts.append(
                processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            )
            notes.append(note)
        sound = {"audio": clips, "sampling_rate": extractor.sampling_rate} if clips else {}
        inputs = {
            name: value.to(model.device, model.dtype if value.is_floating_point() else value.dtype)
            for name, value in processor(
                text=texts, return_tensors="pt", padding=True, **sound
            ).items()
        }
        longest, padding = max(r.max_tokens for r in requests), processor.tokenizer.pad_token_id
        tokens = model.generate(
            **inputs, do_sample=False, max_new_tokens=longest, pad_token_id=padding
        )
        replies = processor.tokenizer.batch_decode(
            tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
        return list(map(Reply, replies, notes))
