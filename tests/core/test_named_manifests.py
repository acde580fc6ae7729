import pytest

from music_eval import UsageError
from music_eval.core.value_types import named_manifests


def test_a_manifest_is_named_without_its_extension():
    assert named_manifests(["runs/a.jsonl", "b=c.jsonl"]) == {"a": "runs/a.jsonl", "b": "c.jsonl"}


@pytest.mark.parametrize("other", ["takes/a", "a=b.jsonl"])
def test_no_system_takes_the_place_of_a_manifest_of_its_name(other):
    with pytest.raises(UsageError, match='the name "a" is used twice'):
        named_manifests(["a.jsonl", other])
