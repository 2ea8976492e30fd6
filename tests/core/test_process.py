"""Running a program."""

import selectors
import time

import pytest

from workpen.system.process import run


@pytest.mark.parametrize("script", ["echo out; echo err >&2", "sleep 5 & echo out; echo err >&2"])
def test_output_is_whole_even_if_we_are_held_up(script, monkeypatch):
    """As on a busy machine, each of the first waits ends too late for anything to be read."""
    select, delays = selectors.PollSelector.select, [0.2] * 4

    def late(selector, timeout=None):
        time.sleep(delays.pop() if delays else 0)
        return select(selector, timeout)

    monkeypatch.setattr(selectors.PollSelector, "select", late)
    assert run(["sh", "-c", script]) == (0, b"out\n", "err\n")
