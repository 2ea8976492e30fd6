"""Text to and from P4Python.

A server that is not in Unicode mode keeps names as bytes, in the code page of whoever added them.
Arguments and records therefore travel as bytes. Forms cannot: P4Python takes them for UTF-8.
"""

import os
import re
from typing import Any

_NOT_UTF8 = re.compile("[\ud800-\udfff]")
"""How Python holds the bytes of a name that it cannot decode."""

_REPLACED = "\ufffd"
"""What P4Python makes of such bytes in a form."""


def decoded(value: Any) -> Any:
    """A record in which names are as Python reads them from the disk."""
    if isinstance(value, bytes):
        return os.fsdecode(value)
    if isinstance(value, list):
        return [decoded(it) for it in value]
    if isinstance(value, dict):
        return {key: decoded(it) for key, it in value.items()}
    return value


def is_utf8(*texts: str) -> bool:
    return not any(map(_NOT_UTF8.search, texts))


def as_utf8(text: str) -> str:
    return _NOT_UTF8.sub(_REPLACED, text)


def lines(*fields: str | list[str]) -> list[str]:
    return [line for field in fields for line in ([field] if isinstance(field, str) else field)]


def is_intact(*fields: str | list[str]) -> bool:
    """Whether these fields of a form would go back to the server as they came."""
    return not any(_REPLACED in line for line in lines(*fields))


def auto_means_utf8() -> bool:
    """For P4CHARSET=auto, Perforce takes the codeset in LANG, and without one UTF-8."""
    codeset = os.environ.get("LANG", "").partition(".")[2].partition("@")[0]
    return codeset.lower() in ("", "utf-8", "utf8")
