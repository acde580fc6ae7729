"""What one batch does with a model that misbehaves."""

import pickle
from types import SimpleNamespace

import pytest

from music_eval.core.batches import Batcher, Failure


def batcher(method):
    return Batcher(SimpleNamespace(tags=method), lambda e: isinstance(e, MemoryError), lambda: None)


def pickled(items):
    return [pickle.dumps(item) for item in items]


@pytest.mark.parametrize("returned", [{0: 0.7}, {0.7}, "a", b"a", None, 0.7])
def test_only_a_sequence_counts_as_outputs(returned):
    (output,) = batcher(lambda _: returned).run("tags", pickled([1]), 1)
    assert isinstance(output, Failure)
    assert f"gave a {type(returned).__name__}; it must return a list" in output.message


def test_an_item_that_never_fits_does_not_shrink_later_batches():
    sizes = []

    def tags(items):
        sizes.append(len(items))
        if "huge" in items:
            raise MemoryError
        return items

    model = batcher(tags)
    outputs = model.run("tags", pickled(["a", "huge", "b", "c"]), 4)
    assert [isinstance(output, Failure) for output in outputs] == [False, True, False, False]
    assert model.run("tags", pickled("defg"), 4) == pickled("defg")
    assert sizes[-1] == 4
