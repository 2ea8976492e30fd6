"""Paths as Subversion keeps them: relative, `/`-separated, and empty for the top."""

from collections.abc import Collection
from urllib.parse import quote

from workpen import ancestors


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def within(path: str, folders: Collection[str]) -> bool:
    """Whether `path` is one of `folders` or lies below one."""
    return path in folders or any(folder in folders for folder in ancestors(path))


def join(folder: str, path: str) -> str:
    return f"{folder}/{path}" if folder and path else folder or path


def url(top: str, path: str) -> str:
    """Escape just what svn does, so that its URLs and ours compare equal."""
    return join(top, quote(path, safe="/!$&'()*+,:=@"))


def outermost(chosen: Collection[str]) -> set[str]:
    return {path for path in chosen if not any(it in chosen for it in ancestors(path))}
