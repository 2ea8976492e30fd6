"""Reading one setting's value, given as TOML, as an argument or as a variable's text."""

import re
from datetime import timedelta
from pathlib import Path, PurePosixPath, PureWindowsPath

from workpen.system.files import VCS_FOLDERS

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def text(value: object) -> str:
    if not isinstance(value, str | Path) or "\0" in str(value):
        raise ValueError("expected text")
    return str(value)


def flag(value: object) -> bool:
    if str(value).lower() not in _FLAGS:
        raise ValueError("expected true or false")
    return _FLAGS[str(value).lower()]


def count(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", str(value)):
        raise ValueError("expected a whole number")
    return int(str(value))


def spares(value: object) -> int | None:
    """None stands for "auto"."""
    if value == "auto":
        return None
    if not re.fullmatch(r"[0-9]{1,2}", str(value)):
        raise ValueError('expected "auto" or a number from 0 to 99')
    return int(str(value))


def duration(value: object) -> float:
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():f}s"
    return _quantity(value, _SECONDS, 'expected a time such as "30s", "10m", "2h" or "7d"')


def timeout(value: object) -> float:
    if not (seconds := duration(value)):
        raise ValueError('expected a time above zero, such as "30s"')
    return seconds


def size(value: object) -> int:
    return int(_quantity(value, _BYTES, 'expected a size such as "500MB" or "2GB"'))


def _quantity(value: object, units: dict[str, float] | dict[str, int], advice: str) -> float:
    if str(value) == "0":
        return 0
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([a-z]+)", str(value).strip().lower())
    if not match or match[2] not in units:
        raise ValueError(advice)
    return float(match[1]) * units[match[2]]


def folders(value: object) -> tuple[str, ...]:
    """Paths that stay inside a checkout. As text, they are separated by commas."""
    if isinstance(value, str):
        value = [item.strip() for item in value.split(",") if item.strip()]
    if not isinstance(value, list | tuple):
        raise ValueError("expected a list of folders")
    paths = [PurePosixPath(text(item).replace("\\", "/")) for item in value]
    for path in paths:
        forbidden = {"..", *VCS_FOLDERS} & {part.lower() for part in path.parts}
        if forbidden or not path.parts or PureWindowsPath(path).anchor or "\n" in str(path):
            raise ValueError(f"{str(path)!r} is not a folder inside the checkout")
    return tuple(dict.fromkeys(map(str, paths)))


def patterns(value: object) -> tuple[str, ...]:
    """As `folders`, where `*` may stand for any part of one name."""
    for pattern in (found := folders(value)):
        if "**" in pattern:
            raise ValueError(f"{pattern!r} would search the whole checkout; use * for each level")
    return found


def paths(value: object) -> tuple[str, ...]:
    """Files or folders of a checkout. Unlike in `folders`, each character stands for itself."""
    found = [
        PurePosixPath(text(it)) for it in (value if isinstance(value, list | tuple) else [value])
    ]
    if any(path.is_absolute() or ".." in path.parts for path in found):
        raise ValueError("expected paths inside the checkout")
    return () if PurePosixPath() in found else tuple(map(str, found))
