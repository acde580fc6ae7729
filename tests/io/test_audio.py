import json
import struct
import subprocess

import numpy as np
import pytest

from music_eval import InputError, open_audio
from music_eval.io import audio as audio_module
from music_eval.io.wav import wave_header, write_wave
from tests.evidence import result_of
from tests.signals import RATE, melody


def test_all_38_wav_variants(data):
    expected = json.loads((data / "wav/expected.json").read_text())
    assert len(expected) == 38
    for name, facts in expected.items():
        audio = open_audio(data / "wav" / name)
        assert (audio.sample_rate, audio.channels, audio.frames) == (
            facts["rate"],
            facts["channels"],
            facts["frames"],
        ), name
        levels = (
            np.abs(audio.samples).max(initial=0),
            np.sqrt(np.sum(audio.samples**2) / max(1, audio.samples.size)),
        )
        assert levels == pytest.approx((facts["peak"], facts["rms"] or 0), abs=1e-6), name
        if "declared_frames" in facts:
            assert audio.findings, name
        if "same_pcm_as" in facts:
            assert np.array_equal(audio.samples, open_audio(data / "wav/base-s16.wav").samples), (
                name
            )


@pytest.mark.parametrize("suffix", ["flac", "ogg", "mp3", "m4a"])
def test_compressed_audio_goes_by_content_and_a_cut_file_fails(program, tmp_path, suffix):
    write_wave(tmp_path / "in.wav", melody(6), RATE)
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", tmp_path / "in.wav", tmp_path / f"out.{suffix}"],
        check=True,
    )
    content = (tmp_path / f"out.{suffix}").read_bytes()
    (tmp_path / "misnamed.wav").write_bytes(content)
    audio = open_audio(tmp_path / "misnamed.wav")
    assert audio.duration_seconds == pytest.approx(6, abs=0.05)
    assert np.corrcoef(audio.samples[: 5 * RATE, 0], melody(5)[:, 0])[0, 1] > 0.98
    (tmp_path / "cut").write_bytes(content[: len(content) // 2])
    assert result_of("integrity", audio=tmp_path / "cut")["status"] == "fail"


def test_a_header_that_claims_gigabytes_allocates_nothing(tmp_path):
    (tmp_path / "a.wav").write_bytes(wave_header(500_000_000, 2, RATE) + bytes(400))
    assert open_audio(tmp_path / "a.wav").frames == 100


@pytest.mark.parametrize(
    ("offset", "layout", "value"),
    [(22, "<H", 0), (22, "<H", 5000), (24, "<I", 0), (24, "<I", 4_000_000_000), (32, "<H", 0)],
)
def test_impossible_headers_are_refused(tmp_path, offset, layout, value):
    content = bytearray(wave_header(100, 2, RATE) + bytes(400))
    struct.pack_into(layout, content, offset, value)
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.wav: "):
        open_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("kept_number_bytes", [0, 1 << 30], ids=["reread", "kept as stored"])
def test_longer_audio_gives_the_same_samples(data, monkeypatch, kept_number_bytes):
    names = json.loads((data / "wav/expected.json").read_text())
    as_clips = {name: open_audio(data / "wav" / name).samples for name in names}
    monkeypatch.setattr(audio_module, "_KEPT_FLOAT_BYTES", 0)
    monkeypatch.setattr(audio_module, "_KEPT_NUMBER_BYTES", kept_number_bytes)
    for name, samples in as_clips.items():
        assert np.array_equal(open_audio(data / "wav" / name).samples, samples), name
