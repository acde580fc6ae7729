"""Any of Transformers' speech recognisers, for the words of a whole song."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.errors import Unmeasurable, quoted
from music_eval.dsp.resample import resample
from music_eval.models.checkpoints import Checkpoint, ModelError, loading
from music_eval.models.precision import computing_in, lower_weights
from music_eval.models.runtime import quiet_transformers, whole_model
from music_eval.models.transcripts import RATE_HZ, Language, Segment
from music_eval.models.whisper import Whisper
from music_eval.models.whisper_int8 import Int8Whisper
from music_eval.models.windows import Clip, is_silent

_WINDOW_SECONDS, _SEARCH_SECONDS = 20, 5
_STEP_FRAMES = RATE_HZ // 5
# Whisper's allowance for 30 s, which the fastest rap stays under.
_MOST_TOKENS = 448
_PAUSE_SECONDS = 0.6
_SHORTEST_FRAMES = RATE_HZ // 2
_MASKING = ("mask_time_prob", "mask_feature_prob")
_FAMILIES = {
    "AutoModelForCTC": "MODEL_FOR_CTC_MAPPING",
    "AutoModelForSpeechSeq2Seq": "MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING",
    "AutoModelForTDT": "MODEL_FOR_TDT_MAPPING",
    "AutoModelForRNNT": "MODEL_FOR_RNNT_MAPPING",
}


def model_type(checkpoint: Checkpoint) -> str:
    """Return the name of a checkpoint's architecture, such as ``whisper`` or ``wav2vec2``."""
    with loading(checkpoint.path):
        return json.loads((checkpoint.path / "config.json").read_bytes())["model_type"]


def quiet_cuts(samples: Clip) -> Iterator[tuple[int, int]]:
    """Yield windows that end at the quietest moment near their limit, so as to cut few words."""
    start, longest, search = 0, _WINDOW_SECONDS * RATE_HZ, _SEARCH_SECONDS * RATE_HZ
    while len(samples) - start > longest:
        first = start + longest - search
        energies = np.square(samples[first : first + search]).reshape(-1, _STEP_FRAMES).sum(axis=1)
        stop = first + int(energies.argmin()) * _STEP_FRAMES + _STEP_FRAMES // 2
        yield start, stop
        start = stop
    yield start, len(samples)


class _Windowed:
    """A model that hears one short window at a time: CTC, a transducer, or one that generates."""

    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        transformers = quiet_transformers()
        with loading(checkpoint.path):
            config = transformers.AutoConfig.from_pretrained(checkpoint.path)
            families = (
                family
                for family, mapping in _FAMILIES.items()
                if type(config) in getattr(transformers, mapping, ())
            )
            self.family = next(families, None)
            if self.family is None:
                raise ValueError(f"{quoted(config.model_type)} is no kind of speech recogniser")
            self.processor = transformers.AutoProcessor.from_pretrained(checkpoint.path)
            # Masking is for training. Many checkpoints lack the vector that it needs.
            config.update({name: 0.0 for name in _MASKING if hasattr(config, name)})
            model = whole_model(getattr(transformers, self.family), checkpoint.path, config=config)
            self.model = lower_weights(model.float(), precision).to(device).eval()
        self.rate_hz = self.processor.feature_extractor.sampling_rate
        self.precision, self.device = precision, device

    def _inputs(self, clip: Clip, language: Language) -> Any:
        clip = np.pad(clip, (0, max(_SHORTEST_FRAMES - len(clip), 0)))
        clip = resample(clip[None], RATE_HZ, self.rate_hz)[0]
        request = getattr(self.processor, "apply_transcription_request", None)
        if request is None:
            return self.processor(audio=clip, sampling_rate=self.rate_hz, return_tensors="pt")
        names = {"language", "source_language"}.intersection(inspect.signature(request).parameters)
        try:
            return request(
                audio=clip, **dict.fromkeys(names if language.code else (), language.code)
            )
        except ValueError as error:
            if language.code and not language.declared:
                return request(audio=clip)
            raise Unmeasurable(f"the recogniser refuses this case: {error}") from None

    def _frame_by_frame(self, inputs: Any, start: float, end: float) -> Iterator[Segment]:
        """Yield a segment for each run of letters between pauses."""
        tokens = self.model(**inputs).logits[0].argmax(-1).cpu().numpy()
        tokenizer, seconds = self.processor.tokenizer, (end - start) / len(tokens)
        space = getattr(tokenizer, "word_delimiter_token_id", None)
        letters = np.flatnonzero((tokens != tokenizer.pad_token_id) & (tokens != space))
        # A held vowel is a pause in the letters too, so only one with a space in it ends a word.
        ends = [
            at + 1
            for at in np.flatnonzero(np.diff(letters) * seconds > _PAUSE_SECONDS)
            if space in tokens[letters[at] : letters[at + 1]].tolist()
        ]
        for run in np.split(letters, ends) if len(letters) else ():
            first, last = int(run[0]), int(run[-1]) + 1
            yield Segment(
                max(start + first * seconds - _PAUSE_SECONDS / 2, start),
                min(start + last * seconds + _PAUSE_SECONDS / 2, end),
                tokenizer.decode(tokens[first:last].tolist()),
            )

    def _generated(self, inputs: Any, start: float, end: float) -> Iterator[Segment]:
        if self.family != "AutoModelForSpeechSeq2Seq":  # a transducer ends with its audio
            tokens, cut = self.model.generate(**inputs).sequences[0], False
        else:
            prompt = inputs.get("input_ids", inputs.get("decoder_input_ids"))
            given = 1 if prompt is None else prompt.shape[1]
            room = getattr(self.model.config, "max_position_embeddings", None) or np.inf
            most = int(min(_MOST_TOKENS, room - given))
            found = self.model.generate(**inputs, max_new_tokens=most, do_sample=False, num_beams=1)
            tokens = getattr(found, "sequences", found)[0, given:]
            ends = np.ravel(self.model.generation_config.eos_token_id).tolist()
            cut = len(tokens) >= most and int(tokens[-1]) not in ends
        text = self.processor.batch_decode(tokens[None], skip_special_tokens=True)[0]
        # Qwen3-ASR names the language before the words.
        text = getattr(self.processor, "extract_transcription", str)(text)
        yield Segment(start, end, text.strip(), cut)

    def segments(self, samples: Clip, language: Language) -> list[Segment]:
        decode = self._frame_by_frame if self.family == "AutoModelForCTC" else self._generated
        found: list[Segment] = []
        for start, stop in quiet_cuts(samples):
            if not is_silent(samples[start:stop]):
                inputs = self._inputs(samples[start:stop], language).to(self.device)
                with computing_in(self.precision, self.device):
                    found += decode(inputs, start / RATE_HZ, stop / RATE_HZ)
        return found


class Recogniser:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        is_whisper = model_type(checkpoint) == "whisper"
        self.model: Whisper | Int8Whisper | _Windowed
        if precision != "int8":
            self.model = (Whisper if is_whisper else _Windowed)(checkpoint, precision, device)
        elif is_whisper:
            self.model = Int8Whisper(checkpoint)
        else:
            raise ModelError("precision=int8 is for Whisper; use bfloat16 for this checkpoint")

    def transcribe(self, songs: Sequence[tuple[Clip, Language]]) -> list[list[Segment]]:
        """Return what is heard in each song, given as mono at 16 kHz. Words on silence go."""
        return [
            [
                part
                for part in self.model.segments(samples, language)
                if not part.is_on_silence(samples)
            ]
            for samples, language in songs
        ]
