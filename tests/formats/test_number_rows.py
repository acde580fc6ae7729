import pytest

from music_eval import InputError
from music_eval.formats.number_rows import number_rows

ROWS = "1.5,3.25,A:min\n3.25,4.5,G:7\n"


@pytest.mark.parametrize("cell", ["n/a", "", "about 0"])
def test_a_damaged_first_row_is_not_taken_for_a_title(cell):
    with pytest.raises(InputError, match="line 1: expected two times"):
        number_rows(f"{cell},1.5,C:maj\n{ROWS}", 2, "two times")


@pytest.mark.parametrize("title", ["start,end,label", "Take 2,,", "Chords, 2024"])
def test_titles_and_headers_are_passed_over(title):
    rows = number_rows(f"{title}\n{ROWS}", 2, "two times")
    assert [row[1] for row in rows] == [[1.5, 3.25], [3.25, 4.5]]
