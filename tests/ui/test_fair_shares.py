"""Who gets the worker next, and what visitors do together."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest

from engine import pauses
from engine.run.together import Batch
from tests.engine.small_models import endless, small_model
from tests.ui.test_serving import blocked_queue
from ui.server import passes, streams, turns, worker, writers
from ui.server.worker import Queue, Share


def test_one_who_has_used_much_waits_for_those_who_have_not():
    (queue, release), order = blocked_queue(asker="greedy"), []
    time.sleep(0.3)
    with queue._changed:  # so that all three come at one moment, however slow the machine
        names = ["greedy", "first", "second"]
        jobs = [queue.submit(None, lambda it=it: order.append(it), it) for it in names]
        for job in jobs:
            job.since = jobs[0].since
    release.set()
    [job.result.result(5) for job in jobs]
    assert order == ["first", "second", "greedy"]


def test_a_long_job_pauses_for_a_short_one_and_its_clock_stands_still(monkeypatch):
    monkeypatch.setattr(worker, "LONG", 0.01)
    queue, begun, overtaken = Queue(8, 10**6), threading.Event(), threading.Event()

    def long_job():
        lag, end = time.perf_counter() - pauses.clock(), time.monotonic() + 20
        begun.set()
        while not overtaken.is_set() and time.monotonic() < end:
            pauses.offer()
            time.sleep(0.001)
        return overtaken.is_set(), time.perf_counter() - pauses.clock() - lag

    long = queue.submit(None, long_job, "slow")
    begun.wait()
    queue.run(None, lambda: (time.sleep(0.1), overtaken.set()), list, "quick")
    was_overtaken, paused = long.result.result(30)
    assert was_overtaken and paused >= 0.1


def test_a_job_that_is_paused_with_a_lock_that_the_other_wants_goes_on(monkeypatch):
    monkeypatch.setattr(worker, "LONG", 0.01)
    monkeypatch.setattr(worker, "LONGEST_PAUSE", 0.1)
    queue, lock, begun, paused = Queue(8, 10**6), threading.Lock(), threading.Event(), []

    def holder():
        with lock:
            begun.set()
            for _ in range(40):
                time.sleep(0.006)
                paused.append(pauses.give_way.get()() > 0)

    queue.submit(None, holder, "slow")
    begun.wait()
    queue.submit(None, lock.acquire, "quick").result.result(20)
    assert sum(paused) == 1


def test_a_crowds_writing_turn_ends_once_another_job_waits(monkeypatch):
    monkeypatch.setattr(writers, "SECONDS_FOR_EACH", 100)
    monkeypatch.setattr(writers, "LONGEST_SECONDS", 100)
    model = endless(small_model("rotary"))
    with writers.seated([model.generate([5 + n], 9) for n in range(3)]) as (seat, *_):
        writers.step(seat.kind, lambda: len(seat.unread) == 4)
        assert len(seat.unread) == 4


def test_a_batch_is_never_paused():
    queue, share = Queue(8, 10**6), Share(list, None, None, 0.1)
    assert queue.run(None, pauses.give_way.get, list) is not None
    assert queue.run(None, pauses.give_way.get, list, share=share) is None


def test_jobs_that_wait_together_run_as_batches_and_each_gets_its_own():
    (queue, release), batches = blocked_queue(), []

    def many(common, each):
        batches.append(each)
        return [f"{common}{it}" for it in each]

    asked = [("a", 1), ("b", 2), ("a", 3), ("a", 4), ("a", 5), ("a", 6)]
    jobs = [queue.submit(it, lambda: "alone", it, Share(many, *it, 0.3)) for it in asked]
    release.set()
    assert [job.result.result(5) for job in jobs] == ["a1", "alone", "a3", "a4", "a5", "a6"]
    assert batches == [[1, 3, 4], [5, 6]] and queue.results["a", 3] == "a3"


@pytest.mark.parametrize("most_bytes", [writers.MOST_BYTES, 1])
def test_visitors_write_together_and_each_gets_their_own_text(most_bytes, monkeypatch):
    monkeypatch.setattr(writers, "MOST_BYTES", most_bytes)
    monkeypatch.setattr(passes, "stop_if_superseded", list)
    models, sizes, step = [small_model("rotary"), small_model("paper")], [], Batch.step

    def counted(batch, texts):
        all_seated.wait(20)
        sizes.append(len(texts))
        return step(batch, texts)

    def begin(n):
        return models[n % 2].generate("abc" * (n + 1), 9, seed=n)

    monkeypatch.setattr(Batch, "step", counted)
    all_seated, end = threading.Event(), time.monotonic() + 20
    with ThreadPoolExecutor(6) as pool:
        written = pool.map(lambda n: [*chain(*streams.in_bursts(begin(n)))], range(6))
        while writers.count() < 6 and time.monotonic() < end:
            time.sleep(0.005)
        all_seated.set()
    assert list(written) == [list(begin(n)) for n in range(6)]
    assert max(sizes) == 1 if most_bytes == 1 else max(sizes) > 1
    assert not writers.count() and not writers._batches


def test_short_of_memory_no_text_joins_and_none_is_put_out(monkeypatch):
    model = small_model("rotary")
    monkeypatch.setattr(writers, "MOST_WHEN_SHORT", 1)
    monkeypatch.setattr(writers.sizes, "is_short", lambda: False)
    texts = [it.generate("abc", 9, seed=0) for it in (model, small_model("paper"), model)]
    with writers.seated(texts) as early:
        writers.step(early[0].kind, lambda: True)
        monkeypatch.setattr(writers.sizes, "is_short", lambda: True)
        with writers.seated([model.generate("abc", 9, seed=2)]) as late:
            writers.step(early[0].kind, lambda: True)
            assert [len(seat.unread) for seat in early + late] == [2, 0, 2, 0]


@pytest.mark.parametrize("edits", [(), "head.0.1"])
def test_texts_of_different_lengths_arrive_whole(edits, monkeypatch):
    monkeypatch.setattr(passes, "stop_if_superseded", list)

    def begin():
        return [
            endless(small_model("rotary")).generate("abc", n, 0, edits=edits) for n in (1, 3, 0)
        ]

    parts = zip(*streams.arriving(begin()), strict=True)
    assert [[step for part in own for step in part] for own in parts] == [*map(list, begin())]


def test_pages_that_keep_coming_back_do_not_keep_a_new_one_out():
    drawn, end = threading.Event(), time.monotonic() + 20

    def streaming():
        with turns.taken():
            while not drawn.is_set() and time.monotonic() < end:
                time.sleep(0.01)
                with turns.stepping_aside():
                    time.sleep(0.001)
        return drawn.is_set()

    with ThreadPoolExecutor(4) as pool:
        others = [pool.submit(streaming) for _ in range(4)]
        time.sleep(0.05)
        with turns.taken():
            drawn.set()
    assert all(other.result() for other in others)


def test_a_batch_gives_back_the_rows_of_those_who_have_left():
    model = endless(small_model("rotary"))
    texts, batch = [model.generate([5 + n], 9) for n in range(16)], Batch(model, 16)
    batch.step(texts)
    full = batch.nbytes
    batch.step(texts[:1])
    assert batch.nbytes <= full / 8
