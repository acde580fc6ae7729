"""An index that lacks a part of its corpus cannot clear a take in silence."""

from music_eval import evaluate, index_audio
from music_eval.io.wav import write_wave
from tests.signals import RATE, melody


def test_what_could_not_be_indexed_is_left_out_until_it_is_mended_or_deleted(tmp_path):
    write_wave(tmp_path / "corpus/a.wav", melody(6, seed=1), RATE)
    for name in "bc":
        (tmp_path / f"corpus/{name}.wav").write_bytes(b"RIFF junk")
    write_wave(tmp_path / "more/d.wav", melody(6, seed=2), RATE)

    def clears(source, output):
        index = index_audio(source, output=tmp_path / output)
        gate = "copies.longest_seconds<=100"
        return evaluate(
            (melody(6, seed=3), RATE), metrics="copies", corpus=index, gates=gate
        ).passed

    assert not clears(tmp_path / "corpus", "a.index")
    assert not clears(tmp_path / "more", "a.index")
    assert not clears([tmp_path / "a.index"], "joined.index")
    write_wave(tmp_path / "corpus/b.wav", melody(6, seed=4), RATE)
    (tmp_path / "corpus/c.wav").unlink()
    assert clears(tmp_path / "corpus", "a.index")
