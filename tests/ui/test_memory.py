"""The server makes room before it builds something large."""

import gc
import threading
import time
import weakref
from types import SimpleNamespace

import msgspec
import pytest

from tests.ui.runner import show
from ui.server import library, limits, room, startup, turns
from ui.server.limits import MB
from ui.server.passes import BusyError
from ui.server.room import Need, Room
from ui.server.worker import Queue


class Process:
    """Stands in for the memory that the process holds, in MB."""

    def __init__(self, **held):
        self.held, self.is_idle = held, False
        self.room = Room(
            lambda: 1000 * MB, lambda: sum(self.held.values()) * MB, lambda: self.is_idle
        )

    def giving_up(self, name):
        return lambda _: self.held.pop(name, None) is not None

    def build(self, name, size, need, sacrifices=()):
        with self.room.taken(size * MB, need, sacrifices, list):
            self.held[name] = size


def test_only_as_much_is_given_up_as_is_needed():
    process = Process(results=300, model=500)
    process.build("trace", 400, Need.TRACE, [*map(process.giving_up, ("results", "model"))])
    assert process.held == {"model": 500, "trace": 400}


def test_models_that_just_fit_do_not_push_each_other_out():
    process = Process(app=350, first=350)
    process.build("second", 350, Need.MODEL, [process.giving_up("first")])
    assert process.held == {"app": 350, "first": 350, "second": 350}
    process.build("third", 350, Need.MODEL, [process.giving_up("first")])
    assert process.held == {"app": 350, "second": 350, "third": 350}


def test_many_small_results_are_given_up_between_two_collections(monkeypatch):
    queue, collections = Queue(8, 1000 * MB), []
    queue.results.update({n: SimpleNamespace(nbytes=(7 + n % 2) * MB) for n in range(120)})
    monkeypatch.setattr(gc, "collect", lambda: collections.append(True))
    crowded = Room(lambda: 1000 * MB, lambda: queue.results.currsize, bool)
    with crowded.taken(260 * MB, Need.TRACE, [queue.forget_largest], list):
        assert len(collections) == 1 and queue.results.currsize == 740 * MB


def test_it_waits_for_pages_in_use_and_serves_those_who_hold_most_first():
    process = Process(page=900)
    waiters = [
        threading.Thread(target=process.build, args=(need.name, 300, need))
        for need in (Need.MODEL, Need.TRACE, Need.SECOND_TRACE)
    ]
    for waiter in waiters:
        waiter.start()
    time.sleep(0.3)
    assert process.held.pop("page") and not process.held
    for waiter in waiters:
        waiter.join()
    assert list(process.held) == ["SECOND_TRACE", "TRACE", "MODEL"]


def test_a_page_that_waits_for_memory_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_SECONDS", 60)
    process, drawn = Process(page=900), threading.Event()

    def page(size):
        with turns.taken():
            process.build(size, size, Need.TRACE)
            drawn.set()

    threads = [threading.Thread(target=page, args=[size], daemon=True) for size in (300, 0)]
    for thread in threads:
        thread.start()
        time.sleep(0.1)
    assert drawn.wait(20) and process.held == {"page": 900, 0: 0}
    del process.held["page"]
    for thread in threads:
        thread.join()


def test_a_bundled_model_opens_while_a_large_one_is_loading(monkeypatch):
    monkeypatch.setattr(library, "_loaded", type(library._loaded)())
    monkeypatch.setattr(library.passes, "stop_if_superseded", pytest.fail)
    with library._loading:
        assert library.open_model("tiny").name == "tiny"


def test_a_page_steps_back_when_waiting_cannot_help(monkeypatch):
    monkeypatch.setattr(room, "STALLED_SECONDS", 0.1)
    process = Process(page=900)
    process.is_idle = True
    with pytest.raises(BusyError):
        process.build("trace", 300, Need.TRACE)


def test_a_busy_server_keeps_the_choice_and_tries_again(load_model, monkeypatch):
    load_model("distilgpt2")
    library.drop_all()
    with monkeypatch.context() as patch:
        patch.setattr(room, "STALLED_SECONDS", 0.1)
        patch.setattr(room.shared, "ceiling", lambda: 0)
        shown = show("block", model="distilgpt2", layer=5)
    assert "server is busy" in shown.text and shown.mirrored["again"]
    assert "figure-wiring" in shown.run().specs
    assert (shown.view["model"], shown.view["layer"]) == ("distilgpt2", "5")


def test_a_dropped_model_is_freed_without_a_collection(load_model):
    load_model("distilgpt2")
    library.drop_all()
    gc.collect()
    gc.disable()
    try:
        visits = [
            show("block", model="distilgpt2", text="the cat sat " * 10, tab=tab)
            for tab in ("switchboard", "gradients")
        ]
        model = weakref.ref(library.open_model("distilgpt2"))
        library.drop_all()
        assert visits and model() is None
    finally:
        gc.enable()


def test_reloaded_code_lets_go_of_the_old_codes_models():
    dropped = []
    startup._earlier_libraries().append(lambda: dropped.append(True))
    startup.start.cache_clear()
    show("block", model="tiny")
    assert dropped == [True]


def test_budgets_that_are_set_bound_the_whole_process():
    given = {"model_memory_mb": "1300", "result_memory_mb": "256", "visitor_memory_mb": "128"}
    assert limits.read_limits(None, given, 24_000 * MB).memory_mb < 2700
    small = limits.read_limits(None, {"memory_mb": "690"}, 24_000 * MB)
    assert small == msgspec.structs.replace(limits.read_limits(None, {}, 690 * MB), memory_mb=690)
