"""What a sparse checkout holds: some folders whole, and the files of the folders above them."""

from collections.abc import Collection
from typing import NamedTuple


class Cone(NamedTuple):
    whole: list[str]
    above: list[str]
    """The folders that keep only their files, outermost first. The top is ""."""

    @classmethod
    def of(cls, folders: Collection[str]) -> "Cone":
        whole = {path for path in folders if not any(it in folders for it in ancestors(path))}
        return cls(sorted(whole), sorted({it for path in whole for it in ancestors(path)}))

    def holds(self, file: str) -> bool:
        around = ancestors(file)
        return around[0] in self.above or any(it in self.whole for it in (file, *around))


def ancestors(path: str) -> list[str]:
    """The folders around a `/`-separated path, from the nearest to the top, which is ""."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]
