"""Lyrics from audio: Whisper, a CTC model and generative models."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from music_eval import MusicEvalError, open_audio
from music_eval.dsp.resample import resample
from music_eval.kinds.audio.lyrics import inventions
from music_eval.kinds.audio.lyrics.normalisers import Standard
from music_eval.models.checkpoints import find_checkpoint
from music_eval.models.recognisers import Recogniser, quiet_cuts
from music_eval.models.transcripts import Language, Segment
from tests import tiny_models
from tests.evidence import codes, result_of

NAME, RATE = "lyrics_adherence", 22_050
WHISPER, CTC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
LINES = ["We walk along the river side", "And all the birds begin to sing"]
NOISE = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32)


@pytest.fixture
def speech(program, tmp_path):
    def say(text, voice="en-us", seconds=4):
        path = tmp_path / "said.wav"
        subprocess.run(
            [program("espeak-ng"), "-v", voice, "-s", "130", "-w", path, text], check=True
        )
        samples = open_audio(path).samples[:, 0]
        return np.pad(samples, (0, seconds * RATE - len(samples)))

    return say


@pytest.fixture
def heard(weights):
    pytest.importorskip("transformers")

    def run(checkpoint, samples, lyrics, **fields):
        weights(NAME, checkpoint=str(checkpoint))
        options = {"checkpoint": str(checkpoint)}
        return result_of(NAME, options, audio=(samples, RATE), lyrics=lyrics, **fields)

    return run


def test_the_language_is_that_of_the_lyrics_not_of_the_opening(heard, speech):
    time = np.arange(30 * RATE) / RATE
    opening = sum(0.1 * np.sin(2 * np.pi * hz * time) for hz in (220, 277, 330)) * (1 - time % 1)
    lyrics = "Buenos días, mi amor. Quiero cantar una canción para la noche."
    result = heard(WHISPER, np.concatenate([opening, speech(lyrics, "es", 7)]), lyrics)
    found = result["metrics"][NAME]
    assert found["language"] == "es"
    assert found["outcome"] == "sung", found["transcript"]


def test_a_regional_tag_is_accepted_and_an_unknown_one_is_named(heard, speech):
    found = heard(WHISPER, speech(LINES[0]), LINES[0], language="en-US")["metrics"][NAME]
    assert found["outcome"] == "sung"
    assert found["hit_token_limit"] is False
    refused = heard(WHISPER, speech(LINES[0]), LINES[0], language="tlh")
    assert 'Whisper knows no language "tlh"' in refused["findings"][0]["message"]


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_whisper_in_a_shorter_precision_hears_the_same(
    speech, weights, tmp_path, monkeypatch, precision
):
    pytest.importorskip("faster_whisper" if precision == "int8" else "transformers")
    monkeypatch.setenv("MUSIC_EVAL_WEIGHTS", str(tmp_path))
    weights(NAME, checkpoint=WHISPER)
    options = {"checkpoint": WHISPER, "precision": precision}
    result = result_of(NAME, options, audio=(speech(LINES[1]), RATE), lyrics=LINES[1])
    found = result["metrics"][NAME]
    assert (found["outcome"], found["hit_token_limit"]) == ("sung", False)
    assert found["wer"] < 0.3, found["transcript"]


def test_whisper_encodes_a_window_once(speech, weights):
    pytest.importorskip("transformers")
    model, passes = recogniser(weights(NAME, checkpoint=WHISPER)), []
    model.model.model.get_encoder().conv1.register_forward_hook(lambda *_: passes.append(1))
    for number, line in enumerate(LINES, 1):
        samples = resample(speech(line)[None], RATE, 16_000)[0].astype(np.float32)
        (segments,) = model.transcribe([(samples, Language("en"))])
        assert line.split()[-2] in segments[0].text
        assert len(passes) == number


def test_speech_in_a_declared_instrumental_is_found(heard, speech):
    result = heard(WHISPER, speech(LINES[0]), "[inst]")
    assert codes(result) == ["words_in_instrumental"]
    assert result["findings"][0]["start_seconds"] < 1


def test_whisper_stopped_at_its_token_limit_is_flagged(heard, speech, weights, tmp_path):
    folder = shutil.copytree(weights(NAME, checkpoint=WHISPER), tmp_path / "short")
    settings = json.loads((folder / "generation_config.json").read_text())
    (folder / "generation_config.json").write_text(json.dumps({**settings, "max_length": 8}))
    result = heard(folder, speech(LINES[0]), LINES[0])
    assert result["metrics"][NAME]["hit_token_limit"] is True
    assert "token_limit" in codes(result)


def test_a_ctc_model_hears_each_line_at_its_time(heard, speech):
    samples = np.concatenate([speech(LINES[0], seconds=5), speech(LINES[1])])
    found = heard(CTC, samples, "\n".join(LINES))["metrics"][NAME]
    assert found["transcript_source"] == "wav2vec2"
    assert found["outcome"] == "sung", found["transcript"]
    assert len(found["transcript"].splitlines()) == 2


def test_windows_cover_the_song_and_end_in_its_pauses():
    samples = np.full(50 * 16_000, 0.1, np.float32)
    for second in (17, 34):
        samples[second * 16_000 : (second + 1) * 16_000] = 0
    starts, stops = np.array(list(quiet_cuts(samples))).T / 16_000
    assert starts.tolist() == [0, *stops[:-1]]
    assert np.floor(stops).tolist() == [17, 34, 50]


def recogniser(folder):
    return Recogniser(find_checkpoint(str(folder), None, "lyrics"), "float32", "cpu")


def test_a_generative_model_that_never_ends_is_flagged(tmp_path):
    transformers = tiny_models.libraries()
    tokenizer = tiny_models.byte_tokenizer(transformers)
    sizes = {f"{side}_num_hidden_layers": 1 for side in ("encoder", "decoder")}
    config = transformers.MoonshineConfig(
        **sizes,
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        max_position_embeddings=40,
    )
    model = transformers.MoonshineForConditionalGeneration(config)
    model.generation_config.suppress_tokens = [0, 1, 2]
    processor = transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer)
    tiny_models.saved(tmp_path, model, processor)
    ((segment,),) = recogniser(tmp_path).transcribe([(NOISE, Language("en"))])
    assert segment.hit_token_limit
    assert (segment.start_seconds, segment.end_seconds) == (0, 2)


def test_a_prompted_model_is_told_the_language_and_its_prompt_is_not_heard(tmp_path):
    transformers = tiny_models.libraries()
    tokenizer = tiny_models.byte_tokenizer(transformers, *tiny_models.QWEN_TOKENS)
    roles = ("audio_token", "audio_bos_token", "audio_eos_token")
    tokenizer = type(tokenizer)(
        tokenizer_object=tokenizer.backend_tokenizer,
        pad_token="<pad>",
        model_input_names=tokenizer.model_input_names,
        extra_special_tokens=dict(zip(roles, tiny_models.QWEN_TOKENS, strict=False)),
    )
    sizes = {"vocab_size": len(tokenizer), "num_key_value_heads": 2, "head_dim": 16}
    config = transformers.Qwen3ASRConfig(
        audio_config={**tiny_models.AUDIO_SIZES, "output_dim": 32, "downsample_hidden_size": 4},
        text_config={**tiny_models.TEXT_SIZES, **sizes, "model_type": "qwen3"},
        audio_token_id=tokenizer.audio_token_id,
        pad_token_id=1,
        eos_token_id=2,
    )
    model = transformers.Qwen3ASRForConditionalGeneration(config)
    (letter,) = tokenizer.encode("a")
    # It can only say "a", and then it ends.
    model.generation_config.sequence_bias = [[[letter], 100.0], [[letter, 2], 200.0]]
    model.generation_config.eos_token_id = 2
    processor = transformers.Qwen3ASRProcessor(
        transformers.Qwen3ASRFeatureExtractor(), tokenizer, chat_template=tiny_models.CHAT_TEMPLATE
    )
    listener = recogniser(tiny_models.saved(tmp_path, model, processor))
    for segments in listener.transcribe([(NOISE, Language("zh", True)), (NOISE, Language("cy"))]):
        assert segments == [Segment(0, 2, "a", hit_token_limit=False)]
    with pytest.raises(MusicEvalError, match="refuses this case"):
        listener.transcribe([(NOISE, Language("cy", declared=True))])


def test_a_model_that_is_no_recogniser_is_refused(tmp_path):
    tiny_models.clap(tmp_path)
    with pytest.raises(MusicEvalError, match='"clap" is no kind of speech recogniser'):
        recogniser(tmp_path)


def test_inventions_are_dropped_and_a_chorus_in_the_other_script_is_kept():
    lyrics = Standard("灯还亮着 我们还在\n" * 8, None)
    segments = ["请不吝点赞 订阅 转发", "Thank you.", *["燈還亮著 我們還在"] * 8, *["啦啦啦好"] * 9]
    dropped = inventions.invented(segments, lyrics.asks_for)
    assert dropped == [True] * 2 + [False] * 8 + [True] * 9
