import pytest

from music_eval import InputError
from music_eval.core.text import decode_text, iter_lines


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("form", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_form_gives_the_same_text(form, mark):
    assert decode_text(f"{mark}id\r\nForró 闇\rend\x1a".encode(form)) == "id\nForró 闇\nend"


def test_a_byte_of_another_encoding_is_named_with_its_line():
    with pytest.raises(InputError, match="line 2: byte 0xF3 is not valid UTF-8"):
        decode_text("\ufeffid\n".encode() + "ó!".encode("cp1252"))


def test_binary_content_is_refused():
    with pytest.raises(InputError, match="NUL bytes"):
        decode_text(b"RIFF\0\0\0\0")


@pytest.mark.parametrize("text", ["", "a", "a\n", "\n\na\u2028b\n\nc"])
def test_lines_end_at_line_feeds_alone(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode())
    assert list(iter_lines(tmp_path / "a")) == text.split("\n")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"MThd\0\0\0\6\0\1\x80", "is a MIDI file"), (b"\x89PNG\r\n\x1a\n\0\0", "is not text")],
)
def test_a_file_that_is_not_text_is_not_to_be_saved_as_text(data, cause):
    with pytest.raises(InputError, match=cause) as caught:
        decode_text(data)
    assert "UTF-8" not in str(caught.value)
