"""The scheduling of shared models, with a counting model on pretended devices."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from music_eval import MusicEvalError, MusicEvalWarning, evaluate
from music_eval.core.shared_model import Memo, SharedModel
from tests.counting_models import Letters, Twin, Unsendable, logged

RAISED = "plugin_error: KeyError: 'raise' (counting_models.py, line 53)"


@pytest.fixture
def run(tmp_path):
    """Evaluate one case for each prompt; return each case's count, or its first finding."""

    def counts(prompts, options=None, metrics=(Letters,), **execution):
        cases = [
            {"id": f"c{at}", "prompt": prompt, "transcript": "la"}
            for at, prompt in enumerate(prompts)
        ]
        chosen = {f"*.{k}": v for k, v in {"log": str(tmp_path), **(options or {})}.items()}
        report = evaluate(cases, metrics=metrics, options=chosen, **execution)
        return [
            "{code}: {message}".format(**result["findings"][0])
            if result["findings"]
            else result["metrics"]["letters"]["count"]
            for result in report.results
        ]

    return counts


@pytest.fixture
def log(tmp_path):
    return lambda event: logged(tmp_path / "log", event)


def computed(log):
    return sorted(word for batch in log("batch") for word in batch["words"])


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except FileNotFoundError:
        return False


def test_one_copy_per_device_takes_batches_across_cases(run, log):
    words = [f"w{number}" for number in range(60)]
    prompts = [f"{word} common" for word in words]
    found = run(prompts, {"device": "twin0,twin1"}, metrics=[Letters, Twin], jobs=4)
    assert found == [len(word) + 6 for word in words]
    assert sorted(load["device"] for load in log("load")) == ["twin0", "twin1"]
    assert {batch["device"] for batch in log("batch")} == {"twin0", "twin1"}
    assert max(len(batch["words"]) for batch in log("batch")) > 2
    assert computed(log) == sorted([*words, "common"])
    assert not any(is_running(load["pid"]) for load in log("load"))


def test_on_a_cpu_several_processes_work_on_one_copy(run, log):
    assert run(["a b c d e f", "gg hh ii"], {"device": "cpu", "forks": True}, jobs=2) == [6, 6]
    assert len(log("load")) == 1
    assert {len(batch["words"]) for batch in log("batch")} == {1}
    lanes = {batch["pid"] for batch in log("batch")}
    assert len(lanes) == 2
    assert not any(map(is_running, lanes))


@pytest.mark.parametrize("jobs", [None, 1])
def test_out_of_memory_halves_the_batch_once_and_for_all(run, log, jobs):
    prompts = ["a b c d e f g h", "i j k l m n o p"]
    assert run(prompts, {"fits": 3}, jobs=jobs) == [8, 8]
    assert [len(attempt["words"]) for attempt in log("try")] == [8, 4, *[2] * 8]


def test_a_process_killed_for_memory_halves_the_batch_too(run, log):
    assert run(["a b c d", "e f g h"], {"fits": -2}, jobs=1) == [4, 4]
    assert [len(attempt["words"]) for attempt in log("try")] == [4, 1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("jobs", [None, 3])
def test_a_bad_item_fails_only_its_own_case(run, jobs):
    assert run(["one raise", "one two", "silent", "huge", "three"], jobs=jobs) == [
        RAISED,
        6,
        "not_measured: nothing to hear",
        "plugin_error: the model ran out of memory on this input alone; free some, or choose "
        "another device",
        5,
    ]


@pytest.mark.parametrize("options", [{}, {"device": "cpu", "forks": True}])
def test_a_crash_or_a_hang_fails_only_its_own_case(run, log, options):
    assert run(["crash one", "one two", "hang", "three"], options, jobs=2, timeout=1) == [
        "plugin_error: the model crashed its process with signal SIGTERM",
        6,
        "timeout: the metric did not finish within the timeout of 1 s",
        5,
    ]
    assert not any(is_running(entry["pid"]) for entry in log("try"))


def test_the_timeout_counts_a_cases_own_items_but_not_loading_or_waiting(run):
    found = run(["slow1", "fast"], {"device": "slow"}, jobs=2, timeout=1)
    assert found == [5, 4]
    (late,) = run(["slow1 slow2 slow3"], {"device": "cpu"}, timeout=1)
    assert late.startswith("timeout")


def test_a_device_that_cannot_load_the_model_is_left_out_with_a_warning(run):
    with pytest.warns(MusicEvalWarning, match="without the device full: MemoryError: no room"):
        assert run(["a", "bb"], {"device": "full,card1"}, jobs=1) == [1, 2]


@pytest.mark.parametrize(
    ("device", "jobs", "words"),
    [
        ("full", None, "MemoryError: no room"),
        ("full", 1, "MemoryError: no room"),
        ("fatal", 1, "SIGKILL, as happens when memory runs out"),
    ],
)
def test_a_model_that_never_loads_fails_every_case_with_the_reason(run, device, jobs, words):
    assert [words in found for found in run("ab", {"device": device}, jobs=jobs)] == [True] * 2


def test_under_a_timeout_loading_cannot_hang(run, monkeypatch):
    monkeypatch.setattr("music_eval.run.model_queue.LOADING_SECONDS", 0.1)
    assert run("a", {"device": "stuck"}, timeout=0.5) == [
        "plugin_error: the model did not load within 0.5 s"
    ]


def test_a_description_that_would_start_a_process_for_each_call_is_refused(run):
    assert "compare by content" in run("a", metrics=[Unsendable], jobs=1)[0]


@pytest.mark.parametrize("jobs", [None, 1])
def test_the_cache_keeps_outputs_for_the_cases_of_a_later_run(run, log, tmp_path, jobs):
    class Revised(Letters):
        version = "2"

    assert run(["song jazz"], cache=tmp_path / "cache", jobs=jobs) == [8]
    assert run(["song jazz polka"], cache=tmp_path / "cache", jobs=jobs) == [13]
    assert computed(log) == ["jazz", "polka", "song"]
    run(["song"], metrics=[Revised], cache=tmp_path / "cache")
    assert computed(log).count("song") == 2


class Scaled:
    def __init__(self, factor, device):
        self.factor = factor

    def lengths(self, words):
        return [np.array(self.factor * len(word)) for word in words]


class Shifted(Scaled):
    def lengths(self, words):
        return [np.array(self.factor + len(word)) for word in words]


def test_models_with_one_identity_keep_their_own_outputs(run, tmp_path):
    def counter(load, factor):
        class Counter(Letters):
            version = f"{load.__name__} {factor}"

            def model(self):
                return SharedModel(load, (factor,), identity="1")

        return Counter

    for load, factor, count in [(Scaled, 2, 8), (Scaled, 3, 12), (Shifted, 3, 7)]:
        assert run(["song"], metrics=[counter(load, factor)], cache=tmp_path / "cache") == [count]


def test_the_threads_of_a_dask_worker_share_its_copy(run, log):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="inproc",
        dashboard_address=None,
    ) as cluster:
        found = run(["a common", "bb common", "raise", "c"], scheduler=cluster.scheduler_address)
    assert found == [7, 8, RAISED, 1]
    (load,) = log("load")
    assert load["pid"] != os.getpid()
    assert not is_running(load["pid"])


class Squares:
    def __init__(self, fits, device):
        self.fits = fits

    def squares(self, numbers):
        if len(numbers) > self.fits:
            raise MemoryError
        return [number**2 for number in numbers]

    def too_few(self, numbers):
        return numbers[1:]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-9, 9)), st.integers(1, 9), st.integers(0, 9))
def test_outputs_keep_the_order_of_their_items(numbers, fits, batch_size):
    model = SharedModel(Squares, (fits,), batch_size=batch_size)
    assert model.run("squares", numbers) == [number**2 for number in numbers]


def test_a_method_that_drops_an_item_is_refused():
    with pytest.raises(MusicEvalError, match="too_few gave 0 outputs for 1 item;"):
        SharedModel(Squares, (9,), batch_size=4).run("too_few", [1, 2])


def test_the_memo_forgets_what_was_used_longest_ago():
    memo = Memo(most_bytes=8)
    memo.put("first", b"1111")
    memo.put("second", b"2222")
    memo.get("first")
    memo.put("third", b"3333")
    assert [memo.get(key) for key in ("first", "second", "third")] == [b"1111", None, b"3333"]
