"""Taking times, and the table that they end up in."""

import statistics
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass

from programs import settle

HEADING = "| | workpen | Against | Ratio | Target | Result | Notes |\n" + "|---" * 7 + "|"


class Skipped(Exception):
    """This machine lacks something that a case needs."""


class Clock:
    """Times by label. `clock[label]` is their median."""

    def __init__(self):
        self._times = defaultdict(list)

    @contextmanager
    def __call__(self, *label):
        settle()
        started = time.perf_counter()
        yield
        self._times[label].append(time.perf_counter() - started)

    def __getitem__(self, label):
        times = self._times[label if isinstance(label, tuple) else (label,)]
        return statistics.median(times) if times else None


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.0f} ms"


def megabytes(value):
    return f"{value / 1e6:,.0f} MB"


@dataclass
class Row:
    """A target is either `faster`, theirs over ours, or `at_most`, ours over theirs."""

    title: str
    ours: float
    rival: str = ""
    theirs: float | None = None
    faster: float | None = None
    at_most: float | None = None
    notes: str = ""
    unit: object = seconds

    def __str__(self):
        against, ratio, target, met = self.rival and f"{self.rival}: not run", "", "", None
        if self.theirs is not None:
            against = f"{self.rival}: {self.unit(self.theirs)}"
            ratio = f"{self.theirs / self.ours:.2f}x as fast"
        if self.faster:
            target = f"at least {self.faster:g}x"
            met = self.theirs and self.theirs / self.ours >= self.faster
        if self.at_most:
            target = f"at most {self.at_most:g}x"
            ratio = ratio and f"{self.ours / self.theirs:.2f}x as much"
            met = self.theirs and self.ours / self.theirs <= self.at_most
        result = {True: "met", False: "**missed**", None: ""}[met]
        cells = (self.title, self.unit(self.ours), against, ratio, target, result, self.notes)
        return f"| {' | '.join(cells)} |"
