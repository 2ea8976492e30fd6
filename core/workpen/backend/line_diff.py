"""The fewest lines to delete and insert that turn one text into another.

Repeated lines allow several shortest answers, and a merge depends on which is taken. This is the
one that Subversion takes. Its greedy search is too slow in Python, so the table of longest common
subsequences is filled instead, a row at a time in the bits of an integer (Crochemore and others).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_STRIP_WIDTH = 2048


class Edit(NamedTuple):
    """`old[start:end]` becomes `lines`."""

    start: int
    end: int
    lines: Sequence[bytes]


def edits(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """In order, with at least one unchanged line between any two."""
    shared = set(old) & set(new)
    old_at = [index for index, line in enumerate(old) if line in shared]
    new_at = [index for index, line in enumerate(new) if line in shared]
    pairs = _common([old[index] for index in old_at], [new[index] for index in new_at])
    kept = [(old_at[column], new_at[row]) for column, row in pairs]
    found = []
    start = new_start = 0
    for end, new_end in [*kept, (len(old), len(new))]:
        if start < end or new_start < new_end:
            found.append(Edit(start, end, new[new_start:new_end]))
        start, new_start = end + 1, new_end + 1
    return found


class _Strip(NamedTuple):
    """Some columns of the table, which has a column for each old line and a row for each new one.

    A bit is set where its column adds nothing to the longest common subsequence.
    """

    columns: range
    rows: range
    carries: bytes
    """For each of `rows`, whether it lengthens the subsequence in the strips to the left."""

    def fill(self, old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
        """Each row's bits, and its carry into the next strip."""
        width = len(self.columns)
        places: dict[bytes, int] = {}
        for bit, column in enumerate(self.columns):
            places[old[column]] = places.get(old[column], 0) | 1 << bit
        bits = ones = (1 << width) - 1
        for row, carry in zip(self.rows, self.carries, strict=True):
            matches = bits & places.get(new[row], 0)
            if matches or carry:
                total = bits + matches + carry
                bits, carry = (total | bits ^ matches) & ones, total >> width
            yield bits, carry


def _common(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """The positions of a longest common subsequence, in both texts."""
    slack = 128
    while True:
        strips, length = _fill_band(old, new, slack)
        unmatched = min(len(old), len(new)) - length
        if unmatched <= slack:  # then no longest subsequence can leave the band
            return [*_walk_back(old, new, strips)][::-1]
        slack = min(unmatched, slack * 16)


def _fill_band(old: list[bytes], new: list[bytes], slack: int) -> tuple[list[_Strip], int]:
    """Fill the table near its diagonal only, so that a long text with few edits is quick."""
    above, below = slack + max(len(old) - len(new), 0), slack + max(len(new) - len(old), 0)
    carries = bytearray(len(new))
    strips = []
    for left in range(0, len(old), _STRIP_WIDTH):
        right = min(left + _STRIP_WIDTH, len(old))
        top, bottom = max(left - above, 0), min(right + below, len(new))
        strips.append(_Strip(range(left, right), range(top, bottom), bytes(carries[top:bottom])))
        carries[top:bottom] = (carry for _, carry in strips[-1].fill(old, new))
    return strips, sum(carries)


def _walk_back(
    old: list[bytes], new: list[bytes], strips: list[_Strip]
) -> Iterator[tuple[int, int]]:
    """From the end, delete where that costs nothing, else insert, and only else keep the line."""
    row = len(new) - 1
    for strip in reversed(strips):
        table = {at: bits for at, (bits, _) in zip(strip.rows, strip.fill(old, new), strict=True)}
        for bit, column in reversed([*enumerate(strip.columns)]):
            if table.get(row, -1) >> bit & 1:
                continue
            while not table.get(row - 1, -1) >> bit & 1:
                row -= 1
            yield column, row
            row -= 1
