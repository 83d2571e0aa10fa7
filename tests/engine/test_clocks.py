"""The times that pages show."""

import time

import torch

from engine import clocks

CPU = torch.device("cpu")


def test_time_lost_to_others_does_not_count(monkeypatch):
    monkeypatch.setattr(time, "thread_time", iter([5.0, 5.001]).__next__)
    seconds = clocks.stopwatch(CPU)
    time.sleep(0.02)
    assert 0 < seconds() < 0.002


def test_a_clock_that_has_not_ticked_gives_no_time_of_zero(monkeypatch):
    monkeypatch.setattr(time, "thread_time", lambda: 5.0)
    seconds = clocks.stopwatch(CPU)
    time.sleep(0.02)
    assert seconds() >= 0.02
