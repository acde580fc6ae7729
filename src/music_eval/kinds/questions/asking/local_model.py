"""Replies from an audio-language model that Transformers runs on this machine."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from music_eval.core.extras import check_installed, require
from music_eval.dsp.resample import read_mono
from music_eval.kinds.questions.asking.omni_processor import OmniAudioProcessor
from music_eval.kinds.questions.request import Reply, Request, Responder
from music_eval.models.checkpoints import loading
from music_eval.models.runtime import whole_model

_EXTRA, _NEEDED_BY = "local-llm", "a local model"
# Of these models only the part that writes text is loaded, and no Auto class gives that.
_THINKERS = {
    "qwen2_5_omni": "Qwen2_5OmniThinkerForConditionalGeneration",
    "qwen3_omni_moe": "Qwen3OmniMoeThinkerForConditionalGeneration",
}
_AUTO_CLASSES = {
    "MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING": "AutoModelForSeq2SeqLM",
    "MODEL_FOR_MULTIMODAL_LM_MAPPING": "AutoModelForMultimodalLM",
    "MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING": "AutoModelForImageTextToText",
}
_GEMMA_SECONDS = 30.0  # its feature extractor cuts there, but has no attribute that says so


def _auto_class(transformers: Any, config: Any) -> Any:
    for table, name in _AUTO_CLASSES.items():
        if type(config) in getattr(transformers, table, ()):
            return getattr(transformers, name)
    raise ValueError(f"Transformers has no audio-language model of the type {config.model_type}")


def _seconds_heard(model: Any, processor: Any) -> float:
    """Return how much of a clip reaches the model."""
    if longest := getattr(processor, "max_audio_len", None):
        return float(longest)
    if model.config.model_type == "gemma3n":
        return _GEMMA_SECONDS
    extractor = processor.feature_extractor
    return float(getattr(extractor, "n_samples", np.inf) / extractor.sampling_rate)


def _end_tokens(model: Any, tokenizer: Any) -> list[int]:
    """Return the model's end tokens and the tokenizer's. Qwen2.5-Omni's Thinker names none."""
    own = model.generation_config.eos_token_id
    tokens = [*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id]
    return [token for token in dict.fromkeys(tokens) if token is not None]


class LocalModel(Responder):
    """Greedy decoding with an audio-language model that Transformers can load.

    That covers Qwen2-Audio, the Thinkers of Qwen2.5-Omni and Qwen3-Omni, Audio Flamingo 3 and
    Gemma 3n. The model is loaded when it is first needed.

    Parameters
    ----------
    checkpoint : a Hugging Face id or a folder
    revision : a commit of the model
    device_map, dtype : as for ``from_pretrained``
    batch_size : questions at once

    Raises
    ------
    MissingExtraError : the ``local-llm`` extra is not installed
    """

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
        self.checkpoint, self.revision = checkpoint, revision
        self.device_map, self.dtype, self.batch_size = device_map, dtype, batch_size
        self.settings = {"model": checkpoint, "revision": revision, "dtype": dtype}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        transformers = require("transformers", _EXTRA, _NEEDED_BY)
        with loading(self.checkpoint):
            config = transformers.AutoConfig.from_pretrained(
                self.checkpoint, revision=self.revision
            )
            kind = config.model_type.removesuffix("_thinker")
            if kind in _THINKERS:
                builder = getattr(transformers, _THINKERS[kind])
                processor = OmniAudioProcessor(transformers, self.checkpoint, self.revision, kind)
            else:
                builder = _auto_class(transformers, config)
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
        heard = _seconds_heard(model, processor)
        for request in requests:
            parts: list[dict[str, str]] = [{"type": "text", "text": request.prompt}]
            note = None
            if (audio := request.audio()) is not None:
                clips.append(read_mono(audio, extractor.sampling_rate))
                parts.insert(0, {"type": "audio", "audio": "clip"})
                if len(clips[-1]) > heard * extractor.sampling_rate:
                    note = f"the model heard only the first {heard:g} s"
            system = [{"role": "system", "content": request.system}] if request.system else []
            messages = [*system, {"role": "user", "content": parts}]
            texts.append(
                processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            )
            notes.append(note)
        sound = {"audio": clips, "sampling_rate": extractor.sampling_rate} if clips else {}
        # A bare `padding` would reach the feature extractor too, and undo its padding to 30 s.
        prepared = processor(
            text=texts, text_kwargs={"padding": True}, return_tensors="pt", **sound
        )
        inputs = {
            name: value.to(model.device, model.dtype if value.is_floating_point() else value.dtype)
            for name, value in prepared.items()
        }
        tokenizer = processor.tokenizer
        ends = _end_tokens(model, tokenizer)
        tokens = model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=max(request.max_tokens for request in requests),
            pad_token_id=tokenizer.pad_token_id,
            eos_token_id=ends or None,
        )
        rows = tokens[:, inputs["input_ids"].shape[1] :].tolist()
        return [
            Reply(tokenizer.decode(row, skip_special_tokens=True), note, set(ends).isdisjoint(row))
            for row, note in zip(rows, notes, strict=True)
        ]
